"""The pages of a site as a whole, and what is remembered about it from one recrawl to the next."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spinrag.policy.recrawl.site_failures import Symptom
from spinrag.store.db.database import Database
from spinrag.store.recrawl.runs import CAN_BE_ASKED

PAGE_ROWS = 5_000
MAX_TEMPLATE_EDITS = 200  # of one origin

IS_PAGE = """(urls.kind = 'page' AND (urls.findable OR urls.content IS NOT NULL
                                      OR urls.reason IN ('links-only', 'copied')))"""


class SitePage(NamedTuple):
    id: int
    seed: int
    depth: int
    has_text: bool
    is_asked: bool
    """Whether this recrawl has dealt with it."""
    can_be_asked: bool
    is_queued: bool


class HeldSiteRow(NamedTuple):
    origin: str
    seed: int
    recrawl: int
    since: float
    symptom: Symptom
    example: str
    detail: str
    lost: int
    pages: int


def pages_of(db: Database, origin: str, recrawl: int) -> Iterator[SitePage]:
    rows = db.walk(
        f"""SELECT url, id, seed, depth, content IS NOT NULL, recrawl = ?2, {CAN_BE_ASKED},
                   due IS NOT NULL
            FROM urls WHERE url > ?1 AND url < ?3 AND {IS_PAGE} ORDER BY url""",
        *(recrawl, origin + "0"),  # the characters before and after the slash
        size=PAGE_ROWS,
        after=origin + ".\x7f",
    )
    return (SitePage(*row[1:]) for row in rows)


def revisitable(db: Database, urls: Iterable[str]) -> list[int]:
    """Return the ids of those of `urls` that a recrawl may ask for."""
    sql = f"SELECT id FROM urls WHERE url IN ({{values}}) AND {CAN_BE_ASKED}"
    return [id for (id,) in db.with_values(sql, [(url,) for url in set(urls)])]


def left_out(db: Database, origin: str) -> list[int]:
    """Return the ids of the URLs of an origin that were requested and gave no page to search."""
    sql = f"""SELECT id FROM urls WHERE url > ? AND url < ? AND {CAN_BE_ASKED} AND NOT {IS_PAGE}"""
    return [id for (id,) in db.rows(sql, origin + ".\x7f", origin + "0")]


def held(db: Database) -> list[HeldSiteRow]:
    rows = db.rows(
        f"SELECT {', '.join(HeldSiteRow._fields)} FROM held_sites ORDER BY lost DESC, 1, 2"
    )
    return [HeldSiteRow(*row)._replace(symptom=Symptom(row[4])) for row in rows]


def set_held(db: Database, sites: Iterable[HeldSiteRow]) -> None:
    """Replace the list of held sites."""
    db.run("DELETE FROM held_sites")
    db.with_values(
        f"INSERT INTO held_sites ({', '.join(HeldSiteRow._fields)}) {{values}}",
        [(*site[:4], site.symptom.value, *site[5:]) for site in sites],
    )


def template_edits(db: Database, origin: str) -> list[str]:
    return list(
        json.loads(db.value("SELECT edits FROM template_edits WHERE origin = ?", origin) or "[]")
    )


def add_template_edits(db: Database, origin: str, hashes: Iterable[str]) -> None:
    newest = list(dict.fromkeys([*hashes, *template_edits(db, origin)]))[:MAX_TEMPLATE_EDITS]
    db.run(
        """INSERT INTO template_edits VALUES (?, ?)
           ON CONFLICT (origin) DO UPDATE SET edits = excluded.edits""",
        *(origin, json.dumps(newest)),
    )
