"""--extension: calls the user's extensions from the hooks of the engine."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from spinrag.crawl.extension import EngineExtension, Explain, PageEvent
from spinrag.crawl.frontier.scheduler import Scheduler
from spinrag.crawl.pipeline.page import Page
from spinrag.crawl.run.setup import RunSetup
from spinrag.crawl.user_extensions.chain import ExtensionChain
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extensions.user import queries
from spinrag.model.errors import UsageError
from spinrag.model.job import Job, JobKind
from spinrag.model.network.request import Request
from spinrag.model.options import Options
from spinrag.model.verdict import Reason, State
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue

ROUNDS_PER_PRIORITY = 5_000  # This makes the user's priority outweigh the default order.
BUFFER_JOBS = 8  # A URL that is found later cannot overtake this many jobs of its host.


class UserExtensions(EngineExtension):
    @classmethod
    def on_start(cls, db: Database, run: RunSetup) -> None:
        chain = ExtensionChain(run.options)
        if not queries.is_applied(db, chain):
            if not run.mode.may_copy:
                raise UsageError("--check-only changes nothing, so it cannot change the extensions")
            run.writes.append(partial(queries.queue_stored_pages, db, chain))
        if run.mode.may_copy:
            run.writes.append(partial(queries.queue_failed, db))
        if run.mode.is_crawl:  # asking again costs no request
            run.writes.append(partial(requeue.requeue_by_reason, db, [Reason.EXTENSION_REFUSED]))

    @classmethod
    def summary(cls, db: Database, options: Options, explain: Explain) -> list[str]:
        return queries.notes_on_errors(db)

    def __init__(self, worker: WorkerContext, saved: Mapping[str, str]) -> None:
        super().__init__(worker, saved)
        self._chain = chain = ExtensionChain(worker.options)
        url_filter = worker.link_filter.url_filter
        url_filter.readable_suffixes, url_filter.last_rule = chain.suffixes, chain.refusal
        has_own_order = worker.options.has_topic or worker.options.survey
        if any(one.has_priorities for one in chain.extensions) and not has_own_order:
            self.scheduler = _PriorityScheduler(chain)

    async def on_request(self, job: Job, request: Request) -> Request:
        def is_wanted(media_type: str, start: bytes) -> bool:
            has_reader = self._chain.reader_for(job.url, media_type) is not None
            return has_reader or request.wanted(media_type, start)

        return replace(request, wanted=is_wanted)

    async def on_response(self, page: Page) -> None:
        if page.job.kind is not JobKind.SITEMAP:
            media_type = page.response.headers.media_type
            page.custom_reader = self._chain.reader_for(page.job.url, media_type)

    def on_page(self, event: PageEvent) -> None:
        job = event.job
        if event.visit and event.verdict.state is State.INDEXED:
            event.verdict, event.visit = self._chain.change(job.url, event.verdict, event.visit)
        if event.verdict.reason is Reason.EXTENSION_ERROR:
            write = partial(queries.note_error, url=job.url, detail=event.verdict.detail)
            self.worker.frontier.batch.extra_writes.append(write)


class _PriorityScheduler(Scheduler):
    """Orders by the user's priority, and URLs of equal priority in the usual way."""

    may_postpone = False

    def __init__(self, chain: ExtensionChain) -> None:
        super().__init__()
        self._chain = chain

    def buffer_size(self, usual: int) -> int:
        return min(usual, BUFFER_JOBS)

    def priority_of(self, url: str, text: str, unproductive: int) -> int:
        usual = super().priority_of(url, text, unproductive)
        return usual - round(ROUNDS_PER_PRIORITY * self._chain.priority(url))
