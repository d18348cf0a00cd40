"""Finds the stored URLs that a fresh crawl would reach, going by the stored links."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spinrag.model.job import WEAK, Via
from spinrag.model.url import origin_of
from spinrag.store.compression import decompress
from spinrag.store.db.database import Database, Row
from spinrag.store.db.fragments import literal_list
from spinrag.store.frontier import queue, states
from spinrag.store.recrawl.sites import IS_PAGE

PAGE_ROWS = 5_000
PAGES_AT_A_TIME = 200  # the links of this many pages are parsed together

_BY_LINK = "link frame refresh canonical next alternate redirect sitemap nofollow".split()
# Every other URL was found in a way that links cannot show, or may lose its link and still
# exist, as an old entry of a feed does. The search starts from those.
_NEEDS_A_LINK = f"""(
    urls.url NOT IN (SELECT url FROM seeds UNION SELECT url || '/' FROM seeds)
    AND urls.kind IN ('page', 'sitemap') AND urls.url {{glob:http*}}
    AND urls.via IN {literal_list(_BY_LINK)}
    AND urls.seed NOT IN (SELECT id FROM seeds WHERE roots = '')
    AND NOT EXISTS (SELECT 1 FROM urls AS source WHERE source.id = urls.parent
                    AND (source.kind = 'submission' OR source.reason = 'forgotten')))"""
_HAS_LINKS = """(state IN ('indexed', 'duplicate', 'fetched', 'noted', 'redirect')
                 OR reason = 'extension-error')"""
_IS_QUERY_VARIANT = "(state = 'duplicate' AND visit IS NULL)"
_IS_UNREAD = """(state = 'queued' OR reason IN ('trap', 'maze', 'idle-parameter', 'surveyed',
                                                 'off-topic', 'checked'))"""
_WEAK = {via.value.encode() for via in WEAK}


@dataclass(slots=True)
class Reach:
    """What a search from the seeds along the stored links has found."""

    depths: dict[int, int] = field(default_factory=dict)
    """This maps the id of each URL that is reached to its fewest links from a seed."""
    oldest_recrawl: dict[str, int] = field(default_factory=dict)
    """For each origin, this is the oldest recrawl of a reached page, or -1 if one is unread."""
    to_read: list[int] = field(default_factory=list)
    """These URLs are reached, but were left out as unlinked or as a query variant of a page."""


class LinkedUrl(NamedTuple):
    """This is a stored URL that stays only as long as a link leads to it."""

    id: int
    url: str
    content: bytes | None
    is_page: bool
    target: int | None
    """If the URL redirects, this is the id of its target."""
    unlinked_in: int | None
    unlinked_at: float | None


def reach(db: Database, follows_nofollow: Collection[int], past_pending: bool = True) -> Reach:
    """Search breadth-first. The seeds in `follows_nofollow` also follow nofollow links.

    Unless `past_pending`, the links of a page whose response is pending are taken to be gone.
    """
    found, levels = Reach(), defaultdict[int, list[int]](list)
    sql = f"""SELECT id, depth FROM urls {{sqlite:INDEXED BY urls_visited}}
              WHERE id > ? AND visit IS NOT NULL AND NOT {_NEEDS_A_LINK} ORDER BY id"""
    for id, depth in db.walk(sql, size=PAGE_ROWS):
        levels[depth].append(id)
    while levels:  # each URL is expanded only once
        depth = min(levels)
        ids = [id for id in dict.fromkeys(levels.pop(depth)) if id not in found.depths]
        found.depths.update(dict.fromkeys(ids, depth))
        for start in range(0, len(ids), PAGES_AT_A_TIME):
            some = _pages(db, ids[start : start + PAGES_AT_A_TIME], found, past_pending)
            for distance, urls in enumerate(_targets(some, follows_nofollow)):
                rows = db.with_values("SELECT id FROM urls WHERE url IN ({values})", urls)
                if new := [id for (id,) in rows if id not in found.depths]:
                    levels[depth + distance] += new
    return found


def _pages(db: Database, ids: Sequence[int], found: Reach, past_pending: bool) -> Iterator[Row]:
    """Yield the seed, original, links and sitemap entries of the URLs that lead further."""
    rows = db.with_values(
        f"""SELECT urls.id, urls.url, recrawl, visit IS NOT NULL AND {_HAS_LINKS}, {_IS_UNREAD},
                   {_IS_QUERY_VARIANT}, reason = 'unlinked',
                   EXISTS (SELECT 1 FROM pending WHERE pending.url = urls.id),
                   seed, subject, links, iif(reason IN ('sitemap', 'feed'), entries, NULL)
            FROM urls LEFT JOIN visits ON visits.id = urls.visit
            LEFT JOIN sitemap_entries ON sitemap_entries.url = urls.id
            WHERE urls.id IN ({{values}})""",
        [(id,) for id in ids],
    )
    for id, url, recrawl, has_links, is_unread, is_variant, is_unlinked, is_pending, *rest in rows:
        seed, subject, links, entries = rest
        if has_links or is_unread:
            origin, last = origin_of(url), -1 if is_unread else recrawl
            found.oldest_recrawl[origin] = min(last, found.oldest_recrawl.get(origin, last))
        if is_variant or is_unlinked:
            found.to_read.append(id)
        if is_variant:
            yield seed, subject, None, None
        elif has_links and (past_pending or not is_pending):
            yield seed, None, links, entries


def _targets(pages: Iterator[Row], follows_nofollow: Collection[int]) -> list[list[Row]]:
    """Return the URLs at the same depth as these pages, and those one link deeper."""
    level, onward = set[bytes](), set[bytes]()
    lines = {False: set[bytes](), True: set[bytes]()}  # most links occur on many pages
    for seed, original, links, entries in pages:
        level.update([original.encode()] if original else ())
        onward.update(decompress(entries).split(b"\n"))
        lines[seed in follows_nofollow].update(decompress(links).split(b"\n"))
    for follows, some in lines.items():
        for url, via, _ in (line.split(b"\t") for line in some if line):
            if via not in _WEAK or (follows and via == Via.NOFOLLOW.encode()):
                (level if via == Via.REDIRECT.encode() else onward).add(url)
    return [[(url.decode(),) for url in urls if url] for urls in (level, onward)]


def link_dependent_urls(db: Database) -> Iterator[LinkedUrl]:
    rows = db.walk(
        f"""SELECT urls.id, urls.url, content, {IS_PAGE},
                   (SELECT id FROM urls AS target
                    WHERE urls.state = 'redirect' AND target.url = urls.subject),
                   unlinked_in, (SELECT started FROM recrawls WHERE id = unlinked_in)
            FROM urls {{sqlite:INDEXED BY urls_visited}} LEFT JOIN checks ON checks.url = urls.id
            WHERE urls.id > ? AND urls.visit IS NOT NULL AND {_HAS_LINKS} AND {_NEEDS_A_LINK}
            ORDER BY urls.id""",
        size=PAGE_ROWS,
    )
    return map(LinkedUrl._make, rows)


def origins_without_their_sitemap(db: Database) -> set[str]:
    """Return the origins with a sitemap that was read before and is not there now."""
    rows = db.rows(
        """SELECT urls.url FROM sitemap_entries
           {sqlite:CROSS} JOIN urls ON urls.id = sitemap_entries.url
           WHERE kind = 'sitemap' AND visit IS NOT NULL AND state IN ('failed', 'skipped')"""
    )
    return {origin_of(url) for (url,) in rows}


def any_unlinked(db: Database) -> bool:
    """Return whether any page has been without a link since an earlier recrawl."""
    return bool(db.rows("SELECT 1 FROM checks WHERE unlinked_in IS NOT NULL LIMIT 1"))


def mark_unlinked(db: Database, ids: Sequence[int], recrawl: int) -> None:
    """Remember that no link leads to these URLs, and forget that of all others."""
    noted = {id for (id,) in db.rows("SELECT url FROM checks WHERE unlinked_in IS NOT NULL")}
    db.with_values(
        "UPDATE checks SET unlinked_in = NULL WHERE url IN ({values})",
        [(id,) for id in noted.difference(ids)],
    )
    db.with_values(
        f"""INSERT INTO checks (url, visit, history, unlinked_in)
            SELECT id, 0, '[]', {recrawl} FROM urls WHERE id IN ({{values}})
            ON CONFLICT (url) DO UPDATE SET unlinked_in = excluded.unlinked_in""",
        [(id,) for id in ids if id not in noted],
    )


def requeue(db: Database, ids: Sequence[int], recrawl: int) -> None:
    """Queue the URLs of `Reach.to_read`, unless this recrawl has fetched them."""
    hosts = db.with_values(
        f"""UPDATE urls SET {states.QUEUE}, purpose = {states.CURRENT_PURPOSE}
            WHERE id IN ({{values}}) AND recrawl != {recrawl} RETURNING host""",
        [(id,) for id in ids],
    )
    queue.update_host_flags(db, {host for (host,) in hosts})


def correct_depths(db: Database, found: Reach, seeds: Sequence[int]) -> bool:
    """Store the depths under these seeds, which have a limit. Return whether any was wrong."""
    sql = f"""SELECT id, depth FROM urls
              WHERE id > ? AND seed {{in_list}} AND {_NEEDS_A_LINK} ORDER BY id"""
    wrong = [
        (id, found.depths[id])
        for id, depth in db.walk(sql, list(seeds), size=PAGE_ROWS)
        if found.depths.get(id, depth) != depth
    ]
    db.with_values(
        """WITH exact (id, depth) AS ({values})
           UPDATE urls SET depth = exact.depth FROM exact WHERE urls.id = exact.id""",
        wrong,
    )
    return bool(wrong)
