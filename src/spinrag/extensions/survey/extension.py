"""--survey: counting servers, with a few pages from each host and new hosts first."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from spinrag.crawl.extension import EngineExtension
from spinrag.crawl.run.setup import RunSetup
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extensions.survey.queries import STATE_NAME
from spinrag.extensions.survey.scheduler import SurveyScheduler
from spinrag.model.errors import UsageError
from spinrag.model.options import Options
from spinrag.store.db.database import Database
from spinrag.store.write import extension_state


class Survey(EngineExtension):
    @classmethod
    def validate(cls, options: Options, seeds: Sequence[str]) -> None:
        if seeds:  # Without seeds, the collection may remember a limit.
            _require_limit(options, is_remembered=False)

    @classmethod
    def on_start(cls, db: Database, run: RunSetup) -> None:
        """Give the seeds --scope any, unless the user has chosen a scope for them."""
        _require_limit(run.options, is_remembered="survey" not in run.given)
        run.writes.append(lambda: extension_state.delete(db, STATE_NAME))
        for number, seed in enumerate(run.seeds):
            is_new = "survey" in run.given or seed.url not in run.stored_seeds
            if is_new and "scope" not in run.given:
                run.seeds[number] = replace(seed, options=replace(seed.options, scope="any"))

    def __init__(self, worker: WorkerContext, saved: Mapping[str, str]) -> None:
        super().__init__(worker, saved)
        self.scheduler = SurveyScheduler(worker.options.delay)


def _require_limit(options: Options, is_remembered: bool) -> None:
    if not (options.max_pages or options.max_time):
        subject = "this collection is a survey, which" if is_remembered else "--survey"
        remedy = ", or --reset survey" if is_remembered else ""
        raise UsageError(f"{subject} has no end of its own: give --max-pages or --max-time{remedy}")
