"""--forms: finding the search forms on pages, and submitting them.

Each response leads to the next few submissions. They are committed together with the state that
records them, so a crawl that is killed resumes where it was.
"""

import asyncio
import time
from collections.abc import Mapping, Sequence
from functools import partial

from spinrag.crawl.extension import EngineExtension, Explain, PageEvent
from spinrag.crawl.frontier.scheduler import Scheduler
from spinrag.crawl.run.setup import RunSetup
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extensions.forms import summary
from spinrag.extensions.forms.form_crawler import SubmissionInfo
from spinrag.extensions.forms.page_handler import FormPageHandler
from spinrag.extensions.forms.state import JournalLimits
from spinrag.model.job import Job, JobKind
from spinrag.model.network.request import Request
from spinrag.model.options import Options
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue
from spinrag.store.read import urls

RECORD_WAIT_SECONDS = 5  # After this, a form goes on without the records of other hosts.
RECORD_POLL_SECONDS = 0.1


class _InOrder(Scheduler):
    """Each submission depends on what the records and further pages before it have shown."""

    may_postpone = False


class Forms(EngineExtension):
    name = "forms"

    @classmethod
    def on_start(cls, db: Database, run: RunSetup) -> None:
        if run.changed & {"forms", "max_depth", "scope"}:
            run.writes.append(lambda: requeue.requeue_entry_pages(db))

    @classmethod
    def summary(cls, db: Database, options: Options, explain: Explain) -> list[str]:
        return summary.notes(db, explain)

    def __init__(self, worker: WorkerContext, saved: Mapping[str, str]) -> None:
        super().__init__(worker, saved)
        self.scheduler = _InOrder()
        self._handlers: dict[str, FormPageHandler] = {}
        self._limits = JournalLimits()

    def on_lease(self, host: str, saved: Mapping[str, str]) -> None:
        rules = self.worker.link_filter.url_filter
        self._handlers[host] = FormPageHandler(host, rules, saved, self._limits)

    def on_release(self, host: str) -> None:
        del self._handlers[host]

    def on_page(self, event: PageEvent) -> None:
        self._handlers[host_of(event.job.url)].on_page(event)

    def checkpoint_host(self, host: str) -> Mapping[str, str]:
        return self._handlers[host].checkpoint()

    async def on_request(self, job: Job, request: Request) -> Request | Verdict:
        """Refuse a list that was queued as a record, or under a higher --max-submissions."""
        handler = self._handlers[host_of(job.url)]
        if job.last is None and handler.is_known_list(job):
            return Verdict(State.SKIPPED, Reason.RESULT_LIST)
        if job.kind is JobKind.SUBMISSION and job.memo and job.last is None:
            budget = self.worker.link_filter.url_filter.seed(job.seed).options.max_submissions
            if SubmissionInfo.parse(job.memo).number > budget:
                return Verdict(State.SKIPPED, Reason.RESULT_LIST, f"--max-submissions is {budget}")
            await self._read_remote_records(handler)
        return request

    async def _read_remote_records(self, handler: FormPageHandler) -> None:
        """Take keywords from records on other hosts, and wait for them if a form needs some."""
        deadline = time.monotonic() + RECORD_WAIT_SECONDS
        while records := list(handler.remote_records):
            texts = await self.worker.frontier.in_store(partial(_texts_of, records=records))
            handler.learn_remote_records(texts)
            if texts or not handler.needs_keywords:
                return
            if time.monotonic() >= deadline:
                handler.remote_records.clear()
                return
            await asyncio.sleep(RECORD_POLL_SECONDS)


def _texts_of(db: Database, records: Sequence[str]) -> dict[str, str]:
    """Return the text of each record that is no longer queued. It is empty if there is none."""
    texts = {}
    for url, state in urls.states(db, records).items():
        if state != State.QUEUED and (record := urls.by_url(db, url)):
            texts[url] = urls.document(db, record.digest).title_and_text if record.digest else ""
    return texts
