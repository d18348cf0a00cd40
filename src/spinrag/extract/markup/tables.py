"""Writes out the cells of a table that span several rows or columns."""

from turbohtml import Element

from spinrag.extract.html.elements import children_of, with_text
from spinrag.model.text import one_line

MAX_COLUMNS = 64  # spans are written out this far
MAX_ADDED_CELLS = 10_000  # in one table
MAX_REPEATED_CHARACTERS = 200  # a cell with more is a column of the layout, and not a value


def repeat_spanned_values(root: Element) -> None:
    cells = (cell.closest("table") for cell in root.select("[rowspan]"))
    for table in dict.fromkeys(cells):
        if table is not None and table.find("table") is None:
            expand_spans(table)


def expand_spans(table: Element) -> None:
    """Give each row all its cells. A value is repeated downwards, and other cells are empty."""
    covered = [(0, "")] * MAX_COLUMNS  # the first row that is free again, and the value until then
    room, group = MAX_ADDED_CELLS, None
    for number, row in enumerate(list(table.iter_elements("tr"))):
        if row.parent != group:  # no cell reaches out of its `thead` or `tbody`
            covered, group = [(0, "")] * MAX_COLUMNS, row.parent
        column, cells = 0, children_of(row)
        row.clear()
        for cell in (*cells, None) if cells else ():
            while column < MAX_COLUMNS and covered[column][0] > number and room:
                row.append(with_text((cell or cells[-1]).tag, covered[column][1]))
                column, room = column + 1, room - 1
            if cell is not None:
                row.append(cell)
                width, height = _take_span(cell, "colspan"), _take_span(cell, "rowspan")
                value = _value_of(cell) if height > 1 else ""
                for spanned in range(column, min(column + width, MAX_COLUMNS)):
                    covered[spanned] = (number + height, value if spanned == column else "")
                column += 1


def _value_of(cell: Element) -> str:
    return one_line(cell.to_text()) if len(cell.text.strip()) <= MAX_REPEATED_CHARACTERS else ""


def _take_span(cell: Element, name: str) -> int:
    digits = (cell.attr(name) or "").strip()[:5]
    cell.attrs.pop(name, None)
    span = int(digits) if digits.isdecimal() else 1
    return span or (MAX_ADDED_CELLS if name == "rowspan" else 1)  # 0 means all that follow
