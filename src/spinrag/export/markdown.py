"""Export pages as Markdown with YAML front matter."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from operator import is_

from spinrag.export.cursor import selected_urls
from spinrag.export.pages import MarkdownPage, PageLoader
from spinrag.export.request import ExportRequest
from spinrag.extract.markdown.blocks import GAP, MarkdownSection
from spinrag.extract.markdown.convert import decode_source
from spinrag.extract.section_links import is_fragment_of
from spinrag.model.document import TERM, Heading
from spinrag.model.errors import NotIndexedError, SpinragError, UsageError
from spinrag.model.text import one_line, printable
from spinrag.model.url import typed_fragment
from spinrag.report import why
from spinrag.store.db.database import Database
from spinrag.store.read import urls
from spinrag.store.read.redirects import destination

FRONT_MATTER = ("title", "language", "date", "published", "author", "page_type")
MAX_LISTED_HEADINGS = 100


def write(db: Database, request: ExportRequest) -> Iterator[str]:
    if request.since:
        raise UsageError("--since with --format markdown updates a folder: name one with --output")
    loader = PageLoader(db)
    pages = map(loader.load_with_text, selected_urls(db, request))
    return (render_markdown(loader, page) + "\n" for page in pages if page)


def markdown_at(db: Database, text: str, heading: str = "") -> str:
    """Return the Markdown of the page that a URL leads to, or of one section of that page."""
    if (known := urls.by_typed_url(db, text)) and (entry := destination(db, known)):
        loader = PageLoader(db)
        return render_markdown(loader, loader.load(entry), typed_fragment(text), heading)
    explanation = why.why(db, text)
    raise NotIndexedError(
        f"{explanation.url} is not among the indexed pages: {explanation.meaning}"
    )


def render_markdown(
    loader: PageLoader, page: MarkdownPage, fragment: str = "", heading: str = ""
) -> str:
    document = page.document
    facts = {name: getattr(document, name) for name in FRONT_MATTER}
    front = "".join(f"{name}: {_quote_yaml(value)}\n" for name, value in facts.items() if value)
    if fields := loader.fields(page.url, document):
        front += "fields:\n" + "".join(
            f"  {_quote_yaml(name)}: [{', '.join(map(_quote_yaml, values))}]\n"
            for name, values in fields.items()
        )
    body = markdown_body(loader, page, fragment, heading)
    return f"{front_matter_prefix(page.url)}{front}---\n\n{body}\n"


def markdown_body(
    loader: PageLoader, page: MarkdownPage, fragment: str = "", heading: str = ""
) -> str:
    """Return a page's Markdown without front matter, or the section that has `fragment`.

    With a `heading`, return the first section within that text which has this heading.
    """
    if page.document.filetype == "md" and not (
        fragment or heading or page.document.has_edited_text
    ):
        return decode_source(page.source, page.charset)
    sections = loader.sections(page, with_links=True)
    sections = _sections_under(partial(is_fragment_of, fragment), sections) or sections
    if heading:
        sections = _sections_headed(heading, sections)
    return GAP.join(block for section in sections for block in section.blocks)


def front_matter_prefix(url: str) -> str:
    """Return the first lines of a page's Markdown, by which we recognise our own files."""
    return f"---\ngenerator: spinrag\nurl: {_quote_yaml(url)}\n"


def _quote_yaml(value: str) -> str:
    """Quote a value as JSON, which is valid YAML once the two forbidden characters are gone."""
    text = printable(value).replace("\ufffe", " ").replace("\uffff", " ")
    return json.dumps(text, ensure_ascii=False)


def _sections_headed(text: str, sections: list[MarkdownSection]) -> list[MarkdownSection]:
    """Return the first section with this heading. Raise SpinragError if there is none."""
    headings = [one.heading for one in sections if one.heading and one.heading.text]
    for comparable in (str.strip, _words_of):  # C and C++ differ only in their punctuation
        for heading in headings:
            if comparable(heading.text) == comparable(text):
                return _sections_under(partial(is_, heading), sections)
    names = ", ".join(repr(one_line(one.text, 100)) for one in headings[:MAX_LISTED_HEADINGS])
    rest = ", and more" if len(headings) > MAX_LISTED_HEADINGS else ""
    known = f"its headings are {names}{rest}" if headings else "it has no headings"
    raise SpinragError(f"the text has no heading {one_line(text, 100)!r}: {known}")


def _words_of(heading: str) -> str:
    """Reduce a heading to its words, as it may be quoted as Markdown or in another case."""
    return " ".join(re.findall(r"[^\W_]+", heading.casefold())) or heading


def _sections_under(
    is_start: Callable[[Heading], bool], sections: list[MarkdownSection]
) -> list[MarkdownSection]:
    """Return the section whose heading passes the test, followed by its subsections."""
    found: list[MarkdownSection] = []
    level = 0
    for section in sections:
        if (heading := section.heading) is None:
            continue
        if is_start(heading):  # a page of a PDF may hold several
            level = min(level or TERM, heading.level)
        elif not found:
            continue
        elif heading.level <= level and not (level == TERM and found[-1].is_heading_only):
            break  # unless terms share one definition
        found.append(section)
    return found
