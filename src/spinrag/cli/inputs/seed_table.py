"""Tells a CSV or TSV file from a plain list, and finds its column of URLs."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from spinrag.cli.inputs.seed_line import is_url, split_words
from spinrag.cli.inputs.text_file import file_error
from spinrag.model.url import has_scheme

_DELIMITERS = "\t;,|"  # the least likely to be in a cell comes first
_DECLARATION = re.compile(r'\s*"?sep=([^\w\n])"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)  # Excel's
_TABLE_SUFFIXES = (".csv", ".tsv")
_CERTAIN_HEADER = re.compile(r"(?:(?:seed|start) ?)?ur[li]s?|seeds?")
_LIKELY_HEADER = re.compile(
    r"\b(?:ur[li]|seed|link|href|loc|(?:web ?)?site|(?:home|web)? ?page|domain|host(?:name)?"
    r"|address(?:e(?=s))?)s?\b"
)


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True, slots=True)
class Table:
    header: list[str]
    """It is empty if the table has no header."""
    rows: list[Row]
    """They start at the first row that holds a URL."""


def rank_header(name: str) -> int:
    """Return how likely a column of this name is to hold the seeds, from 0 to 3."""
    name = " ".join(re.findall(r"[^\W_]+", name.lower()))
    if _CERTAIN_HEADER.fullmatch(name):
        return 3
    return 2 if _LIKELY_HEADER.fullmatch(name) else 1 if _LIKELY_HEADER.search(name) else 0


def find_url_cells(file: str, text: str) -> list[tuple[int, str]] | None:
    """Return the line number and the URL cell of each row, or None if `text` is no table."""
    declared = _DECLARATION.match(text)
    has_table_name = bool(declared) or file.lower().endswith(_TABLE_SUFFIXES)
    if declared:
        text = "\n" * declared[0].count("\n") + text[declared.end() :]
    for delimiter in declared[1] if declared else _DELIMITERS:
        table = _parse(text, delimiter)
        if table and (declared or _is_plausible(table, delimiter, has_table_name)):
            return list(_read_url_column(file, table))
    return None


def _parse(text: str, delimiter: str) -> Table | None:
    try:
        rows = list(_rows(text, delimiter))
    except csv.Error:
        return None
    first = next((i for i, row in enumerate(rows) if any(map(_holds_url, row.cells))), None)
    if first is None:
        return None
    # The header is the fullest of the rows above: the others are titles and notes.
    above = (row.cells for row in reversed(rows[:first]))
    header = max(above, key=lambda cells: sum(map(bool, cells)), default=[])
    return Table(header, rows[first:])


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    lines = ("\n" if _is_comment(line, delimiter) else line + "\n" for line in text.split("\n"))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 1
    for cells in reader:
        if any(map(str.strip, cells)):
            yield Row(start, [cell.strip() for cell in cells])
        start = reader.line_num + 1


def _is_comment(line: str, delimiter: str) -> bool:
    return line.lstrip().startswith("#") and not line.startswith("#" + delimiter)


def _holds_url(cell: str) -> bool:
    words = split_words(cell)
    return bool(words) and (is_url(words[0]) or "://" in words[0])


def _is_plausible(table: Table, delimiter: str, has_table_name: bool) -> bool:
    """Return whether this is a table. Delimiters prove little, as URLs may hold them too."""
    widths = [len(row.cells) for row in table.rows]
    if max(widths) == 1:
        return False
    if len(table.header) > 1 and (
        any(map(rank_header, table.header)) or len(table.header) in widths
    ):
        return True
    if min(widths) == 1 and delimiter != "\t":
        return False
    if has_table_name:
        return True
    cells = (cell for row in table.rows for cell in row.cells)
    if all(_holds_url(cell) or not split_words(cell) for cell in cells):
        return False  # several URLs on a line
    return delimiter == "\t" or all(_is_more_than_a_url(row.cells) for row in table.rows)


def _is_more_than_a_url(cells: list[str]) -> bool:
    first, *rest = cells
    if re.search(r"\s#", first):  # the delimiter is in a comment
        return False
    ends_with_its_host = first.rstrip("/").count("/") <= 2 and "?" not in first
    has_spaces = any(" " in cell.partition(" #")[0].strip() for cell in rest)
    return not _holds_url(first) or ends_with_its_host or has_spaces


def _read_url_column(file: str, table: Table) -> Iterator[tuple[int, str]]:
    def rank(column: int) -> tuple[int, bool]:
        name = table.header[column] if column < len(table.header) else ""
        return rank_header(name), any(has_scheme(url) for url in urls[column])

    urls: dict[int, list[str]] = {}
    for row in table.rows:
        for column, cell in enumerate(row.cells):
            if _holds_url(cell):
                urls.setdefault(column, []).append(split_words(cell)[0])
    best = max(map(rank, urls))
    chosen, *tied = sorted(column for column in urls if rank(column) == best)
    if tied:
        raise file_error(
            file,
            table.rows[0].line,
            f"columns {chosen + 1} and {tied[0] + 1} both hold URLs;"
            ' name the one to crawl "url" in a header row',
        )
    for line, cells in table.rows:
        if cells == table.header:  # files were joined
            continue
        if len(table.header) > 1 and any(cells[len(table.header) :]):
            raise file_error(file, line, "there are more cells than in the header; quote the URL")
        if chosen < len(cells) and cells[chosen]:
            yield line, cells[chosen]
        elif any("://" in cell for i, cell in enumerate(cells) if i != chosen):
            problem = f"the URL is not in column {chosen + 1}, as the others are"
            raise file_error(file, line, problem)
