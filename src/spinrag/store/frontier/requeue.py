"""Putting URLs back in the queue when time, an option or new facts may change their verdict."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from spinrag.model.document import Link
from spinrag.model.job import EXEMPT, NEXT_RUN, Job
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.store.compression import decompress_links
from spinrag.store.db.database import Database, Row
from spinrag.store.db.fragments import literal_list
from spinrag.store.frontier import queue, states

PAGE_ROWS = 5_000
MAX_CRASHES = 4  # fewer would set aside a page that random kills happened to hit

_QUEUE_AGAIN = f"UPDATE urls SET {states.queue_again()}"
_QUEUE_TO_INDEX = "UPDATE urls SET " + states.queue_again("'index'")


def resume_deferred(db: Database) -> None:
    """Make the URLs due that earlier runs left for this one."""
    again = states.queue_again("iif(purpose = 'index', purpose, '')")
    db.run(f"UPDATE urls SET {again} WHERE host IN (SELECT name FROM hosts) AND due = ?", NEXT_RUN)


def defer(db: Database) -> None:
    """Leave what is queued to the next crawl, or to whoever queues it again."""
    db.run(
        f"""UPDATE urls SET {states.DEFER}
            WHERE due < {NEXT_RUN} AND purpose NOT IN ('recrawl', 'check')"""
    )


def queue_to_index(db: Database, ids: Iterable[int]) -> None:
    """Queue URLs to be fetched in full and indexed, whatever is stored of them."""
    db.with_values(f"{_QUEUE_TO_INDEX} WHERE id IN ({{values}})", [(id,) for id in ids])


def index_noted(db: Database, is_chosen: Callable[[str], bool]) -> None:
    """Queue the chosen URLs that --links-only noted, or that an earlier `index` did not reach."""
    sql = """SELECT id, url FROM urls WHERE id > ? AND (reason = 'links-only' OR purpose = 'index')
             ORDER BY id"""
    for rows in db.paged(sql, size=PAGE_ROWS):
        queue_to_index(db, (id for id, url in rows if is_chosen(url)))


def begin_run(db: Database) -> None:
    """Resume all suspended hosts. Call it after the other changes to the queue that start a run."""
    db.run(
        "UPDATE hosts SET suspended_reason = '', suspended_detail = '' WHERE suspended_reason != ''"
    )
    db.run("UPDATE hosts SET slowdown = '' WHERE slowdown != ''")
    queue.update_all_host_flags(db)


def requeue_by_reason(db: Database, reasons: Iterable[Reason], host: str | None = None) -> None:
    """Queue again the URLs that ended for one of these reasons."""
    chosen = "reason = ? AND host = coalesce(?, host)"
    for reason in reasons:
        sql = f"SELECT DISTINCT host FROM tallies WHERE {chosen} AND count > 0"
        if hosts := db.rows(sql, reason.value, host):  # this spares a scan of every URL
            db.run(f"{_QUEUE_AGAIN} WHERE {chosen}", reason.value, host)
            queue.update_host_flags(db, [name for (name,) in hosts])


def _update(db: Database, sql: str, keys: Iterable[object]) -> list[Row]:
    """Run an UPDATE with `keys` as its `{values}`, and return the host of each changed URL."""
    hosts = db.with_values(f"{sql} RETURNING host", [(key,) for key in keys])
    queue.update_host_flags(db, {name for (name,) in hosts})
    return hosts


def restore_pattern(db: Database, pattern: str) -> None:
    """Queue again the URLs that were skipped for the low yield of a pattern."""
    _update(db, f"{_QUEUE_AGAIN} WHERE reason = 'low-yield' AND subject IN ({{values}})", [pattern])


def restore_listed(db: Database) -> bool:
    """Queue again what was skipped just as a sitemap listed it. Return whether there was any."""
    sql = f"{_QUEUE_AGAIN} WHERE reason = 'low-yield' AND label IN ({{values}})"
    with db.transaction():
        return bool(_update(db, sql, [EXEMPT]))


def retry(db: Database, urls: Iterable[str], also: Iterable[State] = ()) -> None:
    """Queue again those of `urls` that gave no page, and expire the robots.txt of their hosts."""
    without_page = literal_list((State.FAILED, State.SKIPPED, State.NOTED, *also))
    sql = f"""{_QUEUE_AGAIN}, crashes = 0, unproductive = 0
              WHERE url IN ({{values}}) AND state IN {without_page} AND reason != 'links-only'"""
    hosts = _update(db, sql, urls)
    db.with_values("UPDATE robots SET fetched_at = 0 WHERE host IN ({values})", hosts)


def requeue_fetched(db: Database, urls: Sequence[str]) -> None:
    """Queue those of `urls` that gave a page or a redirect."""
    answered = "visit IS NOT NULL AND state NOT IN ('failed', 'gone')"
    _update(db, f"{_QUEUE_AGAIN} WHERE url IN ({{values}}) AND {answered}", urls)


def requeue_referrers(db: Database, reason: Reason) -> None:
    """Queue again the pages whose links were refused for this reason."""
    parents = "SELECT parent FROM urls WHERE reason = ?"
    db.run(f"{_QUEUE_AGAIN} WHERE id IN ({parents}) AND visit NOTNULL", reason.value)


def requeue_entry_pages(db: Database) -> None:
    """Queue again the seeds and the pages that they link to, where a site has its search forms."""
    is_web_page = "kind = 'page' AND content IS NOT NULL AND url {glob:http*}"
    db.run(f"{_QUEUE_TO_INDEX} WHERE depth <= 1 AND {is_web_page}")


def requeue_listings(db: Database, ids: Sequence[int]) -> None:
    """Queue again the directory listings that named these URLs."""
    parents = "SELECT parent FROM urls WHERE id IN ({values})"
    _update(db, f"{_QUEUE_AGAIN} WHERE id IN ({parents})", ids)


def record_crashes(db: Database, ids: Iterable[int], now: float) -> int:
    """Count a crash against the jobs that were in flight when a worker died, and queue them last.

    A job is given up after MAX_CRASHES, but keeps any text from an earlier visit. Return how many
    were given up now.
    """
    ids = list(ids)
    rows = [(id,) for id in ids]
    is_due = f"id IN ({{values}}) AND due < {NEXT_RUN}"
    db.with_values(f"UPDATE urls SET crashes = crashes + 1, due = {now} WHERE {is_due}", rows)
    is_given_up = f"{is_due} AND crashes >= {MAX_CRASHES}"
    db.with_values(
        f"UPDATE urls SET {states.FAIL_BY_CRASH} WHERE {is_given_up} AND state = 'queued'", rows
    )
    return len(_update(db, f"UPDATE urls SET due = NULL, purpose = '' WHERE {is_given_up}", ids))


def refused_urls(
    db: Database, hosts: list[str] | None = None
) -> Iterator[list[tuple[Job, Verdict, bool]]]:
    """Yield the URLs that were refused without a request, and whether a listing named each.

    With `hosts`, yield only the URLs on those.
    """
    on_hosts, parameters = ("", []) if hosts is None else ("AND host {in_list}", [hosts])
    sql = f"""SELECT {queue.JOB}, state, reason, detail, name IS NOT NULL FROM urls
              WHERE id > ? AND {states.REFUSED} {on_hosts} ORDER BY id"""
    for rows in db.paged(sql, *parameters, size=PAGE_ROWS):
        yield [
            (queue.job_from(tuple(job)), Verdict(State(state), Reason(reason), detail), is_listed)
            for *job, state, reason, detail, is_listed in rows
        ]


def update_verdicts(db: Database, verdicts: Sequence[tuple[Job, Verdict]]) -> None:
    """Give refused URLs new verdicts, each under the seed of its job."""
    db.with_values(
        f"""WITH new (id, seed, state, reason, detail) AS ({{values}})
            UPDATE urls
            SET {states.rejudge("new")}, seed = new.seed, purpose = {states.CURRENT_PURPOSE}
            FROM new WHERE urls.id = new.id AND {states.REFUSED}""",
        [(job.id, job.seed, v.state.value, v.reason.value, v.detail) for job, v in verdicts],
    )
    queue.update_host_flags(db, {host_of(j.url) for j, v in verdicts if v.state is State.QUEUED})


def take_shallower_pages(db: Database, within: int) -> list[tuple[Job, tuple[Link, ...]]]:
    """Return some pages that were found nearer to a seed after they were read, with their links."""
    rows = db.rows(
        f"""SELECT {queue.JOB}, links FROM urls LEFT JOIN visits ON visits.id = urls.visit
            WHERE shortened AND depth <= ? LIMIT 200""",
        within,
    )
    ids = [row[:1] for row in rows]
    if ids:
        with db.transaction():
            db.with_values("UPDATE urls SET shortened = FALSE WHERE id IN ({values})", ids)
    return [(queue.job_from(row), decompress_links(row[-1])) for row in rows]
