"""Bringing a collection in line with a topic that is new, has changed, or is gone."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from spinrag.crawl.extension import PageEvent
from spinrag.extensions.focus import scheduler
from spinrag.extensions.focus.harvest_rate import STATE_NAME
from spinrag.extensions.focus.page_scorer import PageScorer
from spinrag.model.job import Job, JobKind
from spinrag.model.options import Options
from spinrag.model.verdict import Reason
from spinrag.model.visit import ParsedPage, Visit
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue
from spinrag.store.read import urls
from spinrag.store.read.redirects import final_url
from spinrag.store.write import extension_state

PAGES_AT_A_TIME = 100

_SETTING = "topic"  # the topic and examples that the stored scores follow


def examples_of(db: Database, options: Options) -> dict[str, urls.UrlRecord]:
    """Return the URLs of --like, each with the record at which its redirects end."""
    return {url: final_url(db, known) for url in options.like if (known := urls.by_url(db, url))}


def forget_old_topic(db: Database, options: Options) -> None:
    """If the topic has changed, remove all scores and queue again what was off the topic."""
    topic, examples = _topic_of(options), examples_of(db, options).values()
    has_changed = settings.get(db, _SETTING) != topic
    if has_changed or any(example.due is not None for example in examples):  # it may answer now
        requeue.requeue_by_reason(db, [Reason.OFF_TOPIC])
    if has_changed:
        settings.put(db, _SETTING, "changing" if topic else None)
        scheduler.clear(db)
        extension_state.forget(db, STATE_NAME)
        scheduler.hasten(db, [example.id for example in examples if not example.digest])


def score_stored_pages(db: Database, options: Options, stop: threading.Event) -> None:
    """Score the stored pages and their links by a new topic, as if they had just been fetched.

    If this is stopped, the next run does it again.
    """
    if settings.get(db, _SETTING) == _topic_of(options):
        return
    examples = tuple(example.url for example in examples_of(db, options).values())
    scorer, events = PageScorer(replace(options, like=examples), {}), _stored_pages(db, examples)
    while not stop.is_set() and (some := list(islice(events, PAGES_AT_A_TIME))):
        for event in some:
            scorer.on_page(event)
        ratings = scorer.take_ratings()
        with db.transaction():
            scheduler.score(db, [(event.job.id, event.relevance) for event in some])
            if not options.survey:
                scheduler.offer(db, ratings)
    extension_state.save(db, [(STATE_NAME, *part) for part in scorer.whole_state().items()])
    if not stop.is_set():
        settings.put(db, _SETTING, _topic_of(options))


def _topic_of(options: Options) -> list[str | None] | None:
    return [options.topic, *options.like] if options.has_topic else None


def _stored_pages(db: Database, examples: tuple[str, ...]) -> Iterator[PageEvent]:
    first = filter(None, (urls.by_url(db, url) for url in examples))
    rest = (entry for entry in urls.entries(db) if entry.url not in examples)
    for entry in chain(first, rest):
        if entry.digest:
            job = Job(entry.id, entry.url, JobKind.PAGE, entry.via, entry.depth, entry.seed)
            seen = ParsedPage(
                urls.document(db, entry.digest), urls.links(db, entry.id), b"", "", 0, True
            )
            yield PageEvent(job, entry.verdict, Visit(0, entry.status), seen)
