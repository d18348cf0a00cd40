"""Reshapes HTML into what Markdown can express."""

import re
from urllib.parse import quote

from turbohtml import Element, Node, Text

from spinrag.extract.html.main_content import has_text
from spinrag.extract.html.visible_text import PREFORMATTED, RARE_BLOCKS
from spinrag.model.schemes.registry import SCHEMES
from spinrag.model.url import UrlResolver, scheme_of

_LINKED_SCHEMES = (*SCHEMES, "mailto", "tel")
_SAFE_IN_A_LINK = "%/:?#@!$&'*+,;=~[]"  # no parenthesis, bar or backslash: Markdown needs those
_PARTS = frozenset(("li", "caption", "thead", "tbody", "tfoot", "tr", "td", "th"))
_PLAIN_BLOCKS = tuple(set(RARE_BLOCKS) - _PARTS - {"table"})
_HIGHLIGHTED = re.compile(r"\bhighlight-(?!default|none)([\w+]+)")  # Sphinx
_MAX_COLUMNS = 64  # spans are written out this far


def simplify(root: Element, base: UrlResolver | None) -> None:
    """Simplify `root` in place. Links are resolved against `base`, or without one become text."""
    if base is None:
        root.remove("a img")  # arrows and logos, which say nothing without their link
    for element in list(root.iter_elements(("a", "img"))):
        _simplify_link(element, base)
    for element in list(root.iter_elements(_PLAIN_BLOCKS)):
        element.tag = "div"
    for element in list(root.iter_elements(("tt", "samp"))):
        element.tag = "code"
    for element in list(root.iter_elements("button")):
        element.insert_before(Text(" "))
        element.insert_after(Text(" "))
    for element in root.select("dt.sig"):  # Sphinx sets each word of a signature in its own style
        signature = element.text.strip()
        element.clear()
        element.append(Element("code", children=[Text(signature)]))
    for element in list(root.iter_elements(PREFORMATTED)):
        _simplify_code(element)
    for table in list(root.iter_elements("table")):
        if table.select_one("table, pre") or len(table.select("td, th")) < 2:
            _convert_to_div(table)  # a cell in Markdown is one line
        else:
            _expand_spans(table)
            _widen_header(table)


def lift_heading(heading: Element) -> None:
    """Free a heading from the lists, tables and links around it, so that it starts a section."""
    for ancestor in list(heading.ancestors):
        if isinstance(ancestor, Element):
            if ancestor.tag == "a" and (href := ancestor.attr("href")):
                heading.wrap_children(Element("a", {"href": href}))
            _convert_to_div(ancestor)


def _convert_to_div(element: Element) -> None:
    if element.tag != "div":
        element.tag = "div"
        for part in _children(element):
            if part.tag in _PARTS:
                _convert_to_div(part)


def _children(node: Node) -> list[Element]:
    return [child for child in node.children if isinstance(child, Element)]


def _simplify_link(element: Element, base: UrlResolver | None) -> None:
    name = "href" if element.tag == "a" else "src"
    href, alt = element.attr(name), element.attr("alt") or ""
    url = base.resolve(href) if base and href else None
    element.attrs.clear()
    is_empty = element.tag == "a" and not has_text(element) and not element.find("img")
    if is_empty or not href or not url or scheme_of(url) not in _LINKED_SCHEMES:
        if element.tag == "img":
            element.replace_with(Text(f" {alt} "))
        else:
            element.tag = "span"
        return
    _, mark, fragment = href.strip().partition("#")
    element.attrs[name] = quote(url + mark + fragment, _SAFE_IN_A_LINK, errors="replace")
    if element.tag == "img":
        element.attrs["alt"] = alt
    elif isinstance(code := element.parent, Element) and code.tag == "code" and len(code) == 1:
        if not code.closest("pre"):  # a link can hold code, but code no link
            code.tag, element.tag = "a", "code"
            code.attrs.clear()
            code.attrs["href"] = element.attrs["href"]


def _simplify_code(pre: Element) -> None:
    for line in list(pre.iter_elements(("div", "p"))):
        if not line.text.endswith("\n") and not line.find("br"):
            line.append(Text("\n"))
    wrapper = pre.closest("[class*=highlight-]")
    if wrapper and (language := _HIGHLIGHTED.search(wrapper.attr("class") or "")):
        pre.add_class(f"language-{language[1]}")


def _expand_spans(table: Element) -> None:
    """Put an empty cell wherever another reaches, so that the columns stay in line."""
    covered_until = [0] * _MAX_COLUMNS  # the number of the first row that is free
    for number, row in enumerate(list(table.iter_elements("tr"))):
        column = 0
        for cell in _children(row):
            while column < _MAX_COLUMNS and covered_until[column] > number:
                cell.insert_before(Element(cell.tag))
                column += 1
            width, height = _take_span(cell, "colspan"), _take_span(cell, "rowspan")
            for covered in range(column, min(column + width, _MAX_COLUMNS)):
                covered_until[covered] = number + height
            column += 1


def _widen_header(table: Element) -> None:
    """Pad the first row, since Markdown drops the cells that lie past its end."""
    if rows := table.select("tr"):
        header = _children(rows[0])
        missing = max(len(_children(row)) for row in rows) - len(header)
        rows[0].extend(Element(header[0].tag if header else "td") for _ in range(missing))


def _take_span(cell: Element, name: str) -> int:
    digits = (cell.attr(name) or "").strip()[:5]
    cell.attrs.pop(name, None)
    return max(1, int(digits)) if digits.isdecimal() else 1
