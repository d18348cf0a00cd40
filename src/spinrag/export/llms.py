"""Writes llms.txt, a site's index for language models (llmstxt.org), and llms-full.txt."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from spinrag.export.markdown import markdown_body
from spinrag.export.outline import OutlinePage, OutlineSite, outline
from spinrag.export.pages import PageLoader
from spinrag.export.request import ExportRequest
from spinrag.model.text import count, one_line
from spinrag.model.url import origin_of
from spinrag.store.db.database import Database
from spinrag.store.read import urls

NAMED_SITES = 3  # in the title
DESCRIBED_SITES = 20  # under the summary
OPTIONAL = "Optional"  # llmstxt.org reserves this heading for links that a reader may skip
TOP_SECTION = "Pages"

_MARKUP = re.compile(r"[\\`*<~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|#(?=#*$)")
_BEFORE_BLOCK_MARK = re.compile(r"^(?=[#>+-])|^\d+(?=[.)](?: |$))")
# The reference parser ends a link's text at any "]", even one that has a backslash before it.
_BRACKETS = str.maketrans({"[": "&#91;", "]": "&#93;"})
_LINK_TARGET = re.compile(r"\]\([^)]*\)")
_ENDS_URL = re.compile(r"[\s()<>\\`]")


def write_index(db: Database, request: ExportRequest) -> Iterator[str]:
    sites = outline(db)
    yield _introduction(sites, "This file lists the pages of")
    for heading, pages in _sections(sites):
        yield f"\n## {heading}\n\n"
        yield from map(_list_item, pages)


def write_full(db: Database, request: ExportRequest) -> Iterator[str]:
    """Write the pages in the order of the index, and hold only one in memory at a time."""
    sites, loader = outline(db), PageLoader(db)
    yield _introduction(sites, "This file holds the text of the pages of")
    for _, pages in _sections(sites):
        for listed in pages:
            if (entry := urls.by_id(db, listed.id)) and (page := loader.load_with_text(entry)):
                heading, body = _split_heading(
                    listed.title or page.url, markdown_body(loader, page)
                )
                edition = f" ({_text(listed.edition)})" if listed.edition else ""
                yield f"\n---\n\n{heading}\n\nSource: {page.url}{edition}\n\n{body}\n"


def _split_heading(title: str, markdown: str) -> tuple[str, str]:
    """Return the one top heading of a page, and the Markdown that follows it.

    If the page's title and its opening heading overlap, the one that says more is kept. An
    opening heading that says something else stays in the text, one level down.
    """
    heading, body = f"# {_text(title)}", markdown.strip("\n")
    first, _, rest = body.partition("\n")
    if not first.startswith("# "):
        return heading, body
    in_title, in_first = _words(title), _words(_LINK_TARGET.sub("", first))
    if first == heading or (in_first and in_first <= in_title):
        return heading, rest.lstrip("\n")
    return (first, rest.lstrip("\n")) if in_title and in_title < in_first else (heading, f"#{body}")


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


def _introduction(sites: Sequence[OutlineSite], purpose: str) -> str:
    if not sites:
        return "# No pages\n\n> The collection has no indexed pages.\n\nCrawl a site first.\n"
    names = _site_names(sites)
    if len(sites) == 1:
        home = sites[0].home
        summary = _paragraph(home.note or f"The pages of {names[0]}.")
        return f"# {_text(names[0])}\n\n> {summary}\n\n{purpose} {_link(home.url, home.url)}.\n"
    title = ", ".join(names[:NAMED_SITES])
    if len(names) > NAMED_SITES:
        title += f" and {count(len(names) - NAMED_SITES, 'more site')}"
    homes = (
        _item(name, site.home.url, site.home.note)
        for name, site in zip(names[:DESCRIBED_SITES], sites, strict=False)
    )
    which = "these sites" if len(sites) <= DESCRIBED_SITES else "these sites and others"
    summary = f"The pages of {count(len(sites), 'site')}, by site and section."
    return f"# {_text(title)}\n\n> {summary}\n\n{purpose} {which}:\n\n{''.join(homes)}"


def _site_names(sites: Sequence[OutlineSite]) -> list[str]:
    """Return the names of the sites, with the address after any that several of them have."""
    uses = Counter(site.name for site in sites)
    return [
        site.name if uses[site.name] == 1 else f"{site.name} ({origin_of(site.home.url)})"
        for site in sites
    ]


def _sections(sites: Sequence[OutlineSite]) -> Iterator[tuple[str, list[OutlinePage]]]:
    """Yield each heading with its pages. No heading repeats, as parsers keep only the last."""
    uses = Counter([OPTIONAL.casefold()])
    for name, site in zip(_site_names(sites), sites, strict=True):
        for path, pages in site.sections:
            heading = " / ".join((name, *path) if len(sites) > 1 else path) or TOP_SECTION
            heading = one_line(heading)
            uses[heading.casefold()] += 1
            number = uses[heading.casefold()]
            yield _text(heading if number == 1 else f"{heading} ({number})"), pages
    if optional := [page for site in sites for page in site.optional]:
        yield OPTIONAL, optional


def _list_item(page: OutlinePage) -> str:
    title = page.title or page.url
    return _item(f"{title} ({page.edition})" if page.edition else title, page.url, page.note)


def _item(title: str, url: str, note: str) -> str:
    return f"- {_link(title, url)}{f': {_text(note)}' if note else ''}\n"


def _link(title: str, url: str) -> str:
    return f"[{_text(title)}]({_ENDS_URL.sub(lambda found: quote(found[0]), url)})"


def _text(text: str) -> str:
    """Return one line of Markdown that shows `text`, and has no link, tag or emphasis."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text)).translate(_BRACKETS)


def _paragraph(text: str) -> str:
    """Do the same for text at the start of a line, where it could begin a heading or a list."""
    return _BEFORE_BLOCK_MARK.sub(r"\g<0>\\", _text(text))
