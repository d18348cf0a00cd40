"""Arranges the indexed pages by site and section, in the order in which a visitor meets them."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import unquote

from spinrag.export.pages import refreshes_elsewhere
from spinrag.model.document import Document
from spinrag.model.job import Via
from spinrag.model.text import one_line
from spinrag.model.url import origin_of, split
from spinrag.model.verdict import State
from spinrag.policy.pages.boilerplate import Boilerplate
from spinrag.policy.pages.list_roles import ListRole
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.derived import boilerplate, list_pages, variants
from spinrag.store.read import urls
from spinrag.store.read.redirects import destination

NOTE_CHARACTERS = 200
MIN_SENTENCE_CHARACTERS = 20  # a shorter line is more likely a label or a date
MIN_SECTION_PAGES = 2
MIN_SUBSECTION_PAGES = 5
MAX_SECTION_PAGES = 40  # a larger section is divided by its folders, if it has any
MAX_SECTION_DEPTH = 4

_NOT_FOR_VISITORS = (Via.IMAGE, Via.ALTERNATE, Via.CANONICAL)
_SEPARATORS = "-\u2013\u2014|\uff5c:·•»«\u203a/~"  # between a title and the name of its site
_STEP = re.compile(r"[^/#!]+")  # a hash route continues the path
_PAGE_ENDING = re.compile(r"(?:/index)?\.(?:x?html?|php|md)(?=#|$)")
_PROSE = re.compile(r"^\S.*[.!?\u3002\uff01\uff1f](?: .*)?$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class OutlinePage:
    """An indexed page, with what it takes to place and describe it."""

    id: int
    url: str
    title: str
    site_name: str
    language: str
    description: str
    opening: str
    """This is the start of the first paragraph of its own text."""
    only_leads_on: bool
    """This is true of a list of other pages, and of a page that a meta tag redirects."""
    steps: tuple[str, ...]
    """These are the folders and the name in its URL. The index page of a folder has no name."""
    edition: str = ""
    """If another page stands for this one, this names its version or its language."""

    @property
    def note(self) -> str:
        return self.description or self.opening


class OutlineSection(NamedTuple):
    """The pages of one folder, or those at the top of a site."""

    path: tuple[str, ...]
    """These are the names of the section and those above it. The top of a site has none."""
    pages: list[OutlinePage]


class OutlineSite(NamedTuple):
    """The pages of one origin."""

    name: str
    home: OutlinePage
    sections: list[OutlineSection]
    optional: list[OutlinePage]
    """These are its old versions, its translations and the pages that only lead to others."""


def outline(db: Database) -> list[OutlineSite]:
    """Return the sites in the order of their seeds. The result holds no page's whole text."""
    repeated, indexed = boilerplate.BoilerplateCache(db), urls.all_records(db, State.INDEXED)
    found = {entry.url: _describe(db, entry, repeated.for_url(entry.url)) for entry in indexed}
    by_origin: defaultdict[str, list[OutlinePage]] = defaultdict(list)
    for page in _with_editions(db, _in_reading_order(db, found)):
        by_origin[origin_of(page.url)].append(page)
    return [_site(pages) for pages in by_origin.values()]


def _describe(db: Database, entry: urls.UrlRecord, repeated: Boilerplate) -> OutlinePage:
    page = repeated.own_content(urls.page_at(db, entry))
    listed = list_pages.load(db, [entry.id]).get(entry.id)
    is_list = listed is not None and listed.role not in (ListRole.HOME, ListRole.INDEX)
    is_redirect = len(page.text) <= NOTE_CHARACTERS and refreshes_elsewhere(db, entry)
    path = _PAGE_ENDING.sub("", split(entry.url)[1].partition("?")[0])
    return OutlinePage(
        id=entry.id,
        url=entry.url,
        title=page.title,
        site_name=_site_name(page),
        language=page.language,
        description=_shorten(page.description),
        opening=_opening(listed.text if listed else page.text, page),
        only_leads_on=is_list or is_redirect,
        steps=tuple(_STEP.findall(path)),
    )


def _site_name(page: Document) -> str:
    """Return the name that a page gives its site, in a meta tag or beside its own title."""
    before, found, after = page.full_title.partition(page.title or "\0")
    beside = (after or before).strip(_SEPARATORS + " ") if found else ""
    return dict(page.meta).get("og:site_name") or beside


def _opening(text: str, page: Document) -> str:
    headings = {page.title, *(heading.text for heading in page.headings)}
    lines = (match[0] for match in _PROSE.finditer(text[: 20 * NOTE_CHARACTERS]))
    own = (line for line in lines if len(line) >= MIN_SENTENCE_CHARACTERS and line not in headings)
    return _shorten(next(own, ""))


def _shorten(text: str) -> str:
    """Cut a long text after a sentence, or else after a word."""
    if len(line := one_line(text)) <= NOTE_CHARACTERS:
        return line
    start = line[:NOTE_CHARACTERS]
    sentences = start.rpartition(". ")[0]
    if len(sentences) >= NOTE_CHARACTERS // 3:
        return f"{sentences}."
    return f"{start.rpartition(' ')[0] or start}…"


def _in_reading_order(db: Database, pages: dict[str, OutlinePage]) -> list[OutlinePage]:
    """Follow the links from the seeds, breadth first, so that menus give the order.

    Ids would not do, as they follow sitemaps and the timing of the crawl. Pages that no link
    leads to come last.
    """
    ordered: dict[str, OutlinePage] = {}
    queue = deque(seed.url for seed in settings.load_seeds(db))
    seen, origins = set(queue), {origin_of(url) for url in pages}
    while queue:
        entry = urls.by_url(db, queue.popleft())
        if entry is None or (entry := destination(db, entry) or entry).url in ordered:
            continue
        if entry.url in pages:
            ordered[entry.url] = pages[entry.url]
        for link in urls.links(db, entry.id):
            if link.url not in seen and link.via not in _NOT_FOR_VISITORS:
                if origin_of(link.url) in origins:
                    seen.add(link.url)
                    queue.append(link.url)
    return [*ordered.values(), *(pages[url] for url in sorted(pages.keys() - ordered.keys()))]


def _with_editions(db: Database, pages: list[OutlinePage]) -> Iterator[OutlinePage]:
    """Label the old versions, and all but one of the other variants of each page.

    That one is in the language of its site's first page if any is, and else it is the earliest.
    """
    languages = {origin_of(page.url): page.language for page in reversed(pages)}
    ranks = {
        page.id: (page.language != languages[origin_of(page.url)], position)
        for position, page in enumerate(pages)
    }
    stored = [one for one in variants.of_pages(db, list(ranks), public=False) if one.shown in ranks]
    stored.sort(key=lambda one: (not one.is_current, ranks[one.shown]))
    best: dict[int, variants.StoredVariant] = {}
    editions: dict[int, str] = {}
    for variant in stored:
        first = best.setdefault(variant.family, variant)
        labels = []
        if variant.version and (variant.version != first.version or not variant.is_current):
            labels.append(f"version {variant.version}")
        if variant.language and variant.language != first.language:
            labels.append(f"language {variant.language}")
        editions.setdefault(variant.shown, ", ".join(labels))
    return (replace(page, edition=editions.get(page.id, "")) for page in pages)


def _site(pages: list[OutlinePage]) -> OutlineSite:
    main = [page for page in pages if not (page.edition or page.only_leads_on)] or pages
    home, chosen = main[0], {page.id for page in main}
    [(name, uses)] = Counter(page.site_name for page in main).most_common(1)
    if not name or 2 * uses < len(main):
        name = home.title or origin_of(home.url).partition("//")[2]
    suffix = re.compile(rf" +[{_SEPARATORS}]+ +{re.escape(name)}$")
    titles = {p.steps: suffix.sub("", p.title) for p in reversed(pages) if "?" not in p.url}
    shared = _shared_descriptions(main)
    pages = [replace(p, description="") if p.description in shared else p for p in pages]
    main = [page for page in pages if page.id in chosen]
    sections = list(_sections(main, _shared_steps(main[1:]), (), titles))
    return OutlineSite(name, home, sections, [page for page in pages if page.id not in chosen])


def _shared_steps(pages: Iterable[OutlinePage]) -> int:
    """Count the steps at the start that the URLs of all these pages have in common."""
    levels = zip(*(page.steps for page in pages), strict=False)
    return len(list(takewhile(lambda steps: len(set(steps)) == 1, levels)))


def _shared_descriptions(pages: Iterable[OutlinePage]) -> set[str]:
    """Return the descriptions that several pages have. Those describe the site, and no page."""
    uses = Counter(page.description for page in pages)
    return {description for description, times in uses.items() if times > 1}


def _sections(
    pages: list[OutlinePage],
    depth: int,
    path: tuple[str, ...],
    titles: dict[tuple[str, ...], str],
) -> Iterator[OutlineSection]:
    """Divide pages by the step of their URLs at `depth`. Small folders stay in the section."""
    folders = _by_folder(pages, depth)
    least = MIN_SUBSECTION_PAGES if path else MIN_SECTION_PAGES
    is_divided = not path or (len(pages) > MAX_SECTION_PAGES and len(path) < MAX_SECTION_DEPTH)
    large = {
        steps: members
        for steps, members in folders.items()
        if is_divided and len(members) >= least and any(len(m.steps) > depth + 1 for m in members)
    }
    if own := [page for steps in folders if steps not in large for page in folders[steps]]:
        yield OutlineSection(path, own)
    for steps, members in large.items():
        name = titles.get(steps) or _name_in_url(steps[-1])
        yield from _sections(members, depth + 1, (*path, name), titles)


def _by_folder(
    pages: Iterable[OutlinePage], depth: int
) -> dict[tuple[str, ...], list[OutlinePage]]:
    """Group pages in the order of each folder's first page, but with index pages first."""
    folders: defaultdict[tuple[str, ...], list[OutlinePage]] = defaultdict(list)
    for page in pages:
        folders[page.steps[: depth + 1]].append(page)
    for steps, members in folders.items():
        members.sort(key=lambda page: page.steps != steps)
    return folders


def _name_in_url(step: str) -> str:
    words = one_line(re.sub(r"[-_]", " ", unquote(step))) or step
    return words[0].upper() + words[1:]
