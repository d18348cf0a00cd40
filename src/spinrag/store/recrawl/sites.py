"""Reads the pages of a site, and stores what is remembered about it between recrawls."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spinrag.policy.recrawl.site_failures import Symptom
from spinrag.store.db.database import Database
from spinrag.store.read.urls import range_under
from spinrag.store.recrawl.runs import CAN_BE_FETCHED

PAGE_ROWS = 5_000
MAX_TEMPLATE_EDITS = 200  # at most this many are remembered for one origin

IS_PAGE = """(urls.kind = 'page' AND (urls.findable OR urls.content IS NOT NULL
                                      OR urls.reason IN ('links-only', 'copied')))"""


class SitePage(NamedTuple):
    id: int
    seed: int
    depth: int
    has_text: bool
    is_done: bool
    """This is true if the running recrawl has dealt with the page."""
    can_be_fetched: bool
    is_queued: bool


class HeldSiteRow(NamedTuple):
    """A row of the table `held_sites`. schema.sql explains its columns."""

    origin: str
    seed: int
    recrawl: int
    since: float
    symptom: Symptom
    example: str
    detail: str
    lost: int
    pages: int


_HELD_COLUMNS = ", ".join(HeldSiteRow._fields)


def pages_of(db: Database, origin: str, recrawl: int) -> Iterator[SitePage]:
    sql = f"""SELECT url, id, seed, depth, content IS NOT NULL, recrawl = ?2, {CAN_BE_FETCHED},
                     due IS NOT NULL
              FROM urls WHERE url > ?1 AND url < ?3 AND {IS_PAGE} ORDER BY url"""
    start, end = range_under(origin)
    rows = db.walk(sql, recrawl, end, size=PAGE_ROWS, after=start)
    return (SitePage(*row[1:]) for row in rows)


def fetchable_ids(db: Database, urls: Iterable[str]) -> list[int]:
    """Return the ids of those of `urls` that a recrawl may fetch."""
    sql = f"SELECT id FROM urls WHERE url IN ({{values}}) AND {CAN_BE_FETCHED}"
    return [id for (id,) in db.with_values(sql, [(url,) for url in set(urls)])]


def non_page_ids(db: Database, origin: str) -> list[int]:
    """Return the ids of the URLs of an origin that were requested and gave no page to search."""
    sql = f"SELECT id FROM urls WHERE url > ? AND url < ? AND {CAN_BE_FETCHED} AND NOT {IS_PAGE}"
    return [id for (id,) in db.rows(sql, *range_under(origin))]


def held(db: Database) -> list[HeldSiteRow]:
    rows = db.rows(f"SELECT {_HELD_COLUMNS} FROM held_sites ORDER BY lost DESC, 1, 2")
    return [HeldSiteRow(*row)._replace(symptom=Symptom(row[4])) for row in rows]


def set_held(db: Database, sites: Iterable[HeldSiteRow]) -> None:
    db.run("DELETE FROM held_sites")
    db.with_values(
        f"INSERT INTO held_sites ({_HELD_COLUMNS}) {{values}}",
        [(*site[:4], site.symptom.value, *site[5:]) for site in sites],
    )


def template_edits(db: Database, origin: str) -> list[str]:
    stored = db.value("SELECT edits FROM template_edits WHERE origin = ?", origin)
    return list(json.loads(stored or "[]"))


def add_template_edits(db: Database, origin: str, hashes: Iterable[str]) -> None:
    newest = list(dict.fromkeys([*hashes, *template_edits(db, origin)]))[:MAX_TEMPLATE_EDITS]
    sql = """INSERT INTO template_edits VALUES (?, ?)
             ON CONFLICT (origin) DO UPDATE SET edits = excluded.edits"""
    db.run(sql, origin, json.dumps(newest))
