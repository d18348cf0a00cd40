"""The ratings and relevance scores in the store."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from spinrag.crawl.extension import PageEvent
from spinrag.extensions.focus.harvest_rate import STATE_NAME
from spinrag.extensions.focus.page_scorer import Rating
from spinrag.model.job import AT_ONCE, FIRST, NEXT_RUN, Job, JobKind
from spinrag.model.options import Options
from spinrag.model.verdict import Reason, State
from spinrag.model.visit import ParsedPage, Visit
from spinrag.store import settings
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import queue, requeue, states
from spinrag.store.read import urls
from spinrag.store.read.redirects import final_url
from spinrag.store.write import extension_state

MIN_SHARE_OF_BEST = 0.5  # A URL is taken only if it has this share of the best score of any host.
MIN_IMPROVEMENT = 0.01  # A new link must beat the stored one by this much.
UNRATED_ROWS = 5_000  # This many new URLs are rated at a time.
_TOPIC_SETTING = "topic"  # It holds the topic and examples that the stored scores follow.

_NEW_AND_DUE = f"due = {AT_ONCE} AND visit IS NULL"
_RATABLE = (
    "kind != 'requisite' AND (features != '' OR priority = 0 OR kind = 'page' AND priority > 0)"
)
# A rating must not replace the note with which another extension proposed a URL. The target of a
# redirect may inherit such a `via`, but it never inherits the note.
_OWN_NOTE = """(note = '' OR via NOT IN ('ascent', 'backlink', 'form')
                OR (redirects != '' AND parent IS NOT NULL))"""
_RATING_INPUTS = "id, url, kind, via, depth, unproductive, priority, features"


def _write_ratings(db: Database, ratings: Sequence[Rating], condition: str) -> None:
    """Store the ratings of the URLs that meet a SQL condition, and skip or queue them to match."""
    keeps_verdict = "reason NOT IN ('', 'off-topic')"
    rows = db.with_values(
        f"""WITH new (link, rank, words, line, refusal) AS ({{values}})
            UPDATE urls
            SET priority = new.rank, features = line, note = iif({_OWN_NOTE}, words, note)
            FROM new WHERE url = link AND visit IS NULL AND ({condition})
            RETURNING iif({keeps_verdict} OR (reason = '') = (priority <= 1), NULL, url)""",
        ratings,
    )
    changed = {url for (url,) in rows if url}
    hosts = db.with_values(
        f"""WITH new (link, state, reason, detail) AS ({{values}})
            UPDATE urls SET {states.rejudge("new")}
            FROM new WHERE url = link AND urls.state IN ('queued', 'skipped') RETURNING host""",
        list({r.url: _verdict_row(r) for r in ratings if r.url in changed}.values()),
    )
    queue.update_host_flags(db, {host for (host,) in hosts})


def _verdict_row(rating: Rating) -> Row:
    if rating.refusal:
        return rating.url, State.SKIPPED.value, Reason.OFF_TOPIC.value, rating.refusal
    return rating.url, State.QUEUED.value, "", ""


def save_ratings(db: Database, ratings: Sequence[Rating]) -> None:
    """Keep the best link to each URL, even out of scope. It may revive a URL that was given up."""
    best = {rating.url: rating for rating in sorted(ratings, key=lambda r: -r.priority)}
    _write_ratings(
        db,
        list(best.values()),
        f"""(state = 'queued' OR reason IN ('off-topic', 'scope')) AND {_RATABLE}
            AND (features = '' OR priority = 0 OR new.rank < priority - {MIN_IMPROVEMENT})
            AND (reason != 'off-topic' OR {states.CURRENT_PURPOSE} = '')""",
    )


def update_ratings(db: Database, ratings: Sequence[Rating]) -> None:
    """Replace the ratings of queued URLs, whether the new ones are better or worse."""
    _write_ratings(db, ratings, f"due < {NEXT_RUN}")


def _clear_scores(db: Database) -> None:
    """Remove all scores and ratings."""
    db.run(
        f"""UPDATE urls
            SET relevance = NULL, features = '', note = iif({_OWN_NOTE}, '', note),
                priority = iif(priority > 0 AND {_RATABLE} OR features != '', 0, priority)
            WHERE relevance NOTNULL OR features != '' OR priority > 0"""
    )


def save_relevance(db: Database, relevances: Sequence[tuple[int, float | None]]) -> None:
    db.with_values(
        """WITH new AS ({values:id, relevance REAL})
           UPDATE urls SET relevance = new.relevance FROM new WHERE urls.id = new.id""",
        relevances,
    )


def _prioritize_examples(db: Database, examples: Sequence[int]) -> None:
    """Queue the examples before all other URLs, whatever became of them before."""
    hosts = db.with_values(
        f"""UPDATE urls SET {states.QUEUE}, attempts = 0, purpose = '', priority = {FIRST},
                            via = iif(depth = 0, via, 'example')
            WHERE id IN ({{values}}) AND reason != 'forgotten' RETURNING host""",
        [(id,) for id in examples],
    )
    queue.update_host_flags(db, {host for (host,) in hosts})


class QueueHead(NamedTuple):
    """The lowest priorities among the new URLs of a host, or 0."""

    first: float
    best: float
    """This ignores page requisites, which have a negative priority and no link score."""

    @property
    def threshold(self) -> float:
        if self.first <= FIRST:
            return FIRST
        return 1 - MIN_SHARE_OF_BEST * (1 - self.best) if 0 < self.best < 1 else math.inf


def out_of_scope_links(db: Database, min_score: float) -> list[Row]:
    """Return the URL and features of each rated link that is out of scope, the best first."""
    return db.rows(
        f"""SELECT url, features FROM urls
            WHERE reason = 'scope' AND features != '' AND priority <= ? AND {_OWN_NOTE}
            ORDER BY priority""",
        1 - min_score,
    )


def resume_earlier_urls(db: Database, hosts: Collection[str]) -> None:
    """Let the URLs that an earlier run left in the queue compete with the new ones."""
    db.run(
        f"""UPDATE urls SET due = {AT_ONCE}
            WHERE host {{in_list}} AND due = {states.AFTER_NEW_URLS} AND visit IS NULL""",
        list(hosts),
    )


def unrated_urls(db: Database, hosts: Collection[str]) -> list[Row]:
    unrated = f"host {{in_list}} AND {_NEW_AND_DUE} AND priority = 0 AND kind != 'requisite'"
    return _rows(db, f"{unrated} LIMIT {UNRATED_ROWS}", list(hosts))


def best_urls(db: Database, host: str, limit: int) -> list[Row]:
    condition = f"host = ? AND {_NEW_AND_DUE} AND features != '' ORDER BY priority, id LIMIT ?"
    return _rows(db, condition, host, limit)


def rated_urls_after(db: Database, id: int, limit: int) -> list[Row]:
    return _rows(db, "id > ? AND features != '' AND due IS NOT NULL ORDER BY id LIMIT ?", id, limit)


def _rows(db: Database, condition: str, *parameters: object) -> list[Row]:
    source = f"(SELECT {_RATING_INPUTS} FROM urls WHERE {condition}) AS waiting"
    return db.rows_at_once(_RATING_INPUTS, source, *parameters)


def queue_heads(db: Database, hosts: Collection[str]) -> dict[str, QueueHead]:
    lowest = f"SELECT min(priority) FROM urls WHERE host = hosts.name AND due = {AT_ONCE}"
    heads = db.rows_at_once(
        f"name, coalesce(({lowest}), 0), coalesce(({lowest} AND priority > 0), 0)",
        "hosts WHERE name {in_list}",
        list(hosts),
    )
    return {host: QueueHead(*head) for host, *head in heads}


def skip_off_topic(db: Database, hosts: Sequence[str], above: float, detail: str) -> None:
    db.run(
        f"""UPDATE urls SET {states.skip(Reason.OFF_TOPIC, detail="?")}
            WHERE host {{in_list}} AND {_NEW_AND_DUE} AND priority > ?
              AND features != '' AND depth > 0 AND kind != 'submission' """,
        detail,
        list(hosts),
        above,
    )
    queue.update_host_flags(db, hosts)


def examples_of(db: Database, options: Options) -> dict[str, urls.UrlRecord]:
    """Return the URLs of --like, each with the record at which its redirects end."""
    return {url: final_url(db, known) for url in options.like if (known := urls.by_url(db, url))}


def forget_old_topic(db: Database, options: Options) -> None:
    """If the topic has changed, remove all scores and queue again what was off the topic."""
    topic, examples = _topic_of(options), examples_of(db, options).values()
    has_changed = not has_scored_topic(db, options)
    if has_changed or any(example.due is not None for example in examples):  # It may answer now.
        requeue.requeue_by_reason(db, [Reason.OFF_TOPIC])
    if has_changed:
        settings.put(db, _TOPIC_SETTING, "changing" if topic else None)
        _clear_scores(db)
        extension_state.delete(db, STATE_NAME)
        _prioritize_examples(db, [example.id for example in examples if not example.digest])


def has_scored_topic(db: Database, options: Options) -> bool:
    return bool(settings.get(db, _TOPIC_SETTING) == _topic_of(options))


def mark_topic_scored(db: Database, options: Options) -> None:
    settings.put(db, _TOPIC_SETTING, _topic_of(options))


def _topic_of(options: Options) -> list[str | None] | None:
    return [options.topic, *options.like] if options.has_topic else None


def stored_pages(db: Database, examples: tuple[str, ...]) -> Iterator[PageEvent]:
    first = filter(None, (urls.by_url(db, url) for url in examples))
    rest = (entry for entry in urls.all_records(db) if entry.url not in examples)
    for entry in chain(first, rest):
        if entry.digest:
            job = Job(entry.id, entry.url, JobKind.PAGE, entry.via, entry.depth, entry.seed)
            document, links = urls.document(db, entry.digest), urls.links(db, entry.id)
            parsed = ParsedPage(document, links, b"", "", 0, True)
            yield PageEvent(job, entry.verdict, Visit(0, entry.status), parsed)
