"""Pages as Markdown with front matter."""

import json
from collections.abc import Iterator
from urllib.parse import unquote

from spinrag.export.pages import MarkdownPage, page_of, pages, sections_of
from spinrag.export.request import ExportRequest
from spinrag.extract.markdown.blocks import GAP, MarkdownSection
from spinrag.extract.markdown.convert import as_served
from spinrag.model.document import TERM
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.text import printable
from spinrag.model.url import unwrapped
from spinrag.report import why
from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.read.redirects import destination


def write(db: Database, request: ExportRequest) -> Iterator[str]:
    if request.since:
        raise UsageError("--since with --format markdown updates a folder: name one with --output")
    return (markdown_of(db, page) + "\n" for page in pages(db))


def markdown_at(db: Database, text: str) -> str:
    """Of the page that a URL leads to, or of the section that its fragment names."""
    if (known := urls.by_typed_url(db, text)) and (entry := destination(db, known)):
        return markdown_of(db, page_of(db, entry), unwrapped(text).partition("#")[2])
    fate = why.why(db, text)
    raise SpinragError(f"{fate.url} is not among the indexed pages: {fate.meaning}")


def markdown_of(db: Database, page: MarkdownPage, fragment: str = "") -> str:
    if page.document.filetype == "md" and not fragment:
        body = as_served(page.source, page.charset)
    else:
        sections = sections_of(db, page, with_links=True)
        sections = _below(fragment, sections) or sections
        body = GAP.join(block for section in sections for block in section.blocks)
    document = page.document
    facts = {"title": document.title, "language": document.language, "date": document.date}
    front = "".join(f"{name}: {_quoted(value)}\n" for name, value in facts.items() if value)
    return f"{signature(page.url)}{front}---\n\n{body}\n"


def signature(url: str) -> str:
    """How the Markdown of a page starts."""
    return f"---\ngenerator: spinrag\nurl: {_quoted(url)}\n"


def _quoted(value: str) -> str:
    """A JSON string is a YAML string, but for the two characters that YAML forbids."""
    text = printable(value).replace("\ufffe", " ").replace("\uffff", " ")
    return json.dumps(text, ensure_ascii=False)


def _below(fragment: str, sections: list[MarkdownSection]) -> list[MarkdownSection]:
    """The section with that fragment, and its subsections."""
    names = {fragment, unquote(fragment)} - {""}
    found: list[MarkdownSection] = []
    level = 0
    for section in sections:
        if (heading := section.heading) is None:
            continue
        if heading.fragment in names:  # a page of a PDF may hold several
            level = min(level or TERM, heading.level)
        elif not found:
            continue
        elif heading.level <= level and not (level == TERM and found[-1].is_bare):
            break  # unless terms share one definition
        found.append(section)
    return found
