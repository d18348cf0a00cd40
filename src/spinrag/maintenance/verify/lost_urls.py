"""Rebuilds the lost rows of the table `urls` from the other places that name their URLs.

The unique index of the old file gives each URL its old id, and so its visits. Where that is lost
too, the seeds, the stored links and the archive still name the URLs.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from spinrag.maintenance.verify import requeue
from spinrag.maintenance.verify.result import RepairLog
from spinrag.maintenance.verify.salvage import Salvage
from spinrag.maintenance.warc_import import queries as warc_import
from spinrag.model.document import Link
from spinrag.model.job import JobKind, Via
from spinrag.model.text import count
from spinrag.model.url import MAX_URL_CHARACTERS, host_of
from spinrag.model.verdict import Reason, State
from spinrag.policy.urls.filter import UrlFilter
from spinrag.store import settings
from spinrag.store.compression import decompress_links, decompress_text
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import states
from spinrag.store.write.duplicates import examine_again
from spinrag.warc.surt import surt

PAGE_ROWS = 500

_URL_INDEX = "sqlite_autoindex_urls_1"
_RECOVERED = "id IN (SELECT id FROM recovered)"


class _Recovered(NamedTuple):
    id: int
    url: str
    via: str
    depth: int
    seed: int
    visit: int | None
    has_text: bool
    lists_urls: bool
    has_capture: bool


class LostUrls:
    """Restores lost URLs in two steps: call `restore_rows`, and `queue` once the seeds exist."""

    def __init__(self, db: Database, salvage: Salvage, log: RepairLog) -> None:
        self._db, self._salvage, self._log = db, salvage, log
        self._last_id = 0
        db.run("CREATE TEMP TABLE recovered (id INTEGER PRIMARY KEY)")

    def restore_rows(self) -> None:
        """Give each lost URL a row again, with its visit, its text and the link that led to it."""
        db = self._db
        self._add(self._salvage.index_entries(_URL_INDEX, str, int))
        id_columns = (("urls", "id"), ("urls", "parent"), ("visits", "url"), ("changes", "url"))
        self._last_id = max(db.value(f"SELECT max({c}) FROM {t}") or 0 for t, c in id_columns)
        self._add_new(url for (url,) in db.rows("SELECT url FROM seeds"))
        if _URL_INDEX in self._salvage.incomplete:
            sql = """SELECT id, url FROM captures WHERE id > ? AND url NOT {glob:*/robots.txt}
                     ORDER BY id"""
            self._add_new(url for _, url in db.walk(sql, size=PAGE_ROWS))
        self._restore_visits()
        db.run(
            f"""UPDATE urls
                SET (seed, via, depth) = (SELECT id, 'seed', 0 FROM seeds WHERE url = urls.url)
                WHERE {_RECOVERED} AND url IN (SELECT url FROM seeds)"""
        )
        self._restore_parents()

    def _add(self, entries: Iterator[Row]) -> None:
        while rows := list(islice(entries, PAGE_ROWS)):
            added = self._db.with_values(
                """INSERT INTO urls (id, url, host, kind, seed, via, depth, redirects,
                                     unproductive, state, reason, detail)
                   {values} ON CONFLICT DO NOTHING RETURNING id""",
                [
                    (id, url, host_of(url), "page", 1, "recovered", 1, "", 0, "noted", "", "")
                    for url, id in rows
                ],
            )
            self._db.with_values("INSERT INTO recovered {values}", added)

    def _add_new(self, urls: Iterable[str]) -> None:
        """Add URLs under ids that no row names, so that none gets the visits of another."""
        for url in urls:
            if not self._db.rows("SELECT 1 FROM urls WHERE url = ?", url):
                self._last_id += 1
                self._add(iter([(url, self._last_id)]))

    def _restore_visits(self) -> None:
        db = self._db
        db.run(
            f"""UPDATE urls SET visit = coalesce(
                    (SELECT max(id) FROM visits WHERE url = urls.id AND length(links) > 0),
                    (SELECT max(id) FROM visits WHERE url = urls.id))
                WHERE {_RECOVERED}"""
        )
        entries = self._salvage.index_entries("urls_copies", bytes, int, int)
        while rows := list(islice(entries, PAGE_ROWS)):
            db.with_values(
                f"""WITH kept (digest, old_rank, url) AS ({{values}})
                    UPDATE urls
                    SET {states.MARK_DUPLICATE},
                        content = digest, copy_key = digest, rank = old_rank,
                        visit = (SELECT max(id) FROM visits
                                 WHERE url = urls.id AND content = digest)
                    FROM kept WHERE urls.id = kept.url AND {_RECOVERED} AND EXISTS (
                        SELECT 1 FROM visits WHERE url = urls.id AND content = digest)""",
                rows,
            )

    def _restore_parents(self) -> None:
        """Go through the pages in the order of discovery, so that parents come first."""
        db = self._db
        for id, links, entries in db.walk(
            """SELECT urls.id, links, entries FROM urls JOIN visits ON visits.id = urls.visit
               LEFT JOIN sitemap_entries ON sitemap_entries.url = urls.id
               WHERE urls.id > ? ORDER BY urls.id""",
            size=20,
        ):
            [(depth, seed)] = db.rows("SELECT depth, seed FROM urls WHERE id = ?", id)
            listed = (Link(url, Via.SITEMAP, "") for url in decompress_text(entries).split())
            found_links = [
                (url[: MAX_URL_CHARACTERS + 1], id, via.value, depth + (via != Via.REDIRECT), seed)
                for url, via, _ in (*decompress_links(links), *listed)
            ]
            if _URL_INDEX in self._salvage.incomplete:
                self._add_new(link[0] for link in found_links)
            db.with_values(
                f"""WITH link (url, parent, via, depth, seed) AS ({{values}})
                    UPDATE urls
                    SET (parent, via, depth, seed) = (link.parent, link.via, link.depth, link.seed)
                    FROM link WHERE urls.url = link.url AND urls.id != link.parent AND {_RECOVERED}
                      AND (urls.via = 'recovered' OR (link.via IN {states.WEAK_VIAS}, link.depth)
                                                     < (urls.via IN {states.WEAK_VIAS}, urls.depth))
                    """,
                found_links,
            )

    def queue(self) -> None:
        """Check the restored URLs against the options, and queue those that are to be fetched."""
        db = self._db
        if not (seeds := settings.load_seeds(db)):
            return
        is_archived = settings.load_options(db).archive
        url_filter = UrlFilter(seeds, is_archived)
        url_filter.readable_suffixes = settings.readable_suffixes(db)
        imported = next((seed.id for seed in seeds if seed.url == warc_import.SEED_URL), None)
        # What a crawl with a limit had left for later must not become the work of a recrawl.
        leaves_unvisited = "visits" not in self._salvage.incomplete and bool(
            db.rows("SELECT 1 FROM urls WHERE state = 'queued' AND purpose = '' LIMIT 1")
        )
        for row in db.walk(
            f"""SELECT id, url, via, depth, seed, visit, content IS NOT NULL,
                       EXISTS (SELECT 1 FROM sitemap_entries WHERE url = urls.id)
                FROM urls WHERE id > ? AND {_RECOVERED} ORDER BY id""",
            size=PAGE_ROWS,
        ):
            sql = "SELECT 1 FROM captures WHERE key = ? AND url = ? LIMIT 1"
            found = _Recovered._make((*row, bool(db.rows(sql, surt(row[1]), row[1]))))
            if found.via == Via.RECOVERED and not (found.visit or found.has_capture):
                # Nothing is known of it. The page that named it adds it again when it is fetched.
                db.run("DELETE FROM urls WHERE id = ?", found.id)
                continue
            kind, via = _kind_and_via(found, is_archived)
            depth = found.depth
            verdict, seed = url_filter.check(found.url, kind, via, depth, found.seed)
            if imported and via is Via.RECOVERED and verdict.reason is Reason.SCOPE:
                depth = warc_import.DEPTH
                verdict, seed = url_filter.check(found.url, kind, via, depth, imported)
            sql = "UPDATE urls SET (kind, via, depth, seed) = (?, ?, ?, ?) WHERE id = ?"
            db.run(sql, kind.value, via.value, depth, seed, found.id)
            if found.has_text:
                examine_again(db, [found.id])
                requeue.refetch(db, [found.id], self._log)
            elif verdict.state is not State.QUEUED:
                db.with_values(
                    f"""WITH new (id, state, reason, detail) AS ({{values}})
                        UPDATE urls SET {states.hide("new")} FROM new WHERE urls.id = new.id""",
                    [(found.id, verdict.state.value, verdict.reason.value, verdict.detail)],
                )
            else:
                db.run(f"UPDATE urls SET {states.QUEUE_AS_NEW} WHERE id = ?", found.id)
                if leaves_unvisited and not (found.visit or found.has_capture):
                    db.run("UPDATE urls SET purpose = '' WHERE id = ?", found.id)
                else:
                    self._log.queued.add(found.id)
        self._refetch_listings()
        if total := db.value(f"SELECT count(*) FROM urls WHERE {_RECOVERED}"):
            self._log.notes.append(f"The lost rows of {count(total, 'URL')} were made again.")

    def _refetch_listings(self) -> None:
        """Queue the FTP listings and Gopher menus, which alone have the facts of lost entries."""
        sql = """SELECT id FROM urls WHERE id > ? AND visit IS NOT NULL
                   AND (url {glob:ftp*/} OR url {glob:gopher:*}) ORDER BY id"""
        for rows in self._db.paged(sql, size=PAGE_ROWS):
            requeue.refetch(self._db, [id for (id,) in rows], self._log)


def _kind_and_via(found: _Recovered, is_archived: bool) -> tuple[JobKind, Via]:
    """Guess what a URL is. If it turns out to be a page, fetching it corrects the guess."""
    via = Via(found.via)
    if found.has_text or via not in (Via.RECOVERED, Via.IMAGE):
        return JobKind.PAGE, via
    if found.url.endswith("/sitemap.xml"):
        return JobKind.SITEMAP, Via.CONVENTION
    if found.lists_urls:
        return JobKind.SITEMAP, via
    if is_archived and (found.visit or found.has_capture):
        return JobKind.REQUISITE, Via.REQUISITE
    return JobKind.PAGE, via
