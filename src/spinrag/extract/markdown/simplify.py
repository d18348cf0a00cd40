"""Reshapes HTML into what Markdown can express."""

from urllib.parse import quote

from turbohtml import Element, Text

from spinrag.extract.html.elements import children_of, has_text, with_text
from spinrag.extract.html.visible_text import RARE_BLOCKS
from spinrag.extract.markup.images import load_lazy_images
from spinrag.extract.markup.tables import expand_spans
from spinrag.model.schemes.registry import SCHEMES
from spinrag.model.url import UrlResolver, scheme_of

_LINKED_SCHEMES = (*SCHEMES, "mailto", "tel")
_SAFE_IN_A_LINK = "%/:?#@!$&'*+,;=~[]"  # no parenthesis, bar or backslash: Markdown needs those
_PARTS = frozenset(("li", "caption", "thead", "tbody", "tfoot", "tr", "td", "th"))
_PLAIN_BLOCKS = tuple(set(RARE_BLOCKS) - _PARTS - {"table"})


def simplify(root: Element, base: UrlResolver | None) -> None:
    """Simplify `root` in place. Links are resolved against `base`, or without one become text."""
    load_lazy_images(root)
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
        element.append(with_text("code", signature))
    for element in reversed(root.select("b + b, strong + strong, i + i, em + em")):
        if isinstance(before := element.previous_sibling, Element):
            before.extend(element.extract().children)
    for table in list(root.iter_elements("table")):
        if table.find("th") and not any("\n" in pre.text for pre in table.iter_elements("pre")):
            for pre in table.select("pre"):  # so that a table of data stays one
                pre.tag = "code"
        if table.select_one("table, pre") or len(table.select("td, th")) < 2:
            _convert_to_div(table)  # a cell in Markdown is one line
        else:
            expand_spans(table)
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
        for part in children_of(element):
            if part.tag in _PARTS:
                _convert_to_div(part)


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


def _widen_header(table: Element) -> None:
    """Pad the first row, since Markdown drops the cells that lie past its end."""
    if rows := table.select("tr"):
        header = children_of(rows[0])
        missing = max(len(children_of(row)) for row in rows) - len(header)
        rows[0].extend(Element(header[0].tag if header else "td") for _ in range(missing))
