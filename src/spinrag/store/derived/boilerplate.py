"""The lines that a site repeats on page after page: footers, banners, menus without markup.

They are learnt for each *area*, which is a site or one of its top folders, from a sample of its
pages. The stored text keeps them, so a line that was taken for boilerplate is never lost.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from spinrag.model.document import Document, Selection
from spinrag.model.schemes.registry import SCHEMES
from spinrag.model.url import site_of, split
from spinrag.store.db.database import Database
from spinrag.store.read import scans, urls

SAMPLE_PAGES = 48  # the first that were fetched, so that what is learnt soon stops changing
MIN_PAGES = 4
CROWDED_AREAS = 50_000  # where each page has a folder of its own, the small ones are dropped
MIN_SHARE = 0.7  # of the sample; a fact that half of a shop's pages state is no boilerplate
OWN_SHARE = 0.15  # a page with less text of its own, under a borrowed title, is a near-copy
MARGIN_CHARACTERS = 300  # of its own, such as a trail of links, that a page has among its frame
EDGE_LINES = 1000  # of a long page, only so many at each end are looked at

_DIGITS = re.compile(r"\d+")


class _Page(NamedTuple):
    title: str
    lines: list[str]


def lines_for(db: Database, url: str) -> frozenset[str]:
    """The boilerplate that a page at `url` may have."""
    return lines_of(db, areas_of(url))


def lines_of(db: Database, areas: tuple[str, str]) -> frozenset[str]:
    rows = db.rows("SELECT lines FROM boilerplate WHERE area IN (?, ?)", *areas)
    return frozenset(chain.from_iterable(lines.split("\n") for (lines,) in rows if lines))


def own_text(page: Document, repeated: frozenset[str]) -> str:
    """The text of `page` without boilerplate. Its title stays, though a menu may list it."""
    if not repeated:
        return page.text
    lines = page.text.split("\n")
    return "\n".join([line for line in lines if line not in repeated or line in page.title])


def learn(db: Database) -> None:
    """Learn from the pages that are there now, and log those whose own text this changes."""
    from spinrag.store.settings import load_options  # a search should not wait for these to load

    samples = _samples(db)
    stamps: dict[str, int] = dict(db.rows("SELECT area, stamp FROM boilerplate"))
    chosen = load_options(db).content_selector
    for area in sorted(samples.keys() | stamps.keys()):
        sample = sorted(samples[area])[:SAMPLE_PAGES]
        stamp = zlib.crc32(repr((sample, chosen)).encode())
        if stamp != stamps.get(area) and (len(sample) >= MIN_PAGES or area in stamps):
            pages = [
                _sampled(page)
                for entry, page in urls.searchable(db, [id for _, id in sample])
                if not (chosen and page.filetype == "html" and _has(db, entry, chosen))
            ]
            _replace(db, area, stamp, _repeated(pages))


def _samples(db: Database) -> defaultdict[str, list[tuple[int, int]]]:
    """Visit and id of the first pages of each area."""
    samples: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    room = CROWDED_AREAS
    for id, url, visit in scans.indexed(db):
        for area in set(areas_of(url)):
            sample = samples[area]
            sample.append((visit, id))
            if len(sample) > 2 * SAMPLE_PAGES:
                sample[:] = sorted(sample)[:SAMPLE_PAGES]
        if len(samples) > room:
            for area in [area for area, sample in samples.items() if len(sample) < MIN_PAGES]:
                del samples[area]
            room = len(samples) + CROWDED_AREAS
    return samples


def _has(db: Database, entry: urls.UrlRecord, selectors: tuple[str, ...]) -> bool:
    """What a content selector picks is content, however often it is repeated."""
    from spinrag.extract.html.selectors import apply_selectors
    from spinrag.extract.html.tree import parse_page

    assert entry.digest
    tree = parse_page(*urls.source(db, entry.digest)).tree
    return bool(apply_selectors(tree, Selection(selectors)).content)


def forget(db: Database) -> None:
    """Have everything learnt again, as the texts have changed under the same visits."""
    db.run("UPDATE boilerplate SET stamp = -1")


def areas_of(url: str) -> tuple[str, str]:
    site = site_of(url) + "/"
    folder, slash, _ = split(url)[1].partition("?")[0][1:].partition("/")
    return site, site + folder + slash if slash else site


def _sampled(page: Document) -> _Page:
    lines = page.text.split("\n")
    del lines[EDGE_LINES:-EDGE_LINES]
    return _Page(_DIGITS.sub("", page.title), lines)


def _repeated(pages: list[_Page]) -> set[str]:
    shared = _common([page.lines for page in pages])
    titles = Counter(page.title for page in pages)

    def is_different(page: _Page) -> bool:
        """Near-copies also share their lines, but those are their content."""
        own = sum(len(line) for line in page.lines if line not in shared)
        return titles[page.title] == 1 or own >= OWN_SHARE * sum(map(len, page.lines))

    frames = [
        [*_margin(page.lines, shared), *_margin(reversed(page.lines), shared)]
        for page in pages
        if shared and is_different(page)
    ]
    return _common(frames)


def _margin(lines: Iterable[str], shared: set[str]) -> Iterator[str]:
    """The shared lines up to the content. "Parameters" or "Note" within it are part of it."""
    room = MARGIN_CHARACTERS
    for line in lines:
        if line in shared:
            yield line
        elif (room := room - len(line)) < 0:
            break


def _common(pages: list[list[str]]) -> set[str]:
    counts = Counter(chain.from_iterable(map(set, pages)))
    least = max(MIN_PAGES, MIN_SHARE * len(pages))
    return {line for line, count in counts.items() if count >= least and line}


def _replace(db: Database, area: str, stamp: int, lines: set[str]) -> None:
    site = area[: area.index("/") + 1]
    rows = db.rows("SELECT area, lines FROM boilerplate WHERE area IN (?, ?)", area, site)
    known: dict[str, str] = dict(rows)
    changed = lines.symmetric_difference(known.pop(area, "").split("\n")) - {""}
    changed.difference_update(known.get(site, "").split("\n"))  # the site's hold in its folders
    affected = _pages_with(db, area, changed) if changed else []
    with db.transaction():
        db.run(
            """INSERT INTO boilerplate VALUES (?, ?, ?) ON CONFLICT (area)
               DO UPDATE SET stamp = excluded.stamp, lines = excluded.lines""",
            *(area, stamp, "\n".join(sorted(lines))),
        )
        db.with_values("INSERT INTO changes (url) {values}", [(id,) for id in affected])


def _pages_with(db: Database, area: str, lines: set[str]) -> list[int]:
    site = area[: area.index("/")]
    origins = [f"{scheme}://{www}{site}" for scheme in SCHEMES for www in ("", "www.")]
    return [
        id
        for origin in origins
        for id, text in scans.texts_under(db, origin + area[len(site) :])
        if not lines.isdisjoint(text.split("\n"))
    ]
