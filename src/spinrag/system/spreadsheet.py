"""Writes CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from spinrag.model.text import printable

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads UTF-8 as the local code page
_SIGNS = "=+\\-@\uff1d\uff0b\uff0d\uff20"  # and their full-width forms
_FORMULA = re.compile(
    rf"\A(?=\s*[{_SIGNS}])"
    # A spreadsheet that expects semicolons or tabs ignores our quotes, and starts cells here too.
    rf'|(?<=[;\t\n])(?=[ "]*+(?:=|[{_SIGNS}][^;\t\n(|!]*+[(|!]))'
)


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Yield the lines of a table whose cells are too short to need truncating."""
    yield BYTE_ORDER_MARK + format_row(header)
    for row in rows:
        yield format_row(escape_formulas(str(value)) for value in row)


def escape_formulas(text: str) -> str:
    return _FORMULA.sub("'", printable(text))


def format_row(cells: Iterable[str]) -> str:
    row = io.StringIO()
    csv.writer(row).writerow(cells)
    return row.getvalue()
