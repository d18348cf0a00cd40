"""Detects the lines that a site repeats on many pages: footers, banners, menus without markup.

They are learnt for each *section*, which is a site or one of its top directories, from a sample of
its pages. The stored text keeps them, so a line that was taken for boilerplate is never lost.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple, TypeVar

from spinrag.model.dates import http_day
from spinrag.model.document import Document, Selection
from spinrag.model.schemes.registry import SCHEMES
from spinrag.model.url import site_of, split
from spinrag.policy.pages.boilerplate import Boilerplate
from spinrag.store.db.database import Database
from spinrag.store.document_rows import decoder_of
from spinrag.store.read import scans, urls

SAMPLE_PAGES = 48  # the first that were fetched, so that what is learnt soon stops changing
MIN_PAGES = 4
MAX_SECTIONS = 50_000  # above this many sections, those with few pages are dropped
MIN_SHARE = 0.7  # of the sample; a fact that half of the pages state is no boilerplate
OWN_SHARE = 0.15  # a page with less text of its own, and a shared title, is a near-duplicate
MARGIN_CHARACTERS = 300  # how much own text, such as breadcrumbs, a header or footer may have
EDGE_LINES = 1000  # of a long page, only so many at each end are looked at
CACHED_SECTIONS = 256

_Item = TypeVar("_Item")
_DIGITS = re.compile(r"\d+")
_decode_sample = decoder_of("title", "text", "furniture", "filetype", "edited")


class _Page(NamedTuple):
    title: str
    lines: list[str]
    furniture: list[str]
    modified: date | None


def for_url(db: Database, url: str) -> Boilerplate:
    """Return the boilerplate that a page at `url` may have."""
    return of_sections(db, sections_of(url))


def of_sections(db: Database, sections: tuple[str, str]) -> Boilerplate:
    sql = "SELECT lines, furniture, build_day FROM boilerplate WHERE area IN (?, ?)"
    rows = db.rows(sql, *sections)
    lines, furniture, days = ("\n".join(row[column] for row in rows) for column in range(3))
    build_days = frozenset(map(date.fromisoformat, days.split()))
    return Boilerplate(_line_set(lines), _line_set(furniture), build_days)


def cached(db: Database) -> Callable[[tuple[str, str]], Boilerplate]:
    """Return a form of `of_sections` that reads each section once."""
    return lru_cache(CACHED_SECTIONS)(partial(of_sections, db))


def _line_set(text: str) -> frozenset[str]:
    return frozenset(text.split("\n")) - {""}


def learn(db: Database) -> None:
    """Learn from the pages that are there now, and log those whose own text this changes."""
    from spinrag.store.settings import load_options  # a search should not wait for these to load

    samples = _samples(db)
    stamps: dict[str, int] = dict(db.rows("SELECT area, stamp FROM boilerplate"))
    selectors = load_options(db).content_selector
    for section in sorted(samples.keys() | stamps.keys()):
        sample = sorted(samples[section])[:SAMPLE_PAGES]
        stamp = zlib.crc32(repr((sample, selectors)).encode())
        if stamp != stamps.get(section) and (len(sample) >= MIN_PAGES or section in stamps):
            pages = [
                _sample_page(record, page)
                for record, page in urls.searchable(db, [id for _, id in sample], _decode_sample)
                if not (selectors and page.filetype == "html" and _has_match(db, record, selectors))
            ]
            _save(db, section, stamp, _find_boilerplate(pages))


def _samples(db: Database) -> defaultdict[str, list[tuple[int, int]]]:
    """Return the visit id and the URL id of the first pages of each section."""
    samples: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    limit = MAX_SECTIONS
    for id, url, visit in scans.indexed(db):
        for section in set(sections_of(url)):
            sample = samples[section]
            sample.append((visit, id))
            if len(sample) > 2 * SAMPLE_PAGES:
                sample[:] = sorted(sample)[:SAMPLE_PAGES]
        if len(samples) > limit:
            for section in [key for key, sample in samples.items() if len(sample) < MIN_PAGES]:
                del samples[section]
            limit = len(samples) + MAX_SECTIONS
    return samples


def _has_match(db: Database, record: urls.UrlRecord, selectors: tuple[str, ...]) -> bool:
    """Return whether a selector matches. What it picks is content, however often repeated."""
    from spinrag.extract.html.selectors import apply_selectors
    from spinrag.extract.html.tree import parse_page

    assert record.digest
    tree = parse_page(*urls.source(db, record.digest)).tree
    return bool(apply_selectors(tree, Selection(selectors)).content)


def invalidate(db: Database) -> None:
    """Make `learn` start again, because the texts have changed under the same visits."""
    db.run("UPDATE boilerplate SET stamp = -1")


def sections_of(url: str) -> tuple[str, str]:
    site = site_of(url) + "/"
    directory, slash, _ = split(url)[1].partition("?")[0][1:].partition("/")
    return site, site + directory + slash if slash else site


def _sample_page(record: urls.UrlRecord, page: Document) -> _Page:
    lines = page.text.split("\n")
    del lines[EDGE_LINES:-EDGE_LINES]
    furniture = page.furniture.split("\n")[:EDGE_LINES]
    modified = http_day(record.last_modified or "") if page.filetype == "html" else None
    return _Page(_DIGITS.sub("", page.title), lines, furniture, modified)


def _find_boilerplate(pages: list[_Page]) -> Boilerplate:
    furniture = _common([page.furniture for page in pages])
    days = _common([[page.modified] if page.modified else [] for page in pages])
    return Boilerplate(_common_margins(pages), furniture, days)


def _common_margins(pages: list[_Page]) -> frozenset[str]:
    shared = _common([page.lines for page in pages])
    titles = Counter(page.title for page in pages)

    def is_different(page: _Page) -> bool:
        """Return False for a near-duplicate, whose shared lines are its content."""
        own = sum(len(line) for line in page.lines if line not in shared)
        return titles[page.title] == 1 or own >= OWN_SHARE * sum(map(len, page.lines))

    edges = [
        [*_margin_lines(page.lines, shared), *_margin_lines(reversed(page.lines), shared)]
        for page in pages
        if shared and is_different(page)
    ]
    return _common(edges)


def _margin_lines(lines: Iterable[str], shared: frozenset[str]) -> Iterator[str]:
    """Yield the shared lines before the content starts. A "Note" within the content stays."""
    left = MARGIN_CHARACTERS
    for line in lines:
        if line in shared:
            yield line
        elif (left := left - len(line)) < 0:
            break


def _common(pages: list[list[_Item]]) -> frozenset[_Item]:
    counts = Counter(chain.from_iterable(map(set, pages)))
    least = max(MIN_PAGES, MIN_SHARE * len(pages))
    return frozenset(item for item, count in counts.items() if count >= least and item)


def _save(db: Database, section: str, stamp: int, found: Boilerplate) -> None:
    site = section[: section.index("/") + 1]
    known = of_sections(db, (section, section))
    everywhere = Boilerplate() if section == site else of_sections(db, (site, site))
    changed = (found.lines ^ known.lines) - everywhere.lines
    changed |= (found.furniture ^ known.furniture) - everywhere.furniture
    affected = [(id,) for id in _pages_with(db, section, changed)] if changed else []
    sql = """INSERT INTO boilerplate VALUES (?, ?, ?, ?, ?) ON CONFLICT (area)
             DO UPDATE SET stamp = excluded.stamp, lines = excluded.lines,
                           furniture = excluded.furniture, build_day = excluded.build_day"""
    with db.shared_transaction("derived"):
        db.run(sql, section, stamp, *("\n".join(sorted(map(str, items))) for items in found))
        db.with_values("INSERT INTO changes (url) {values}", affected)
        db.with_values("UPDATE lists SET settled_in = NULL WHERE url IN ({values})", affected)


def _pages_with(db: Database, section: str, lines: frozenset[str]) -> list[int]:
    site = section[: section.index("/")]
    origins = [f"{scheme}://{www}{site}" for scheme in SCHEMES for www in ("", "www.")]
    return [
        id
        for origin in origins
        for id, text in scans.texts_under(db, origin + section[len(site) :])
        if not lines.isdisjoint(text.split("\n"))
    ]
