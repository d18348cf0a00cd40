"""Detects the lines that a site repeats on many pages: footers, banners, menus without markup.

They are learnt for each *section*, which is a site or one of its top directories, from a sample of
its pages. The stored text keeps them, so a line that was taken for boilerplate is never lost.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import chain
from operator import or_
from typing import NamedTuple, TypeVar

from spinrag.model.dates import http_day
from spinrag.model.document import Document, Selection
from spinrag.model.schemes.registry import SCHEMES
from spinrag.model.url import site_of, split
from spinrag.policy.pages.boilerplate import Boilerplate
from spinrag.store.db.database import Database, Row
from spinrag.store.document_rows import decoder_of
from spinrag.store.read import scans, urls
from spinrag.system.bounded import BoundedCache

# The sample has the first pages that were fetched, so that what is learnt soon stops changing.
SAMPLE_PAGES = 48
MIN_PAGES = 4  # a line must be on at least this many pages to be boilerplate
MAX_SECTIONS = 50_000  # above this many sections, those with few pages are dropped
MIN_SHARE = 0.7  # it must also be on this share of the sample, since half may state one fact
OWN_SHARE = 0.15  # a page with less text of its own, and a shared title, is a near-duplicate
MARGIN_CHARACTERS = 300  # how much own text, such as breadcrumbs, a header or footer may have
EDGE_LINES = 1000  # only this many lines at each end of a long page are looked at
CACHED_SECTIONS = 512
GROUP_PAGES = 300  # sections are learnt together until their samples have so many pages

_Item = TypeVar("_Item")
_DIGITS = re.compile(r"\d+")
_decode_sample = decoder_of("title", "text", "furniture", "filetype", "edited")


class _Sample(NamedTuple):
    section: str
    stamp: int
    ids: list[int]


class _Page(NamedTuple):
    title: str
    lines: list[str]
    furniture: list[str]
    modified: date | None


class BoilerplateCache:
    """Reads the boilerplate of each section once, and that of many in one query."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._known = BoundedCache[tuple[str, str], Boilerplate](CACHED_SECTIONS)

    def load(self, page_urls: Iterable[str]) -> None:
        """Read ahead what `for_url` will need for these pages."""
        pairs = set(map(sections_of, page_urls))
        missing = [pair for pair in pairs if self._known.use(pair) is None]
        stored = _read(self._db, chain.from_iterable(missing))
        for pair in missing:
            self._known[pair] = Boilerplate(*map(or_, *(stored[section] for section in pair)))

    def for_url(self, url: str) -> Boilerplate:
        if (pair := sections_of(url)) not in self._known:
            self.load([url])
        return self._known[pair]


def for_url(db: Database, url: str) -> Boilerplate:
    """Return the boilerplate that a page at `url` may have."""
    return BoilerplateCache(db).for_url(url)


def _read(db: Database, sections: Iterable[str]) -> defaultdict[str, Boilerplate]:
    sql = "SELECT area, lines, furniture, build_day FROM boilerplate WHERE area IN ({values})"
    stored = defaultdict[str, Boilerplate](Boilerplate)
    for section, lines, furniture, days in db.with_values(sql, [(one,) for one in set(sections)]):
        build_days = frozenset(map(date.fromisoformat, days.split()))
        stored[section] = Boilerplate(_line_set(lines), _line_set(furniture), build_days)
    return stored


def _line_set(text: str) -> frozenset[str]:
    return frozenset(text.split("\n")) - {""}


def learn(db: Database) -> None:
    """Learn from the pages that are there now, and log those whose own text this changes."""
    from spinrag.store.settings import load_options  # a search should not wait for these to load

    samples = _samples(db)
    stamps: dict[str, int] = dict(db.rows("SELECT area, stamp FROM boilerplate"))
    selectors = load_options(db).content_selector
    group: list[_Sample] = []
    for section in sorted(samples.keys() | stamps.keys()):  # a site comes before its directories
        first = sorted(samples[section])[:SAMPLE_PAGES]
        stamp = zlib.crc32(repr((first, selectors)).encode())
        if stamp != stamps.get(section) and (len(first) >= MIN_PAGES or section in stamps):
            group.append(_Sample(section, stamp, [id for _, id in first]))
            if sum(len(sample.ids) for sample in group) >= GROUP_PAGES:
                _learn_group(db, group, selectors)
                group = []
    if group:
        _learn_group(db, group, selectors)


def _learn_group(db: Database, samples: list[_Sample], selectors: tuple[str, ...]) -> None:
    """Learn several sections together, so that a distant database is asked only a few times."""
    ids = {id for sample in samples for id in sample.ids}
    pages = {
        record.id: _sample_page(record, page)
        for record, page in urls.searchable(db, list(ids), _decode_sample)
        if not (selectors and page.filetype == "html" and _has_match(db, record, selectors))
    }
    known = _read(db, (name for one in samples for name in (one.section, _site_of(one.section))))
    rows: list[Row] = []
    affected: list[Row] = []
    for section, stamp, sample_ids in samples:
        found = _find_boilerplate([pages[id] for id in sample_ids if id in pages])
        everywhere = Boilerplate() if section == _site_of(section) else known[_site_of(section)]
        changed = (found.lines ^ known[section].lines) - everywhere.lines
        changed |= (found.furniture ^ known[section].furniture) - everywhere.furniture
        affected += [(id,) for id in _pages_with(db, section, changed)] if changed else []
        known[section] = found
        rows.append((section, stamp, *("\n".join(sorted(map(str, items))) for items in found)))
    _save(db, rows, affected)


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
    """Return the site of a URL and its top directory, or the site twice if it is in none."""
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


def _save(db: Database, rows: list[Row], affected: list[Row]) -> None:
    sql = """INSERT INTO boilerplate {values} ON CONFLICT (area)
             DO UPDATE SET stamp = excluded.stamp, lines = excluded.lines,
                           furniture = excluded.furniture, build_day = excluded.build_day"""
    with db.shared_transaction("derived"):
        db.with_values(sql, rows)
        db.with_values("INSERT INTO changes (url) {values}", affected)
        db.with_values("UPDATE lists SET settled_in = NULL WHERE url IN ({values})", affected)


def _site_of(section: str) -> str:
    return section[: section.index("/") + 1]


def _pages_with(db: Database, section: str, lines: frozenset[str]) -> list[int]:
    folders = [f"{scheme}://{www}{section}" for scheme in SCHEMES for www in ("", "www.")]
    texts = scans.texts_under(db, folders)
    return [id for id, text in texts if not lines.isdisjoint(text.split("\n"))]
