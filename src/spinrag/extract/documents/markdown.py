"""Reads Markdown as the HTML page that it would make."""

import re
from dataclasses import replace

from markdown_it import MarkdownIt

from spinrag.extract.charset import decode
from spinrag.extract.documents.builder import Properties, choose_title, meta_tags_from
from spinrag.extract.html.reader import read_html
from spinrag.extract.language import choose_language
from spinrag.extract.text import MAX_TEXT_CHARACTERS, TITLE_CHARACTERS
from spinrag.model.document import ParseResult
from spinrag.model.text import one_line

FRONT_MATTER = re.compile(
    r"\A(---|\+\+\+) *\n([\w-]+ *[:=].{0,20000}?)\n(?:\1|\.\.\.) *$", re.S | re.M
)
_FIELD = re.compile(r"^([\w-]+) *[:=] *(?:[>|][+-]?$)?(.*(?:\n[ -].*)*)", re.M)  # YAML or TOML
_NEXT_ITEM = re.compile(r"""["']?(?:\n *- +|, *(?=["']))["']?""")
_HEADING_ID = re.compile(r" *\{ ?#[\w-]+ ?\}(?=</h[1-6]>)")

_RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def read(body: bytes, charset: str) -> ParseResult:
    source = decode(body, charset).replace("\r\n", "\n")
    properties, start = Properties(), 0
    if front := FRONT_MATTER.match(source):
        properties, start = _properties(front[2]), front.end()
    html = _HEADING_ID.sub("", _RENDERER.render(source[start:MAX_TEXT_CHARACTERS]))
    result = read_html(f"<body>{html}".encode(), "utf-8")
    page, meta = result.document, meta_tags_from(properties)
    first_chapter = next((heading.text for heading in page.headings if heading.level == 1), "")
    # No program filled these in, so even "Title" or "requirements.txt" is meant.
    title = one_line(properties.title or first_chapter, TITLE_CHARACTERS)
    document = replace(
        page,
        title=title or choose_title(page.text),
        description=dict(meta).get("description", ""),
        language=choose_language(properties.language, page.text),
        # A browser shows the source, which has no anchors.
        headings=tuple(heading._replace(fragment="") for heading in page.headings),
        meta=meta,
        filetype="md",
        date=properties.day,
    )
    if len(source) > MAX_TEXT_CHARACTERS:
        result = replace(result, remark=f"only {MAX_TEXT_CHARACTERS:,} characters are read")
    return replace(result, document=document)


def _properties(front_matter: str) -> Properties:
    fields = {name.lower(): _parse_value(value) for name, value in _FIELD.findall(front_matter)}

    def first(*names: str) -> str:
        return next(filter(None, map(fields.get, names)), "")

    return Properties(
        title=first("title"),
        author=first("author", "authors"),
        description=first("description", "summary"),
        keywords=first("keywords", "tags"),
        language=first("lang", "language"),
        modified=first("lastmod", "updated", "modified", "last_modified_at"),
        created=first("date"),
    )


def _parse_value(value: str) -> str:
    """Return a string without its quotes, or the items of a list joined by commas."""
    value = _NEXT_ITEM.sub(", ", value).strip(", \n")
    for opening, closing in ("[]", '""', "''"):
        if value.startswith(opening) and value.endswith(closing):
            value = value[1:-1]
    return value
