"""The frontier on disk: the URLs that have a due time."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from spinrag.model.document import Link
from spinrag.model.job import AT_ONCE, NEXT_RUN, WEAK, Job, Kind, Sighting, Via
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.store.database import Database, Row
from spinrag.store.packing import unpack_links

PAGE_ROWS = 5_000

MAX_CRASHES = 4  # fewer would set aside a page that random kills happened to hit
AFTER_NEW_URLS = AT_ONCE + 1

_JOB = """urls.id, urls.url, kind, via, depth, seed, attempts, trail, barren, crashes,
          coalesce((SELECT url FROM urls AS referrer WHERE referrer.id = urls.parent), '')"""
_REFUSED = "urls.visit IS NULL AND urls.state IN ('skipped', 'noted')"  # without a request
_WEAK = repr(tuple(via.value for via in WEAK))
# A page that has text stays in search while it waits.
_REQUEUE = f"""state = iif(content IS NULL, 'queued', state),
               reason = iif(content IS NULL, '', reason),
               detail = '', attempts = 0, due = {AFTER_NEW_URLS}"""


@dataclass(frozen=True, slots=True)
class Refill:
    jobs: list[Job]
    next_due: float | None
    """When the host has more: now, if it has already; None, if nothing waits."""


def _job(row: Row) -> Job:
    id, url, kind, via, depth, seed, attempts, trail, *rest = row[:11]
    return Job(id, url, Kind(kind), Via(via), depth, seed, attempts, tuple(trail.split()), *rest)


def refill(db: Database, host: str, held: Collection[int], limit: int, now: float) -> Refill:
    """The next due jobs of a host, apart from those that its owner holds. Retries come last."""
    rows = json.loads(
        db.value(  # as one value, since each row would wait for the interpreter lock
            f"""SELECT json_group_array(json_array({_JOB}, due))
                FROM (SELECT * FROM urls
                      WHERE host = ? AND due < ? AND id NOT IN (SELECT value FROM json_each(?))
                      ORDER BY due, priority, id LIMIT ?) AS urls""",
            host,
            NEXT_RUN,
            json.dumps(list(held)),
            limit + 1,
        )
    )
    jobs = [_job(row) for row in rows[:limit] if row[-1] <= now]
    return Refill(jobs, rows[len(jobs)][-1] if len(rows) > len(jobs) else None)


def add(db: Database, sightings: Sequence[Sighting]) -> None:
    """Record new URLs. For a known one, a better way to it replaces the old way."""
    values = [
        (
            *(s.url, host_of(s.url), s.kind.value, s.seed, s.parent, s.via.value, s.depth),
            *(" ".join(s.trail), s.verdict.state.value, s.verdict.reason.value, s.verdict.detail),
            *(s.barren, s.priority, AT_ONCE if s.verdict.state is State.QUEUED else None),
        )
        for s in sightings
    ]
    db.with_values(
        f"""INSERT INTO urls (url, host, kind, seed, parent, via, depth, trail,
                              state, reason, detail, barren, priority, due) {{values}}
            ON CONFLICT (url) DO UPDATE
            SET (kind, seed, parent, via, depth, trail, state, reason, detail, barren, due) =
                (excluded.kind, excluded.seed, excluded.parent, excluded.via, excluded.depth,
                 excluded.trail, excluded.state, excluded.reason, excluded.detail,
                 excluded.barren, excluded.due)
            WHERE {_REFUSED} AND urls.via != 'seed' AND excluded.via NOT IN {_WEAK}
              AND (excluded.state = 'queued' OR urls.via IN {_WEAK} OR excluded.depth < urls.depth)
            """,
        values,
    )
    admitted = [s for s in sightings if s.verdict.state is State.QUEUED]
    db.with_values(
        """WITH found (url, depth, parent, via, seed) AS ({values})
           UPDATE urls SET (depth, parent, via, seed, shortened) =
                           (found.depth, found.parent, found.via, found.seed, 1)
           FROM found WHERE urls.url = found.url AND found.depth < urls.depth""",
        [(s.url, s.depth, s.parent, s.via.value, s.seed) for s in _deepest_first(admitted)],
    )
    db.with_values(
        """WITH found (url, barren) AS ({values})
           UPDATE urls SET barren = found.barren
           FROM found WHERE urls.url = found.url AND found.barren < urls.barren""",
        [(s.url, s.barren) for s in admitted],
    )
    db.with_values(
        f"""WITH found (url, trail) AS ({{values}})
            UPDATE urls SET {_REQUEUE}, trail = found.trail
            FROM found WHERE urls.url = found.url AND state = 'redirect'""",
        [(s.url, " ".join(s.trail)) for s in admitted if s.again],
    )


def _deepest_first(sightings: list[Sighting]) -> Iterable[Sighting]:
    return {s.url: s for s in sorted(sightings, key=lambda s: -s.depth)}.values()


def review(db: Database, hosts: Collection[str]) -> None:
    """Note whether these hosts have work. It must follow every change to their queues."""
    names = [(host,) for host in hosts]
    db.with_values("INSERT INTO hosts (name) {values} ON CONFLICT DO NOTHING", names)
    db.with_values(f"{_REVIEW} WHERE name IN ({{values}})", names)


_REVIEW = f"""UPDATE hosts SET waiting = parked_reason = '' AND EXISTS
              (SELECT 1 FROM urls WHERE host = hosts.name AND due < {NEXT_RUN})"""


def has_work(db: Database) -> bool:
    """Whether any worker has, or could have, something to do."""
    return bool(db.value("SELECT 1 FROM hosts WHERE waiting = 1 LIMIT 1"))


def begin_run(db: Database) -> None:
    """Make due what earlier runs left for this one."""
    db.run(
        f"UPDATE urls SET {_REQUEUE} WHERE host IN (SELECT name FROM hosts) AND due = ?", NEXT_RUN
    )
    db.run("UPDATE hosts SET parked_reason = '', parked_detail = '' WHERE parked_reason != ''")
    db.run(_REVIEW)


def reopen(db: Database, reasons: Iterable[Reason], host: str | None = None) -> None:
    """Queue again the URLs that ended for one of these reasons."""
    for reason in reasons:
        hosts = db.rows(
            """SELECT DISTINCT host FROM tallies
               WHERE reason = ? AND count > 0 AND host = coalesce(?, host)""",
            reason.value,
            host,
        )
        if hosts:  # spares a scan of every URL
            db.run(
                f"UPDATE urls SET {_REQUEUE} WHERE reason = ? AND host = coalesce(?, host)",
                reason.value,
                host,
            )
            review(db, [name for (name,) in hosts])


def retry(db: Database, urls: Iterable[str], redirects_too: bool = False) -> None:
    """Queue again those of `urls` that gave no page, and forget the robots.txt of their hosts."""
    states = "'failed', 'skipped', 'noted'" + ", 'redirect'" * redirects_too
    hosts = db.with_values(
        f"""UPDATE urls SET {_REQUEUE}, crashes = 0, barren = 0
            WHERE url IN ({{values}}) AND state IN ({states}) RETURNING host""",
        [(url,) for url in urls],
    )
    db.with_values("UPDATE robots SET fetched_at = 0 WHERE host IN ({values})", hosts)
    review(db, {name for (name,) in hosts})


def reread_referrers(db: Database, reason: Reason) -> None:
    """Queue again the pages whose links were refused for this reason."""
    parents = "SELECT parent FROM urls WHERE reason = ?"
    db.run(f"UPDATE urls SET {_REQUEUE} WHERE id IN ({parents})", reason.value)


def blame(db: Database, ids: Iterable[int], now: float) -> None:
    """These jobs were under way when a worker died. They go last, and in the end not at all."""
    rows = [(id,) for id in ids]
    db.with_values(
        f"""UPDATE urls SET crashes = crashes + 1, due = {now}
            WHERE id IN ({{values}}) AND due < {NEXT_RUN}""",
        rows,
    )
    db.with_values(
        f"""UPDATE urls
            SET state = 'failed', reason = 'crash', detail = crashes || ' times', due = NULL
            WHERE id IN ({{values}}) AND crashes >= {MAX_CRASHES} AND state = 'queued' """,
        rows,
    )


def refusals(db: Database) -> Iterator[list[tuple[Job, Verdict]]]:
    """The URLs that were refused without a request, some thousands at a time."""
    last = 0
    while rows := db.rows(
        f"""SELECT {_JOB}, state, reason, detail FROM urls
            WHERE id > ? AND {_REFUSED} ORDER BY id LIMIT ?""",
        last,
        PAGE_ROWS,
    ):
        last = rows[-1][0]
        yield [(_job(row), Verdict(State(row[-3]), Reason(row[-2]), row[-1])) for row in rows]


def overrule(db: Database, rulings: Sequence[tuple[Job, Verdict]]) -> None:
    """Replace refusals by new verdicts, each under the seed of its job."""
    db.with_values(
        f"""WITH ruling (id, seed, state, reason, detail) AS ({{values}})
            UPDATE urls SET (seed, state, reason, detail) =
                            (ruling.seed, ruling.state, ruling.reason, ruling.detail),
                            due = CASE ruling.state WHEN 'queued' THEN {AT_ONCE} END
            FROM ruling WHERE urls.id = ruling.id AND {_REFUSED}""",
        [(job.id, job.seed, v.state.value, v.reason.value, v.detail) for job, v in rulings],
    )
    review(db, {host_of(job.url) for job, v in rulings if v.state is State.QUEUED})


def take_shortened(db: Database, within: int) -> list[tuple[Job, tuple[Link, ...]]]:
    """Some pages that lie nearer to a seed than was known when they were read, with their links."""
    rows = db.rows(
        f"""SELECT {_JOB}, links FROM urls LEFT JOIN visits ON visits.id = urls.visit
            WHERE shortened = 1 AND depth <= ? LIMIT 200""",
        within,
    )
    db.with_values("UPDATE urls SET shortened = 0 WHERE id IN ({values})", [r[:1] for r in rows])
    return [(_job(row), unpack_links(row[-1])) for row in rows]
