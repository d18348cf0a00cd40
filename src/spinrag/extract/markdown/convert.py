"""Converts any stored page to sections of Markdown."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise, zip_longest

from turbohtml import Element, Markdown, Text

from spinrag.extract.charset import decode
from spinrag.extract.html.elements import has_text, with_text
from spinrag.extract.html.page import HtmlPage
from spinrag.extract.html.sections import MARK, find_headings
from spinrag.extract.html.selectors import is_flattened
from spinrag.extract.html.visible_text import HEADINGS
from spinrag.extract.markdown.blocks import GAP, MarkdownSection, fence_code, has_code, split_blocks
from spinrag.extract.markdown.simplify import lift_heading, simplify
from spinrag.extract.markup.verbatim import VERBATIM
from spinrag.model.document import COMMENTS, TERM, Document, Heading, Selection
from spinrag.model.text import one_line, printable
from spinrag.model.url import UrlResolver

# In a word it needs no escape, and `max\_size` would be lost on a search for the name.
_INNER_UNDERSCORE = re.compile(r"_(?<=[^\W_]_)(?=[^\W_])")
_EMPTY_QUOTED_LINES = re.compile(r"^(> *\n)(?:> *\n)+", re.MULTILINE)
_LINE = re.compile(r".+")
_UNDERSCORE_PLACEHOLDER = "\x01"
_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*"}


def _convert_emphasis(element: Element, words: str) -> str:
    """Drop emphasis like `<b>a:</b>b`, or turbohtml would write all emphasis as HTML."""
    before, after = element.previous_sibling, element.next_sibling
    edges = [(words[:1], before and before.text[-1:]), (words[-1:], after and after.text[:1])]
    touches_word = any(
        outside and outside.isalnum() and not inside.isalnum() for inside, outside in edges
    )
    mark = _EMPHASIS[element.tag] if words and not touches_word else ""
    return mark + words + mark


_STYLE = Markdown(
    tables=Markdown.Tables(header="detect", cell_blocks="text"),
    converters={
        **dict.fromkeys(_EMPHASIS, _convert_emphasis),
        VERBATIM: lambda element, _: printable(element.attr("markdown") or ""),
    },
)


def from_html(
    body: bytes, charset: str, selection: Selection, url: str = ""
) -> list[MarkdownSection]:
    """Convert the main content, with links if `url` is given. A flattened page gives nothing."""
    page = HtmlPage(body, charset, selection)
    if is_flattened(page.tree):
        return []
    parts, base = page.take_apart(), page.resolver(url) if url else None
    sections = _convert_parts(parts.content, base)
    if has_text(parts.comments):
        for heading in list(parts.comments.iter_elements(HEADINGS)):
            heading.tag = "p"
        blocks = [b for section in _convert_parts([parts.comments], base) for b in section.blocks]
        sections.append(MarkdownSection(COMMENTS, [f"## {COMMENTS.text}", *blocks], True))
    return sections


def _convert_parts(parts: Sequence[Element], base: UrlResolver | None) -> list[MarkdownSection]:
    found = [pair for pair in find_headings(parts) if not pair[0].closest("pre, dt.sig *")]
    roots = [Element("div", children=[part]) for part in parts]
    for root in roots:
        simplify(root, base)
        _prepare_text(root)
    for number, (element, _) in enumerate(found):
        lift_heading(element)
        element.insert_before(with_text("p", f"{MARK}{number}{MARK}"))
    pieces = "\n\n".join(root.to_markdown(_STYLE) for root in roots).split(MARK)
    headings = [None, *(found[int(number)][1] for number in pieces[1::2])]
    return [
        MarkdownSection(h, _blocks(piece)) for h, piece in zip(headings, pieces[::2], strict=True)
    ]


def from_office(body: bytes) -> list[MarkdownSection]:
    from spinrag.extract.documents import office  # a web page should not wait for it to load

    return from_text(*office.read_with_rows(body))


def from_text(
    document: Document, rows: Mapping[int, list[str]] | None = None
) -> list[MarkdownSection]:
    """Convert a document such as a PDF. `rows` has the cells of the lines at some offsets."""
    starts = [0, *(heading.offset for heading in document.headings), len(document.text)]
    sections = []
    for heading, (start, end) in zip([None, *document.headings], pairwise(starts), strict=True):
        title = []
        if heading and heading.text:
            title = [with_text("p" if heading.level == TERM else f"h{heading.level}", heading.text)]
            if (document.text[start:end] + "\n").startswith(heading.text + "\n"):
                start += len(heading.text) + 1
        lines = _LINE.finditer(document.text, start, end)
        root = Element("div", children=[*title, *_paragraphs_and_tables(lines, rows or {})])
        _prepare_text(root)
        sections.append(MarkdownSection(heading, _blocks(root.to_markdown(_STYLE))))
    return sections


def from_links(links: Iterable[tuple[str, str]]) -> str:
    """Return a Markdown list of links, each of which is given as its URL and its text."""
    anchors = (Element("a", {"href": url}, children=[Text(text)]) for url, text in links)
    root = Element("ul", children=[Element("li", children=[anchor]) for anchor in anchors])
    _prepare_text(root)
    return GAP.join(_blocks(root.to_markdown(_STYLE)))


def from_plain(body: bytes, charset: str) -> list[MarkdownSection]:
    """Put plain text in a block of code, since only that keeps a layout made with spaces."""
    return [MarkdownSection(None, [fence_code(decode_source(body, charset))])]


def from_markdown(body: bytes, charset: str) -> list[MarkdownSection]:
    from spinrag.extract.documents.markdown import FRONT_MATTER

    text = FRONT_MATTER.sub("", decode_source(body, charset))
    lines = text.split("\n")
    marks = list(_markdown_headings(text))
    starts = [0, *(line for line, _ in marks), len(lines)]
    headings = [None, *(heading for _, heading in marks)]
    return [
        MarkdownSection(heading, split_blocks("\n".join(lines[start:end])))
        for heading, (start, end) in zip(headings, pairwise(starts), strict=True)
    ]


def decode_source(body: bytes, charset: str) -> str:
    return printable(re.sub("\r\n?", "\n", decode(body, charset))).strip("\n")


def _markdown_headings(text: str) -> Iterator[tuple[int, Heading]]:
    """Yield each heading with its line. None has a fragment, since a browser shows the source."""
    from markdown_it import MarkdownIt  # a web page should not wait for it to load

    for opening, inline in pairwise(MarkdownIt().parse(text)):
        if opening.type == "heading_open" and opening.map and not opening.level:
            spans = (s.content for s in inline.children or () if s.type in ("text", "code_inline"))
            yield opening.map[0], Heading(int(opening.tag[1]), one_line("".join(spans)))


def _paragraphs_and_tables(
    lines: Iterable[re.Match[str]], rows: Mapping[int, list[str]]
) -> Iterator[Element]:
    for _, group in groupby(lines, lambda line: line.start() in rows):
        run = list(group)
        cells = [rows.get(line.start(), []) for line in run]
        columns = [column for column in zip_longest(*cells, fillvalue="") if any(column)]
        if len(run) > 1 and len(columns) > 1:  # anything less is only a frame around text
            table = [
                Element("tr", children=[with_text("td" if number else "th", text) for text in row])
                for number, row in enumerate(zip(*columns, strict=True))
            ]
            yield Element("table", children=table)
        else:
            yield from (with_text("p", line[0]) for line in run)


def _prepare_text(root: Element) -> None:
    for node in root.descendants:
        if isinstance(node, Text):
            text = printable(node.data).replace("\xa0", " ")
            node.data = _INNER_UNDERSCORE.sub(_UNDERSCORE_PLACEHOLDER, text)


def _blocks(markdown: str) -> list[str]:
    blocks = split_blocks(printable(markdown.replace(_UNDERSCORE_PLACEHOLDER, "_")))
    blocks = [b if has_code(b) else _EMPTY_QUOTED_LINES.sub(r"\1", b) for b in blocks]
    return [block for block in blocks if block.strip("\\# \n")]  # breaks and headings left empty
