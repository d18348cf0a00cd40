"""--backlinks: fetching the pages that are said to link to a seed, and checking that they do."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from spinrag.crawl.extension import EngineExtension, Explain, PageEvent
from spinrag.crawl.run.setup import RunSetup
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extensions.backlinks import queries, summary
from spinrag.extensions.backlinks.collect import collect_candidates
from spinrag.extensions.backlinks.sources import open_source
from spinrag.extensions.backlinks.verification import (
    LINKED,
    PAGE,
    STATE_NAME,
    LinkTargets,
    Verification,
    load_targets,
    with_prefix,
)
from spinrag.model.document import Link
from spinrag.model.errors import UsageError
from spinrag.model.job import WEAK, Job, Via
from spinrag.model.network.request import Request
from spinrag.model.options import Options
from spinrag.model.url import host_of, origin_of
from spinrag.model.verdict import Reason, State
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue
from spinrag.store.read import urls
from spinrag.store.write import extension_state


class Backlinks(EngineExtension):
    name = STATE_NAME

    @classmethod
    def validate(cls, options: Options, seeds: Sequence[str]) -> None:
        for path in options.backlinks:
            open_source(Path(path))

    @classmethod
    def on_start(cls, db: Database, run: RunSetup) -> None:
        if not run.options.backlinks:
            return
        if not run.mode.is_crawl:
            raise UsageError("--backlinks goes with `crawl` alone")
        sources = {path: open_source(Path(path)) for path in run.options.backlinks}
        pages = with_prefix(PAGE, extension_state.load(db)[cls.name])
        checked = {url for url, status in pages.items() if status != Verification.UNCHECKED}
        logins = {origin_of(s.url) for s in (*settings.load_seeds(db), *run.seeds) if s.credentials}
        # Reading the sources is too slow for the transaction that `run.writes` share.
        found = collect_candidates(sources, run.seeds, checked, logins)
        run.writes.append(lambda: queries.enqueue_candidates(db, found))

    @classmethod
    def on_idle(cls, db: Database) -> bool:
        """Read a rejected page again if a seed has since moved to its link, or linked to it."""
        if not any(row.reason is Reason.NO_BACKLINK for row in urls.state_counts(db)):
            return False
        with db.transaction():  # Another worker may be doing the same.
            saved = extension_state.load(db)[cls.name]
            seeds = {seed.id: seed for seed in settings.load_seeds(db)}
            targets = load_targets(saved, seeds.__getitem__)
            denied = queries.rejected_pages(db, list(with_prefix(PAGE, saved)))
            again = [url for url, to in denied if LINKED + url in saved or targets.linked_by(to)]
            requeue.requeue_fetched(db, again)
        return bool(again)

    @classmethod
    def summary(cls, db: Database, options: Options, explain: Explain) -> list[str]:
        return summary.notes(db, options, explain)

    def __init__(self, worker: WorkerContext, saved: Mapping[str, str]) -> None:
        super().__init__(worker, saved)
        self._url_filter = worker.link_filter.url_filter
        self._saved = saved
        self._pages = set(with_prefix(PAGE, saved))
        self._linked = set(with_prefix(LINKED, saved))
        self._unsaved: dict[str, str] = {}

    @cached_property
    def _targets(self) -> LinkTargets:
        """This is made late, because the seeds are not known before the first job."""
        return load_targets(self._saved, self._url_filter.seed)

    def checkpoint(self) -> Mapping[str, str]:
        unsaved, self._unsaved = self._unsaved, {}
        if unsaved:  # Any worker may find a link to a page, or a redirect from it.
            self.worker.frontier.batch.is_exclusive = True
        return unsaved

    async def on_request(self, job: Job, request: Request) -> Request:
        """Ask the store whether another worker has found a link to a page of the sources."""
        for url in self._pages.intersection((*job.redirects, job.url)) - self._linked:
            if await self.worker.frontier.in_store(partial(queries.is_linked, url=url)):
                self._linked.add(url)
        return request

    def on_page(self, event: PageEvent) -> None:
        job = event.job
        if names := self._pages.intersection((*job.redirects, job.url)):
            self._verify(event, names)
        for url, via, _ in event.parsed.links if event.parsed else ():
            if url in self._pages and via not in WEAK and self._url_filter.in_scope(url, job.seed):
                if url not in self._linked and url not in names:
                    self._linked.add(url)
                    self._unsaved[LINKED + url] = ""

    def _verify(self, event: PageEvent, names: set[str]) -> None:
        """Record whether a page links to a seed. `names` are its URLs in the sources."""
        job, parsed, target = event.job, event.parsed, event.redirect_target
        self._targets.add_seed(self._url_filter.seed(job.seed))  # it may have moved
        redirect = [Link(target, Via.REDIRECT)] if target else []
        if self._targets.linked_by(parsed.links if parsed else redirect):
            result = Verification.CONFIRMED
        elif parsed or event.verdict.reason is Reason.NOT_FOUND:
            result = Verification.DENIED
        else:
            return
        self._unsaved |= {PAGE + name: result.value for name in names}
        is_only_claimed = job.via is Via.BACKLINK and self._linked.isdisjoint(names)
        is_denied = parsed and result is Verification.DENIED
        if is_denied and is_only_claimed and not self._is_wanted(job):
            event.reject(replace(event.verdict, state=State.FETCHED, reason=Reason.NO_BACKLINK))

    def _is_wanted(self, job: Job) -> bool:
        """Return True if the user asked for the page's site. --scope any does not show that."""
        seed = self._url_filter.seed(job.seed)
        is_near = seed.options.scope != "any" or host_of(job.url) in map(host_of, seed.roots)
        return is_near and self._url_filter.in_scope(job.url, job.seed)
