"""The frontier on disk: the URLs that have a due time."""

import json
import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from spinrag.model.job import (
    AT_ONCE,
    LASTING,
    NEXT_RUN,
    WEAK,
    DiscoveredLink,
    Job,
    JobKind,
    KnownResponse,
    Purpose,
    Via,
)
from spinrag.model.url import host_of
from spinrag.model.verdict import State
from spinrag.store.census import write as census_write
from spinrag.store.db.database import Database, Row

AFTER_NEW_URLS = AT_ONCE + 1
MAX_RETRY_SECONDS = 60  # no backoff before a retry is longer

CURRENT_PURPOSE = """coalesce((SELECT iif(check_only, 'check', 'recrawl') FROM recrawls
                      WHERE ended IS NULL), '')"""
"""Of what joins the queue now."""
LAST_ANSWER = """coalesce((SELECT visit FROM checks WHERE url = urls.id AND visit > urls.visit),
                          urls.visit)"""
"""The latest visit that said anything about a URL. Its text may come from an earlier one."""
HAS_FAILED = """(urls.state IN ('failed', 'gone')
                 OR EXISTS (SELECT 1 FROM pending WHERE pending.url = urls.id))"""
# Whether "not modified" would tell all. A header that said noindex may go without a change to
# the page, and format 1 did not keep the entries of sitemaps.
_IS_VALID = """(status BETWEEN 200 AND 299 OR status = 304)
               AND state NOT IN ('queued', 'gone', 'skipped')
               AND reason NOT IN ('noindex', 'noarchive', 'checked')
               AND (state != 'duplicate' OR urls.content IS NOT NULL)
               AND (reason NOT IN ('sitemap', 'feed')
                    OR EXISTS (SELECT 1 FROM sitemap_entries WHERE url = urls.id))"""
_ANSWER = f"""(SELECT '' || json_array(
                   at, iif({_IS_VALID}, etag, ''), iif({_IS_VALID}, last_modified, ''),
                   NOT (archived OR noarchive), urls.content IS NOT NULL, {HAS_FAILED})
               FROM visits AS answer WHERE answer.id = {LAST_ANSWER})"""
JOB = f"""urls.id, urls.url, kind, via, depth, seed, attempts, trail, barren, crashes,
          coalesce((SELECT url FROM urls AS referrer WHERE referrer.id = urls.parent), ''),
          memo, errand, iif(errand = '', NULL, {_ANSWER}), clues"""
# Without a request. What is indexed without one is known by its name alone.
REFUSED = "urls.visit IS NULL AND urls.state IN ('skipped', 'noted', 'indexed')"
_WEAK = repr(tuple(via.value for via in WEAK))
# A page that has text stays in search while it waits.
AGAIN = f"""state = iif(content IS NULL, 'queued', state),
               reason = iif(content IS NULL, '', reason),
               detail = '', attempts = 0, due = {AFTER_NEW_URLS}"""
_SIGHTING = """url, host, kind, seed, parent, via, depth, trail, state, reason, detail, barren,
               priority, note, memo, errand, due"""
REQUEUE = f"{AGAIN}, errand = {CURRENT_PURPOSE}"


@dataclass(frozen=True, slots=True)
class Refill:
    jobs: list[Job]
    next_due: float | None
    """When the host has more: now, if it has already; None, if nothing waits."""


def job_from(row: Row) -> Job:
    id, url, kind, via, depth, seed, attempts, trail, barren, crashes, referrer, memo = row[:12]
    errand, answer, clues = row[12:15]
    way = (JobKind(kind), Via(via), depth, seed, attempts, tuple(trail.split()), barren)
    last = KnownResponse(*json.loads(answer)) if answer else None
    return Job(id, url, *way, crashes, referrer, memo, Purpose(errand), last, clues)


def refill(
    db: Database,
    host: str,
    held: Collection[int],
    limit: int,
    now: float,
    only: JobKind | None = None,
    bar: float = math.inf,
) -> Refill:
    """The next due jobs of a host, apart from those that its owner holds. Retries come last.

    A new URL with a priority above `bar` has to wait. `now` is the wall-clock time. A retry that
    is due later than any backoff could make it was queued before the clock was set back, and
    counts as due now.
    """

    def due_of(row: Row) -> float:
        return now if row[-1] > now + MAX_RETRY_SECONDS else float(row[-1])

    rows = db.rows_at_once(
        f"{JOB}, priority, due",
        f"""(SELECT * FROM {_queued(only)} AND host = ? AND id NOT IN ?
             ORDER BY due, priority, id LIMIT ?) AS urls""",
        *(host, list(held), limit + 1),
    )
    ready = takewhile(lambda row: due_of(row) <= now if row[-1] else row[-2] <= bar, rows[:limit])
    jobs = list(map(job_from, ready))
    return Refill(jobs, due_of(rows[len(jobs)]) if len(rows) > len(jobs) else None)


def add(db: Database, sightings: Sequence[DiscoveredLink]) -> None:
    """Record new URLs. For a known one, a better way to it replaces the old way."""
    errand = db.value(f"SELECT {CURRENT_PURPOSE}") if sightings else ""
    values = [
        (
            *(s.url, host_of(s.url), s.kind.value, s.seed, s.parent, s.via.value, s.depth),
            *(" ".join(s.trail), s.verdict.state.value, s.verdict.reason.value, s.verdict.detail),
            *(s.barren, s.priority, s.note, s.memo, errand),
            AT_ONCE if s.verdict.state is State.QUEUED else None,
        )
        for s in sightings
    ]
    db.with_values(
        f"""WITH found ({_SIGHTING}) AS ({{values}})
            INSERT INTO urls (id, {_SIGHTING}) SELECT url_id(found.url), * FROM found WHERE TRUE
            ON CONFLICT (url) DO UPDATE
            SET (kind, seed, parent, via, depth, trail, state, reason, detail, barren, errand,
                 due, priority, note, memo) =
                (excluded.kind, excluded.seed, excluded.parent, excluded.via, excluded.depth,
                 excluded.trail, excluded.state, excluded.reason, excluded.detail,
                 excluded.barren, excluded.errand, excluded.due,
                 excluded.priority, excluded.note, excluded.memo)
            WHERE {REFUSED} AND urls.via != 'seed' AND urls.state != 'indexed'
              AND urls.reason NOT IN ('links-only', 'checked')
              AND (excluded.errand = '' OR urls.reason NOT IN ('trap', 'maze', 'idle-parameter'))
              AND excluded.via NOT IN {_WEAK}
              AND (urls.reason != 'off-topic' OR excluded.via IN ('seed', 'example', 'backlink'))
              AND (excluded.state = 'queued' OR urls.via IN {_WEAK} OR excluded.depth < urls.depth)
            """,
        values,
    )
    census_write.see(db, (s.url for s in sightings))
    admitted = [
        s for s in sightings if s.verdict.state is State.QUEUED and s.kind is not JobKind.REQUISITE
    ]
    db.with_values(  # a guess that turns out to be a link
        """WITH found (url, parent, via) AS ({values})
           UPDATE urls SET (parent, via, note) = (found.parent, found.via, ''),
                           state = iif(reason = 'no-listing', 'queued', state),
                           due = iif(reason = 'no-listing', 0, due),
                           reason = iif(reason = 'no-listing', '', reason)
           FROM found WHERE urls.url = found.url AND urls.via = 'ascent'
                        AND (reason = 'no-listing' OR visit IS NULL OR state = 'failed')""",
        [
            (s.url, s.parent, s.via.value)
            for s in admitted
            if s.via not in LASTING and (s.url[-1] == "/" or s.url.startswith("gopher:"))
        ],
    )
    admitted = [s for s in admitted if s.via not in LASTING]  # which are no nearer way
    db.with_values(
        """WITH found (url, depth, parent, via, seed) AS ({values})
           UPDATE urls SET (depth, parent, via, seed, shortened) =
                           (found.depth, found.parent, found.via, found.seed, TRUE)
           FROM found WHERE urls.url = found.url AND found.depth < urls.depth""",
        [(s.url, s.depth, s.parent, s.via.value, s.seed) for s in _shallowest(admitted)],
    )
    db.with_values(
        """WITH found (url, barren) AS ({values})
           UPDATE urls SET barren = found.barren
           FROM found WHERE urls.url = found.url AND found.barren < urls.barren""",
        [(s.url, s.barren) for s in admitted],
    )
    db.with_values(
        f"""WITH found (url, trail) AS ({{values}})
            UPDATE urls SET {REQUEUE}, trail = found.trail
            FROM found WHERE urls.url = found.url AND 'redirect' IN (
                state, (SELECT state FROM pending WHERE pending.url = urls.id))""",
        [(s.url, " ".join(s.trail)) for s in admitted if s.again],
    )


def _shallowest(sightings: list[DiscoveredLink]) -> Iterable[DiscoveredLink]:
    return {s.url: s for s in sorted(sightings, key=lambda s: -s.depth)}.values()


def update_host_flags(db: Database, hosts: Collection[str]) -> None:
    """Note whether these hosts have work. It must follow every change to their queues."""
    names = [(host,) for host in hosts]
    db.with_values("INSERT INTO hosts (name) {values} ON CONFLICT DO NOTHING", names)
    db.with_values(f"{REVIEW} WHERE name IN ({{values}})", names)


REVIEW = f"""UPDATE hosts SET waiting = parked_reason = '' AND EXISTS
              (SELECT 1 FROM urls WHERE host = hosts.name AND due < {NEXT_RUN})"""


def size(db: Database) -> int:
    return int(db.value(f"SELECT count(*) FROM urls WHERE due < {NEXT_RUN}"))


def with_work(only: JobKind | None) -> str:
    """A condition on hosts."""
    if only is None:
        return "waiting"
    return f"waiting AND EXISTS (SELECT 1 FROM {_queued(only)} AND host = hosts.name)"


def _queued(only: JobKind | None) -> str:
    if only is None:
        return f"urls WHERE due < {NEXT_RUN}"
    index = "INDEXED BY urls_requisites" if only is JobKind.REQUISITE else ""
    return f"urls {index} WHERE due < {NEXT_RUN} AND kind = '{only}'"


def has_work(db: Database, only: JobKind | None = None) -> bool:
    """Whether any worker has, or could have, something to do."""
    return bool(db.value(f"SELECT 1 FROM hosts WHERE {with_work(only)} LIMIT 1"))
