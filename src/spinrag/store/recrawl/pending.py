"""Stores the responses that are pending until their site has been reviewed.

The rules are in `policy/recrawl/site_failures.py`.
Invariant: a pending response is the latest visit of its URL, and nothing else of it is in use. Its
visit names no content, its capture is marked as held, and its finding is waiting.
"""

import json
import time
from collections.abc import Sequence
from typing import NamedTuple

from spinrag.model.job import Via
from spinrag.model.url import origin_of
from spinrag.model.verdict import Reason, State
from spinrag.policy.recrawl.placeholder_pages import TextSketch
from spinrag.policy.recrawl.site_failures import PendingAnswer, Symptom
from spinrag.store.compression import decompress_links
from spinrag.store.db.database import Database
from spinrag.store.db.fragments import literal_list
from spinrag.store.frontier import states
from spinrag.store.read.redirects import MAX_HOPS
from spinrag.store.recrawl.sites import IS_PAGE
from spinrag.store.write.batch import UrlUpdate, update_urls
from spinrag.warc.surt import surt

_UPDATE = (
    "kind, state, reason, detail, subject, flag, content, rank, copy_key, canonical, relevance"
)
_FAULTS = literal_list(symptom for symptom in Symptom if symptom.is_fault)


class NewPending(NamedTuple):
    """A response that is to become pending. `update` is applied if it is accepted."""

    url: str
    symptom: Symptom
    update: UrlUpdate
    fingerprint: str = ""
    sketch: TextSketch | None = None


class Destination(NamedTuple):
    """This is where a redirect ends if all pending responses are accepted."""

    url: str
    state: State
    content: bytes | None
    is_new: bool
    """This is true if the latest recrawl found a page at a URL that had none."""


def add(db: Database, recrawl: int, responses: Sequence[NewPending]) -> None:
    """Record responses. A later one for a URL continues the count and the time of the earlier.

    A server failure and a response about the page itself do not confirm each other.
    """
    continues = f"(pending.symptom IN {_FAULTS}) = (excluded.symptom IN {_FAULTS})"
    new = ", ".join(f"excluded.{column}" for column in _UPDATE.split(", "))
    db.with_values(
        f"""WITH response AS ({{values:url, kind, state, reason, detail, subject, flag,
                content BLOB, rank INTEGER, copy_key BLOB, canonical, relevance REAL,
                origin, symptom, fingerprint, sketch}})
            INSERT INTO pending (recrawl, recrawls, since, url, {_UPDATE}, origin, symptom,
                                 fingerprint, sketch)
            SELECT {recrawl}, 1, {time.time()}, * FROM response WHERE TRUE
            ON CONFLICT (url) DO UPDATE
            SET ({_UPDATE}, symptom, fingerprint, sketch, recrawl) =
                ({new}, excluded.symptom, excluded.fingerprint, excluded.sketch, excluded.recrawl),
                recrawls = iif({continues},
                               pending.recrawls + iif(pending.recrawl = {recrawl}, 0, 1), 1),
                since = iif({continues} AND pending.since < excluded.since,
                            pending.since, excluded.since)""",
        [
            (*r.update[:12], origin_of(r.url), r.symptom.value, r.fingerprint, json.dumps(r.sketch))
            for r in responses
        ],
        key_columns=1,
    )


def drop(db: Database, ids: Sequence[int]) -> None:
    db.with_values("DELETE FROM pending WHERE url IN ({values})", [(id,) for id in ids])


def mark_captures(db: Database, urls: Sequence[str], is_held: bool) -> None:
    """Say whether the latest capture of each URL is held back from mirrors and cached copies."""
    db.with_values(
        f"""WITH wanted (url, key) AS ({{values}})
            UPDATE captures SET is_held = {is_held} WHERE id IN (
                SELECT (SELECT max(id) FROM captures AS own
                        WHERE own.key = wanted.key AND own.url = wanted.url) FROM wanted)""",
        [(url, surt(url)) for url in urls],
    )


def accept(db: Database, ids: Sequence[int], check_only: bool) -> None:
    """Let pending responses replace what is stored. With `check_only`, only report them."""
    rows = [(id,) for id in ids]
    db.with_values(
        """UPDATE findings SET status = 'accepted'
           WHERE url IN (SELECT url FROM urls WHERE id IN ({values}))
             AND {sqlite:+}status = 'waiting'""",
        rows,
    )
    if check_only:
        return
    updates = db.with_values(f"SELECT url, {_UPDATE} FROM pending WHERE url IN ({{values}})", rows)
    update_urls(db, [UrlUpdate(*update) for update in updates])
    db.with_values(
        """UPDATE visits SET content = urls.content FROM urls
           WHERE urls.id IN ({values}) AND visits.id = urls.visit AND urls.content IS NOT NULL""",
        rows,
    )
    archived_urls = db.with_values(
        """SELECT urls.url FROM urls {sqlite:CROSS} JOIN visits ON visits.id = urls.visit
           WHERE urls.id IN ({values}) AND archived""",
        rows,
    )
    mark_captures(db, [url for (url,) in archived_urls], is_held=False)


def origins(db: Database) -> list[str]:
    """Return the origins that have pending responses or are held."""
    sql = "SELECT origin FROM pending UNION SELECT origin FROM held_sites ORDER BY 1"
    return [origin for (origin,) in db.rows(sql)]


def of_origin(db: Database, origin: str, recrawl: int) -> list[PendingAnswer]:
    sql = f"""SELECT symptom, sketch, urls.id, urls.url, seed, parent, depth, {IS_PAGE},
                     urls.visit IS NULL, pending.recrawl = ?, recrawls, since, fingerprint,
                     urls.content, pending.detail, pending.subject
              FROM pending JOIN urls ON urls.id = pending.url WHERE origin = ? ORDER BY urls.id"""
    return [
        PendingAnswer(Symptom(symptom), _sketch(sketch), *rest)
        for symptom, sketch, *rest in db.rows(sql, recrawl, origin)
    ]


def _sketch(stored: str) -> TextSketch | None:
    return TextSketch(*fields) if (fields := json.loads(stored)) else None


def of_running_recrawl(db: Database) -> set[int]:
    sql = "SELECT url FROM pending WHERE recrawl = (SELECT id FROM recrawls WHERE ended IS NULL)"
    return {id for (id,) in db.rows(sql)}


def leads_elsewhere(db: Database, id: int) -> bool:
    """Return whether the pending response of a URL is a redirect, or has a meta refresh."""
    links = db.value("SELECT links FROM visits WHERE url = ? ORDER BY id DESC LIMIT 1", id)
    return any(link.via in (Via.REDIRECT, Via.REFRESH) for link in decompress_links(links))


def has_url(db: Database, url: str) -> bool:
    sql = """SELECT 1 FROM urls {sqlite:CROSS} JOIN pending ON pending.url = urls.id
             WHERE urls.url = ?"""
    return bool(db.rows(sql, url))


def withdraw_new_pages(db: Database, ids: Sequence[int]) -> None:
    """Skip the new pages that only a held response links to, until another page does."""
    withdrawn = db.with_values(
        f"""UPDATE urls SET {states.skip(Reason.UNLINKED, detail="detail")}, purpose = ''
            WHERE id IN ({{values}}) AND visit IS NULL AND (state = 'queued' OR reason = 'checked')
            RETURNING id""",
        [(id,) for id in ids],
    )
    drop(db, [id for (id,) in withdrawn])


def destination(db: Database, url: str) -> Destination | None:
    """Return where `url` leads. Return None if it was never seen."""
    found = None
    for _ in range(MAX_HOPS):
        rows = db.rows(
            """SELECT coalesce(pending.state, iif(urls.reason = 'unlinked', 'gone', urls.state)),
                      coalesce(pending.subject, urls.subject),
                      iif(pending.url IS NULL, urls.content, pending.content),
                      EXISTS (SELECT 1 FROM findings
                              WHERE findings.url = urls.url AND findings.kind = 'added'
                                AND findings.recrawl = (SELECT max(id) FROM recrawls))
               FROM urls LEFT JOIN pending ON pending.url = urls.id WHERE urls.url = ?""",
            url,
        )
        if not rows:
            break
        [(state, target, content, is_new)] = rows
        found, url = Destination(url, State(state), content, is_new), target
        if found.state is not State.REDIRECT:
            break
    return found


def count_held(db: Database, recrawl: int) -> int:
    """Count the pages that are kept despite a response, not counting server failures."""
    sql = f"""SELECT count(*) FROM pending JOIN urls ON urls.id = pending.url
              WHERE {IS_PAGE} AND symptom NOT IN {_FAULTS} AND NOT EXISTS (
                  SELECT 1 FROM findings
                  WHERE findings.url = urls.url AND findings.recrawl = ? AND status != 'waiting')"""
    return int(db.value(sql, recrawl))
