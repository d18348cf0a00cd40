"""The pages as a CSV table."""

from collections.abc import Iterator

from spinrag.export.record import records
from spinrag.export.request import ExportRequest
from spinrag.store.db.database import Database
from spinrag.system.spreadsheet import BYTE_ORDER_MARK, escape_formulas, format_row

MAX_CELL = 32_767  # Excel's limit, in UTF-16 units; the rest would spill into new rows
COLUMNS = """url state reason detail status title description language filetype date content_type
    size fetched_at depth relevance cursor text""".split()


def write(db: Database, request: ExportRequest) -> Iterator[str]:
    yield BYTE_ORDER_MARK + format_row([*COLUMNS, "truncated"])
    for record in records(db, request):
        values = (getattr(record, column) for column in COLUMNS)
        whole = ["" if value is None else escape_formulas(str(value)) for value in values]
        cells = [_truncate_cell(cell) for cell in whole]
        yield format_row([*cells, "yes" if cells != whole else "no"])


def _truncate_cell(text: str) -> str:
    return text.encode("utf-16-le")[: 2 * MAX_CELL].decode("utf-16-le", "ignore")
