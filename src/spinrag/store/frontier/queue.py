"""The frontier on disk, which is the URLs that have a due time."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from spinrag.model.job import (
    AT_ONCE,
    EXEMPT,
    KEPT_BY_REDIRECTS,
    NEXT_RUN,
    DiscoveredLink,
    Job,
    JobKind,
    KnownResponse,
    Purpose,
    Via,
)
from spinrag.model.url import host_of
from spinrag.model.verdict import Flag, State
from spinrag.store.census import write as census_write
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import states

MAX_RETRY_SECONDS = 60  # no backoff before a retry is longer

LAST_ANSWER = """coalesce((SELECT visit FROM checks WHERE url = urls.id AND visit > urls.visit),
                          urls.visit)"""
"""The latest visit that said anything about a URL. Its text may come from an earlier one."""
HAS_FAILED = """(urls.state IN ('failed', 'gone')
                 OR EXISTS (SELECT 1 FROM pending WHERE pending.url = urls.id))"""
# This says whether "not modified" would be enough of an answer. A header that said noindex may go
# without a change to the page, and format 1 did not keep the entries of sitemaps.
_CAN_REVALIDATE = """(status BETWEEN 200 AND 299 OR status = 304)
    AND state NOT IN ('queued', 'gone', 'skipped')
    AND reason NOT IN ('noindex', 'noarchive', 'checked')
    AND (state != 'duplicate' OR urls.content IS NOT NULL)
    AND (reason NOT IN ('sitemap', 'feed')
         OR EXISTS (SELECT 1 FROM sitemap_entries WHERE url = urls.id))"""
_KNOWN_RESPONSE = f"""(SELECT '' || {{json_array}}(
        at, iif({_CAN_REVALIDATE}, etag, ''), iif({_CAN_REVALIDATE}, last_modified, ''),
        NOT (archived OR noarchive), urls.content IS NOT NULL, {HAS_FAILED},
        urls.flag IN ('{Flag.RENDERED}', '{Flag.RENDER_FAILED}'))
    FROM visits AS answer WHERE answer.id = {LAST_ANSWER})"""
JOB = f"""urls.id, urls.url, kind, via, depth, seed, attempts, redirects, unproductive, crashes,
          coalesce((SELECT url FROM urls AS referrer WHERE referrer.id = urls.parent), ''),
          memo, purpose, iif(purpose = '', NULL, {_KNOWN_RESPONSE}), features,
          iif(urls.visit IS NULL, label, {EXEMPT})"""
"""The columns that `job_from` reads."""

HAS_UNDELIVERED_LINKS = "EXISTS (SELECT 1 FROM inbox WHERE has_links)"
"""This holds while a worker has yet to add links that another has sent it."""
_DEPTH = attrgetter("depth")
_LINK_COLUMNS = """url, host, kind, seed, parent, via, depth, redirects, state, reason,
                   detail, unproductive, priority, note, memo, label, due, purpose"""
_UPSERT_LINKS = f"""
    WITH found AS ({{values:url, host, kind, seed, parent INTEGER, via, depth, redirects, state,
                           reason, detail, unproductive, priority, note, memo, label,
                           due REAL}})
    INSERT INTO urls (id, {_LINK_COLUMNS})
    SELECT {{url_id:found.url}}, *, {states.CURRENT_PURPOSE} FROM found WHERE TRUE
    ON CONFLICT (url) DO UPDATE
    SET {states.rejudge("excluded")},
        (kind, seed, parent, via, depth, redirects, unproductive, purpose, priority, note, memo,
         label) =
        (excluded.kind, excluded.seed, excluded.parent, excluded.via, excluded.depth,
         excluded.redirects, excluded.unproductive, excluded.purpose, excluded.priority,
         excluded.note, excluded.memo, excluded.label)
    WHERE {states.REFUSED} AND urls.via != 'seed' AND urls.state != 'indexed'
      AND urls.reason NOT IN {states.DELIBERATELY_UNREAD_REASONS}
      AND (excluded.purpose = '' OR urls.reason NOT IN {states.TRAP_REASONS})
      AND excluded.via NOT IN {states.WEAK_VIAS}
      AND (urls.reason != 'low-yield' OR excluded.via NOT IN {states.SKIPPABLE_VIAS})
      AND (urls.reason NOT IN {states.SCHEDULER_REASONS} OR excluded.via IN {states.REQUESTED_VIAS})
      AND (excluded.state = 'queued' OR urls.via IN {states.WEAK_VIAS}
           OR excluded.depth < urls.depth)"""
_CONFIRM_GUESSES = f"""
    WITH found AS ({{values:url, parent INTEGER, via}})
    UPDATE urls SET (parent, via, note) = (found.parent, found.via, ''),
                    {states.queue_if(f"reason IN {states.FAILED_GUESS_REASONS}")}
    FROM found WHERE urls.url = found.url AND urls.via IN {states.GUESSED_VIAS}
                 AND (reason IN {states.FAILED_GUESS_REASONS} OR visit IS NULL OR state = 'failed')
    """
_UPDATE_HOST_FLAGS = f"""UPDATE hosts SET waiting = suspended_reason = '' AND EXISTS
                         (SELECT 1 FROM urls WHERE host = hosts.name AND due < {NEXT_RUN})"""


class RefillRequest(NamedTuple):
    """A worker's request for up to `limit` more jobs of one host."""

    held: Collection[int]
    """The ids of the host's jobs that the worker has already."""
    limit: int


@dataclass(frozen=True, slots=True)
class Refill:
    """The next jobs of a host."""

    jobs: list[Job]
    next_due: float | None
    """When the job after these is due. It is None if the host has no more."""


def job_from(row: Row) -> Job:
    """Return the job for a row that starts with the columns of `JOB`."""
    id, url, kind, via, depth, seed, attempts, redirects, unproductive = row[:9]
    crashes, referrer, memo, purpose, response, features, label = row[9:16]
    way = (JobKind(kind), Via(via), depth, seed, attempts, tuple(redirects.split()), unproductive)
    last = KnownResponse(*json.loads(response)) if response else None
    return Job(id, url, *way, crashes, referrer, memo, Purpose(purpose), last, features, label)


def refill(
    db: Database,
    wanted: Mapping[str, RefillRequest],
    now: float,
    only: JobKind | None = None,
    threshold: float = math.inf,
) -> dict[str, Refill]:
    """Return the next due jobs of some hosts, apart from those that their owner holds.

    Retries come last, and a new URL with a priority above `threshold` has to wait. `now` is the
    wall-clock time. A retry that is due later than any backoff could make it was queued before the
    clock was set back, and counts as due now.
    """

    def due_of(row: Row) -> float:
        return now if row[-1] > now + MAX_RETRY_SECONDS else float(row[-1])

    def is_ready(row: Row) -> bool:
        priority, due = row[-2:]
        return bool(priority <= threshold if due == AT_ONCE else due_of(row) <= now)

    answers = db.rows_at_once_for_each(
        f"{JOB}, priority, due",
        f"""(SELECT * FROM {_queued(only)} AND host = ? AND id {{not_in_list}}
             ORDER BY due, priority, id LIMIT ?) AS urls""",
        [(host, list(held), limit + 1) for host, (held, limit) in wanted.items()],
    )
    refills = {}
    for (host, (_, limit)), rows in zip(wanted.items(), answers, strict=True):
        jobs = list(map(job_from, takewhile(is_ready, rows[:limit])))
        refills[host] = Refill(jobs, due_of(rows[len(jobs)]) if len(rows) > len(jobs) else None)
    return refills


def add(db: Database, links: Sequence[DiscoveredLink]) -> None:
    """Record new URLs. For a known URL, a better way to it replaces the old way."""
    if not links:
        return
    db.with_values(_UPSERT_LINKS, list(map(_link_row, links)), key_columns=1)
    census_write.add_servers(db, [link.url for link in links])
    followed = [
        link
        for link in links
        if link.verdict.state is State.QUEUED
        and link.kind is not JobKind.REQUISITE
        and link.via not in KEPT_BY_REDIRECTS  # such a way is not nearer to a seed
    ]
    db.with_values(
        f"""UPDATE urls SET label = {EXEMPT}
            WHERE url IN ({{values}}) AND visit IS NULL AND via != 'sitemap' """,
        [(link.url,) for link in followed if link.via is Via.SITEMAP],
    )
    folders = [link for link in followed if states.may_be_guessed(link.url)]
    db.with_values(_CONFIRM_GUESSES, [(link.url, link.parent, link.via.value) for link in folders])
    shallowest = {link.url: link for link in sorted(followed, key=_DEPTH, reverse=True)}
    db.with_values(
        """WITH found AS ({values:url, depth, parent INTEGER, via, seed})
           UPDATE urls SET (depth, parent, via, seed, shortened) =
                           (found.depth, found.parent, found.via, found.seed, TRUE)
           FROM found WHERE urls.url = found.url AND found.depth < urls.depth""",
        [(url, one.depth, one.parent, str(one.via), one.seed) for url, one in shallowest.items()],
    )
    db.with_values(
        """WITH found (url, unproductive) AS ({values})
           UPDATE urls SET unproductive = found.unproductive
           FROM found WHERE urls.url = found.url AND found.unproductive < urls.unproductive""",
        [(link.url, link.unproductive) for link in followed],
    )
    db.with_values(
        f"""WITH found (url, redirects) AS ({{values}})
            UPDATE urls SET {states.queue_again()}, redirects = found.redirects
            FROM found WHERE urls.url = found.url AND 'redirect' IN (
                state, (SELECT state FROM pending WHERE pending.url = urls.id))""",
        [(link.url, " ".join(link.redirects)) for link in followed if link.again],
    )


def _link_row(link: DiscoveredLink) -> Row:
    verdict = link.verdict
    return (
        link.url, host_of(link.url), str(link.kind), link.seed, link.parent, str(link.via),
        link.depth, " ".join(link.redirects), str(verdict.state), str(verdict.reason),
        verdict.detail, link.unproductive, link.priority, link.note, link.memo,
        link.label, AT_ONCE if verdict.state is State.QUEUED else None,
    )  # fmt: skip


def update_host_flags(db: Database, hosts: Collection[str]) -> None:
    """Record whether these hosts have work. Call it after every change to their queues."""
    names = [(host,) for host in hosts]
    db.with_values("INSERT INTO hosts (name) {values} ON CONFLICT DO NOTHING", names)
    db.with_values(f"{_UPDATE_HOST_FLAGS} WHERE name IN ({{values}})", names)


def update_all_host_flags(db: Database) -> None:
    db.run(_UPDATE_HOST_FLAGS)


def size(db: Database) -> int:
    """Count the URLs that this run has yet to fetch."""
    return int(db.value(f"SELECT count(*) FROM urls WHERE due < {NEXT_RUN}"))


def host_has_work(only: JobKind | None) -> str:
    """Return the SQL condition for a row of `hosts` that has jobs, or jobs of `only` one kind."""
    if only is None:
        return "waiting"
    return f"waiting AND EXISTS (SELECT 1 FROM {_queued(only)} AND host = hosts.name)"


def _queued(only: JobKind | None) -> str:
    if only is None:
        return f"urls WHERE due < {NEXT_RUN}"
    index = "{sqlite:INDEXED BY urls_requisites}" if only is JobKind.REQUISITE else ""
    return f"urls {index} WHERE due < {NEXT_RUN} AND kind = '{only}'"


def has_work(db: Database, only: JobKind | None = None) -> bool:
    """Return whether any worker has, or could have, something to do."""
    sql = f"""SELECT EXISTS (SELECT 1 FROM hosts WHERE {host_has_work(only)})
                  OR {HAS_UNDELIVERED_LINKS}"""
    return bool(db.value(sql))
