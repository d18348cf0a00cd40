"""Bringing a collection in line with a topic that is new, has changed, or is gone."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from spinrag.crawl.extension import ExtensionContext, PageEvent
from spinrag.extensions.focus import scheduler
from spinrag.model.errors import UsageError
from spinrag.model.job import Job, JobKind
from spinrag.model.options import Options
from spinrag.model.verdict import Reason
from spinrag.model.visit import Seen
from spinrag.policy.urls.filter import UrlFilter
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue
from spinrag.store.read import urls
from spinrag.store.read.redirects import final_url
from spinrag.store.write import extension_state

PAGES_AT_A_TIME = 100


def refocus(db: Database, options: Options, stop: threading.Event) -> None:
    """Only for the holder of the crawl lock. If it is stopped, the next run does it again."""
    topic = [options.topic, *options.like] if options.has_topic else None
    examples = [final_url(db, entry) for url in options.like if (entry := urls.by_url(db, url))]
    if settings.recall(db, "topic") == topic:
        if any(entry.due is not None for entry in examples):  # it may answer this time
            with db.transaction():
                requeue.reopen(db, [Reason.OFF_TOPIC])
        return
    from spinrag.extensions.focus.extension import Focus

    with db.transaction():
        settings.remember(db, "topic", "changing")
        requeue.reopen(db, [Reason.OFF_TOPIC])
        scheduler.clear(db)
        extension_state.forget(db, Focus.name)
        scheduler.hasten(db, [entry.id for entry in examples if not entry.digest])
    if topic:
        _read_again(db, replace(options, like=tuple(entry.url for entry in examples)), stop)
    if not stop.is_set():
        settings.remember(db, "topic", topic)


def check_topic(topic: str | None) -> None:
    if not topic:
        return
    from spinrag.extensions.focus.tokenizer import TermExtractor

    if not TermExtractor("", topic).topic:
        raise UsageError(f"--topic needs words, and {topic!r} has none")


def _read_again(db: Database, options: Options, stop: threading.Event) -> None:
    """Score the stored pages and their links, as if they had just been fetched."""
    from spinrag.extensions.focus.extension import Focus

    admission = UrlFilter(settings.load_seeds(db))
    focus = Focus(ExtensionContext(options, admission.seed, admission.in_scope), {})
    steps = _stored(db, options.like)
    while not stop.is_set() and (some := list(islice(steps, PAGES_AT_A_TIME))):
        for step in some:
            focus.consider(step)
        with db.transaction():
            scheduler.score(db, [(step.job.id, step.relevance) for step in some])
            if not options.survey:
                scheduler.offer(db, [rating for step in some for rating in step.ratings])
    extension_state.save(db, [(focus.name, *part) for part in focus.for_a_fresh_start().items()])


def _stored(db: Database, examples: tuple[str, ...]) -> Iterator[PageEvent]:
    first = filter(None, (urls.by_url(db, url) for url in examples))
    rest = (entry for entry in urls.entries(db) if entry.url not in examples)
    for entry in chain(first, rest):
        if entry.digest:
            job = Job(entry.id, entry.url, JobKind.PAGE, entry.via, entry.depth, entry.seed)
            page, links = urls.document(db, entry.digest), urls.links(db, entry.id)
            yield PageEvent(
                job, entry.status, Seen(page, links, b"", "", 0, True), entry.verdict, True
            )
