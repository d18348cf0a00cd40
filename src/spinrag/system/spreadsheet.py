"""Writes CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from spinrag.export.record import records
from spinrag.export.request import ExportRequest
from spinrag.model.text import printable
from spinrag.store.db.database import Database

MAX_CELL = 32_767  # Excel's limit, in UTF-16 units; the rest would spill into new rows
COLUMNS = """url state reason detail status title description language filetype date content_type
    size fetched_at depth relevance cursor text""".split()

_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads UTF-8 as the local code page
_SIGNS = "=+\\-@\uff1d\uff0b\uff0d\uff20"  # and their full-width forms
_FORMULA = re.compile(
    rf"\A(?=\s*[{_SIGNS}])"
    # A spreadsheet that expects semicolons or tabs ignores our quotes, and starts cells here too.
    rf'|(?<=[;\t\n])(?=[ "]*+(?:=|[{_SIGNS}][^;\t\n(|!]*+[(|!]))'
)


def write(db: Database, request: ExportRequest) -> Iterator[str]:
    yield _BYTE_ORDER_MARK + _format_row([*COLUMNS, "truncated"])
    for record in records(db, request):
        values = (getattr(record, column) for column in COLUMNS)
        whole = ["" if value is None else _escape_formulas(str(value)) for value in values]
        cells = [_truncate_cell(cell) for cell in whole]
        yield _format_row([*cells, "yes" if cells != whole else "no"])


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Yield the lines of a table whose cells are too short to need truncating."""
    yield _BYTE_ORDER_MARK + _format_row(header)
    for row in rows:
        yield _format_row(_escape_formulas(str(value)) for value in row)


def _escape_formulas(text: str) -> str:
    return _FORMULA.sub("'", printable(text))


def _truncate_cell(text: str) -> str:
    return text.encode("utf-16-le")[: 2 * MAX_CELL].decode("utf-16-le", "ignore")


def _format_row(cells: Iterable[str]) -> str:
    row = io.StringIO()
    csv.writer(row).writerow(cells)
    return row.getvalue()
