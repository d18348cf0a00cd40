"""--topic and --like: fetching first what is about a topic, and giving up on the rest."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

from spinrag.crawl.extension import EngineExtension, Explain, PageEvent
from spinrag.crawl.run.seeds import enqueue_first
from spinrag.crawl.run.setup import RunSetup
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extensions.focus import queries, sharing, summary
from spinrag.extensions.focus.harvest_rate import STATE_NAME
from spinrag.extensions.focus.page_scorer import PageScorer, ScoringResults
from spinrag.extensions.focus.scheduler import FocusScheduler
from spinrag.extensions.focus.tokenizer import TermExtractor
from spinrag.model.errors import UsageError
from spinrag.model.job import Via
from spinrag.model.options import Options
from spinrag.store.db.database import Database
from spinrag.store.write import extension_state

PAGES_AT_A_TIME = 100
RATING_BYTES = 600  # This is roughly the size of a rating in memory.


class Focus(EngineExtension):
    name = STATE_NAME
    prefers_single_worker = True  # Several would mostly wait for the one with the best links.

    @classmethod
    def validate(cls, options: Options, seeds: Sequence[str]) -> None:
        if options.topic and not TermExtractor("", options.topic).topic:
            raise UsageError(f"--topic needs words, and {options.topic!r} has none")

    @classmethod
    def on_start(cls, db: Database, run: RunSetup) -> None:
        options = run.options
        if "like" in run.changed:
            run.writes.append(lambda: enqueue_first(db, options.like, Via.EXAMPLE, run.seeds[0]))
        run.writes.append(lambda: queries.forget_old_topic(db, options))
        run.writes.append(lambda: sharing.forget_stalled_hosts(db))
        run.tasks["scoring the stored pages for the new topic"] = lambda db, stop: (
            _score_stored_pages(db, options, stop)
        )

    @classmethod
    def summary(cls, db: Database, options: Options, explain: Explain) -> list[str]:
        return summary.notes(db, options, explain)

    def __init__(self, worker: WorkerContext, saved: Mapping[str, str]) -> None:
        super().__init__(worker, saved)
        self._scorer = PageScorer(worker.options, saved)
        self._log = sharing.SampleLog(saved)
        self._shared: sharing.SharedLearning | None = None
        """The store's thread leaves here what the last commit has brought."""
        self.scheduler = FocusScheduler(self._scorer, worker.options.delay, worker.id)

    def on_page(self, event: PageEvent) -> None:
        self._catch_up()
        self._scorer.on_page(event)

    def checkpoint(self) -> Mapping[str, str]:
        self._catch_up()
        batch, results = self.worker.frontier.batch, self._scorer.take_results()
        batch.size += RATING_BYTES * len(results.ratings)
        batch.extra_writes.append(lambda db: self._commit(db, results))
        return self._log.with_position(self._scorer.models_to_save())

    def _commit(self, db: Database, results: ScoringResults) -> None:
        if self.worker.frontier.scheduler is self.scheduler:  # A survey keeps its own order.
            queries.save_ratings(db, results.ratings)
        self._shared = self._log.exchange(db, results.samples, results.counts)

    def _catch_up(self) -> None:
        """Train on the event loop, where the models are otherwise trained too."""
        if shared := self._shared:
            self._shared = None
            self._scorer.catch_up(*shared)


def _score_stored_pages(db: Database, options: Options, stop: threading.Event) -> None:
    """Score the stored pages and their links by a new topic, as if they had just been fetched.

    If this is stopped, the next run does it again.
    """
    if queries.has_scored_topic(db, options):
        return
    examples = tuple(example.url for example in queries.examples_of(db, options).values())
    scorer = PageScorer(replace(options, like=examples), {})
    events = queries.stored_pages(db, examples)
    while not stop.is_set() and (batch := list(islice(events, PAGES_AT_A_TIME))):
        for event in batch:
            scorer.on_page(event)
        ratings = scorer.take_results().ratings
        with db.transaction():
            queries.save_relevance(db, [(event.job.id, event.relevance) for event in batch])
            if not options.survey:
                queries.save_ratings(db, ratings)
    extension_state.save(db, [(STATE_NAME, *part) for part in scorer.whole_state().items()])
    if not stop.is_set():
        queries.mark_topic_scored(db, options)
