"""Bringing a collection in line with a topic that is new, has changed, or is gone."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from spinrag.model.errors import UsageError
from spinrag.model.job import Job, Kind
from spinrag.model.options import Options
from spinrag.model.verdict import Reason
from spinrag.model.visit import Seen
from spinrag.policy.admission import Admission
from spinrag.store import catalog, ranking, second_chances, settings, strategies
from spinrag.store.database import Database
from spinrag.store.destinations import landing
from spinrag.strategy.base import Setting, Step

PAGES_AT_A_TIME = 100


def refocus(db: Database, options: Options, stop: threading.Event) -> None:
    """Only for the holder of the crawl lock. If it is stopped, the next run does it again."""
    topic = [options.topic, *options.like] if options.has_topic else None
    examples = [landing(db, entry) for url in options.like if (entry := catalog.by_url(db, url))]
    if settings.recall(db, "topic") == topic:
        if any(entry.due is not None for entry in examples):  # it may answer this time
            with db.transaction():
                second_chances.reopen(db, [Reason.OFF_TOPIC])
        return
    from spinrag.strategy.focus.strategy import Focus

    with db.transaction():
        settings.remember(db, "topic", "changing")
        second_chances.reopen(db, [Reason.OFF_TOPIC])
        ranking.clear(db)
        strategies.forget(db, Focus.name)
        ranking.hasten(db, [entry.id for entry in examples if not entry.digest])
    if topic:
        _read_again(db, replace(options, like=tuple(entry.url for entry in examples)), stop)
    if not stop.is_set():
        settings.remember(db, "topic", topic)


def check_topic(topic: str | None) -> None:
    if not topic:
        return
    from spinrag.strategy.focus.lexicon import Lexicon

    if not Lexicon("", topic).topic:
        raise UsageError(f"--topic needs words, and {topic!r} has none")


def _read_again(db: Database, options: Options, stop: threading.Event) -> None:
    """Score the stored pages and their links, as if they had just been fetched."""
    from spinrag.strategy.focus.strategy import Focus

    admission = Admission(settings.load_seeds(db))
    focus = Focus(Setting(options, admission.seed, admission.in_scope), {})
    steps = _stored(db, options.like)
    while not stop.is_set() and (some := list(islice(steps, PAGES_AT_A_TIME))):
        for step in some:
            focus.consider(step)
        with db.transaction():
            ranking.score(db, [(step.job.id, step.relevance) for step in some])
            if not options.survey:
                ranking.offer(db, [rating for step in some for rating in step.ratings])
    strategies.save(db, [(focus.name, *part) for part in focus.for_a_fresh_start().items()])


def _stored(db: Database, examples: tuple[str, ...]) -> Iterator[Step]:
    first = filter(None, (catalog.by_url(db, url) for url in examples))
    rest = (entry for entry in catalog.entries(db) if entry.url not in examples)
    for entry in chain(first, rest):
        if entry.digest:
            job = Job(entry.id, entry.url, Kind.PAGE, entry.via, entry.depth, entry.seed)
            page, links = catalog.document(db, entry.digest), catalog.links(db, entry.id)
            yield Step(job, entry.status, Seen(page, links, b"", "", 0, True), entry.verdict, True)
