"""Export the records as CSV, in a form that a spreadsheet program opens safely."""

from collections.abc import Iterator

from spinrag.export.record import records
from spinrag.export.request import ExportRequest
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.system.spreadsheet import BYTE_ORDER_MARK, escape_formulas, format_row

MAX_CELL = 32_767  # Excel's limit, in UTF-16 units; the rest would spill into new rows
COLUMNS = """url state reason detail status title description language filetype date content_type
    size fetched_at depth relevance cursor text truncated published author page_type
    comments""".split()


def write(db: Database, request: ExportRequest) -> Iterator[str]:
    names = settings.load_options(db).field_names
    yield BYTE_ORDER_MARK + format_row([*COLUMNS, *(f"fields.{name}" for name in names)])
    for record in records(db, request):
        values = [getattr(record, column, "") for column in COLUMNS]
        values += ("\n".join(record.fields[name]) for name in names)
        whole = ["" if value is None else escape_formulas(str(value)) for value in values]
        cells = [_truncate_cell(cell) for cell in whole]
        cells[COLUMNS.index("truncated")] = "yes" if cells != whole else "no"
        yield format_row(cells)


def _truncate_cell(text: str) -> str:
    return text.encode("utf-16-le")[: 2 * MAX_CELL].decode("utf-16-le", "ignore")
