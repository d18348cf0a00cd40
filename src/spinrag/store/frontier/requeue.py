"""Putting URLs back in the queue, when time, an option or new knowledge may change their fate."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from spinrag.model.document import Link
from spinrag.model.job import AT_ONCE, NEXT_RUN, Job
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.store.compression import unpack_links
from spinrag.store.db.database import Database
from spinrag.store.frontier.queue import (
    AGAIN,
    CURRENT_PURPOSE,
    JOB,
    REFUSED,
    REQUEUE,
    REVIEW,
    job_from,
    update_host_flags,
)

PAGE_ROWS = 5_000
MAX_CRASHES = 4  # fewer would set aside a page that random kills happened to hit


def resume_deferred(db: Database) -> None:
    """Make due what earlier runs left for this one."""
    db.run(
        f"""UPDATE urls SET {AGAIN}, errand = iif(errand = 'index', errand, '')
            WHERE host IN (SELECT name FROM hosts) AND due = ?""",
        NEXT_RUN,
    )


def defer(db: Database) -> None:
    """Leave what is queued to the next crawl, or to whoever queues it again."""
    db.run(
        f"""UPDATE urls SET due = {NEXT_RUN}
            WHERE due < {NEXT_RUN} AND errand NOT IN ('recrawl', 'check')"""
    )


def index_noted(db: Database, is_chosen: Callable[[str], bool]) -> None:
    """Queue the chosen of what --links-only noted, or an earlier `index` did not get to."""
    sql = """SELECT id, url FROM urls WHERE id > ? AND (reason = 'links-only' OR errand = 'index')
             ORDER BY id"""
    for rows in db.paged(sql, size=PAGE_ROWS):
        db.with_values(
            f"UPDATE urls SET {AGAIN}, errand = 'index' WHERE id IN ({{values}})",
            [(id,) for id, url in rows if is_chosen(url)],
        )


def begin_run(db: Database) -> None:
    """After all that changes the queue at the start of a run."""
    db.run("UPDATE hosts SET parked_reason = '', parked_detail = '' WHERE parked_reason != ''")
    db.run("UPDATE hosts SET slowdown = '' WHERE slowdown != ''")
    db.run(REVIEW)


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
                f"UPDATE urls SET {REQUEUE} WHERE reason = ? AND host = coalesce(?, host)",
                reason.value,
                host,
            )
            update_host_flags(db, [name for (name,) in hosts])


def retry(db: Database, urls: Iterable[str], also: Iterable[State] = ()) -> None:
    """Queue again those of `urls` that gave no page, and forget the robots.txt of their hosts."""
    states = ", ".join(f"'{state}'" for state in (State.FAILED, State.SKIPPED, State.NOTED, *also))
    hosts = db.with_values(
        f"""UPDATE urls SET {REQUEUE}, crashes = 0, barren = 0
            WHERE url IN ({{values}}) AND state IN ({states}) AND reason != 'links-only'
            RETURNING host""",
        [(url,) for url in urls],
    )
    db.with_values("UPDATE robots SET fetched_at = 0 WHERE host IN ({values})", hosts)
    update_host_flags(db, {name for (name,) in hosts})


def read_again(db: Database, urls: Sequence[str]) -> None:
    """Queue those of `urls` that gave a page or a redirect."""
    hosts = db.with_values(
        f"""UPDATE urls SET {REQUEUE} WHERE url IN ({{values}}) AND visit IS NOT NULL
                AND state NOT IN ('failed', 'gone') RETURNING host""",
        [(url,) for url in urls],
    )
    update_host_flags(db, {name for (name,) in hosts})


def reread_referrers(db: Database, reason: Reason) -> None:
    """Queue again the pages whose links were refused for this reason."""
    parents = "SELECT parent FROM urls WHERE reason = ?"
    db.run(f"UPDATE urls SET {REQUEUE} WHERE id IN ({parents}) AND visit NOTNULL", reason.value)


def reread_entrances(db: Database) -> None:
    """Queue again the seeds and the pages that they link to, where a site has its search forms."""
    db.run(
        f"""UPDATE urls SET {AGAIN}, errand = 'index'
            WHERE depth <= 1 AND kind = 'page' AND content IS NOT NULL AND url GLOB 'http*'"""
    )


def relist(db: Database, ids: Sequence[int]) -> None:
    """Queue again the listings that named these URLs."""
    hosts = db.with_values(
        f"""UPDATE urls SET {REQUEUE}
            WHERE id IN (SELECT parent FROM urls WHERE id IN ({{values}})) RETURNING host""",
        [(id,) for id in ids],
    )
    update_host_flags(db, {name for (name,) in hosts})


def record_crashes(db: Database, ids: Iterable[int], now: float) -> int:
    """These jobs were under way when a worker died. They go last, and in the end not at all.

    Counts those that are now set aside. A page that has text from an earlier visit keeps it.
    """
    rows = [(id,) for id in ids]
    db.with_values(
        f"""UPDATE urls SET crashes = crashes + 1, due = {now}
            WHERE id IN ({{values}}) AND due < {NEXT_RUN}""",
        rows,
    )
    is_killer = f"id IN ({{values}}) AND crashes >= {MAX_CRASHES} AND due < {NEXT_RUN}"
    db.with_values(
        f"""UPDATE urls SET state = 'failed', reason = 'crash', detail = crashes || ' times'
            WHERE {is_killer} AND state = 'queued' """,
        rows,
    )
    hosts = db.with_values(
        f"UPDATE urls SET due = NULL, errand = '' WHERE {is_killer} RETURNING host", rows
    )
    update_host_flags(db, {name for (name,) in hosts})
    return len(hosts)


def refusals(db: Database) -> Iterator[list[tuple[Job, Verdict, bool]]]:
    """The URLs that were refused without a request, and whether a listing named each."""
    sql = f"""SELECT {JOB}, state, reason, detail, name IS NOT NULL FROM urls
              WHERE id > ? AND {REFUSED} ORDER BY id"""
    for rows in db.paged(sql, size=PAGE_ROWS):
        yield [(job_from(r), Verdict(State(r[-4]), Reason(r[-3]), r[-2]), r[-1]) for r in rows]


def update_verdicts(db: Database, rulings: Sequence[tuple[Job, Verdict]]) -> None:
    """Replace refusals by new verdicts, each under the seed of its job."""
    db.with_values(
        f"""WITH ruling (id, seed, state, reason, detail) AS ({{values}})
            UPDATE urls SET (seed, state, reason, detail) =
                            (ruling.seed, ruling.state, ruling.reason, ruling.detail),
                            due = CASE ruling.state WHEN 'queued' THEN {AT_ONCE} END,
                            errand = {CURRENT_PURPOSE}
            FROM ruling WHERE urls.id = ruling.id AND {REFUSED}""",
        [(job.id, job.seed, v.state.value, v.reason.value, v.detail) for job, v in rulings],
    )
    update_host_flags(db, {host_of(job.url) for job, v in rulings if v.state is State.QUEUED})


def take_shortened(db: Database, within: int) -> list[tuple[Job, tuple[Link, ...]]]:
    """Some pages that lie nearer to a seed than was known when they were read, with their links."""
    rows = db.rows(
        f"""SELECT {JOB}, links FROM urls LEFT JOIN visits ON visits.id = urls.visit
            WHERE shortened AND depth <= ? LIMIT 200""",
        within,
    )
    db.with_values(
        "UPDATE urls SET shortened = FALSE WHERE id IN ({values})", [r[:1] for r in rows]
    )
    return [(job_from(row), unpack_links(row[-1])) for row in rows]
