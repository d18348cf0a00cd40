"""Reads what an audit needs from the store of its crawl."""

from collections.abc import Iterator
from typing import NamedTuple

from spinrag.model.document import Link
from spinrag.model.job import JobKind, Via
from spinrag.model.verdict import Verdict
from spinrag.store.compression import decompress_links
from spinrag.store.db.database import Database
from spinrag.store.frontier.states import VERDICT

PAGE_ROWS = 500


class UrlVerdict(NamedTuple):
    url: str
    kind: JobKind
    via: Via
    verdict: Verdict


def url_verdicts(db: Database) -> Iterator[UrlVerdict]:
    """Yield the verdict on every URL, in the order of discovery."""
    sql = f"SELECT id, url, kind, via, {VERDICT} FROM urls WHERE id > ? ORDER BY id"
    for _, url, kind, via, *verdict in db.walk(sql, size=PAGE_ROWS):
        yield UrlVerdict(url, JobKind(kind), Via(via), Verdict.from_row(*verdict))


def pages_with_links(db: Database) -> Iterator[tuple[str, tuple[Link, ...]]]:
    sql = """SELECT urls.id, urls.url, links FROM urls JOIN visits ON visits.id = urls.visit
             WHERE urls.id > ? AND status BETWEEN 200 AND 299 ORDER BY urls.id"""
    return ((url, decompress_links(links)) for _, url, links in db.walk(sql, size=PAGE_ROWS))


def robots_files(db: Database) -> dict[str, bytes]:
    """Return the robots.txt of each origin. It is empty if the site has none."""
    rows = db.rows("SELECT origin, body FROM robots ORDER BY fetched_at, origin")
    return {origin: bytes(body) for origin, body in rows}


def origins_in_error(db: Database) -> dict[str, int]:
    """Return the origins whose latest response was a server error, with its status."""
    return dict(db.rows("SELECT origin, status FROM servers WHERE status >= 500 ORDER BY origin"))
