"""--backlinks: fetching the pages that are said to link to a seed, and checking that they do."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from spinrag.crawl.extension import Explain, Extension, PageEvent
from spinrag.crawl.run.setup import RunSetup
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extensions.backlinks import queries, summary
from spinrag.extensions.backlinks.collect import gather
from spinrag.extensions.backlinks.sources import source_at
from spinrag.extensions.backlinks.verification import (
    LINKED,
    PAGE,
    STATE_NAME,
    Targets,
    Verification,
    saved_as,
    targets_in,
)
from spinrag.model.document import Link
from spinrag.model.errors import UsageError
from spinrag.model.job import WEAK, Job, Via
from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue
from spinrag.store.read import urls
from spinrag.store.write import extension_state

_UNCONFIRMED = Verdict(State.FETCHED, Reason.NO_BACKLINK)


class Backlinks(Extension):
    name = STATE_NAME

    @classmethod
    def validate(cls, options: Options, seeds: Sequence[str]) -> None:
        for path in options.backlinks:
            source_at(Path(path))

    @classmethod
    def needs_single_worker(cls, options: Options, seeds: Sequence[Seed]) -> str:
        return "backlinks"

    @classmethod
    def on_start(cls, db: Database, run: RunSetup) -> None:
        if run.options.backlinks:
            if not run.mode.is_crawl:
                raise UsageError("--backlinks goes with `crawl` alone")
            found = gather(db, run.options.backlinks, run.seeds)  # too slow for a transaction
            run.writes.append(lambda: found.queue(db))

    @classmethod
    def on_idle(cls, db: Database) -> bool:
        """Read a rejected page again if a seed has since moved to its link, or linked to it."""
        if not any(row.reason is Reason.NO_BACKLINK for row in urls.tallies(db)):
            return False
        saved = extension_state.load(db)[cls.name]
        targets = targets_in(saved, {seed.id: seed for seed in settings.load_seeds(db)}.__getitem__)
        denied = queries.denied(db, list(saved_as(PAGE, saved)))
        again = [url for url, links in denied if LINKED + url in saved or targets.are_among(links)]
        with db.transaction():
            requeue.requeue_fetched(db, again)
        return bool(again)

    @classmethod
    def summary(cls, db: Database, options: Options, explain: Explain) -> list[str]:
        return summary.notes(db, options, explain)

    def __init__(self, worker: WorkerContext, saved: Mapping[str, str]) -> None:
        super().__init__(worker, saved)
        self._rules = worker.link_filter.rules
        self._saved = saved
        self._pages = set(saved_as(PAGE, saved))
        self._linked = set(saved_as(LINKED, saved))
        self._unsaved: dict[str, str] = {}

    @cached_property
    def _targets(self) -> Targets:
        """This is made late, because the seeds are not known before the first job."""
        return targets_in(self._saved, self._rules.seed)

    def checkpoint(self) -> Mapping[str, str]:
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    def on_page(self, event: PageEvent) -> None:
        job = event.job
        if names := self._pages.intersection((*job.redirects, job.url)):
            self._verify(event, names)
        for url, via, _ in event.parsed.links if event.parsed else ():
            if url in self._pages and via not in WEAK and self._rules.in_scope(url, job.seed):
                if url not in self._linked and url not in names:
                    self._linked.add(url)
                    self._unsaved[LINKED + url] = ""

    def _verify(self, event: PageEvent, names: set[str]) -> None:
        """Record whether a page links to a seed. `names` are its URLs in the sources."""
        job, seen, target = event.job, event.parsed, event.redirect_target
        self._targets.add_seed(self._rules.seed(job.seed))  # it may have moved
        onward = [Link(target, Via.REDIRECT)] if target else []
        if self._targets.are_among(seen.links if seen else onward):
            result = Verification.CONFIRMED
        elif seen or event.verdict.reason is Reason.NOT_FOUND:
            result = Verification.DENIED
        else:
            return
        self._unsaved |= {PAGE + name: result.value for name in names}
        is_only_claimed = job.via is Via.BACKLINK and self._linked.isdisjoint(names)
        if seen and result is Verification.DENIED and is_only_claimed and not self._is_wanted(job):
            event.reject(replace(_UNCONFIRMED, detail=event.verdict.detail))

    def _is_wanted(self, job: Job) -> bool:
        """Return True if the user asked for the page's site. --scope any does not show that."""
        seed = self._rules.seed(job.seed)
        is_near = seed.options.scope != "any" or host_of(job.url) in map(host_of, seed.roots)
        return is_near and self._rules.in_scope(job.url, job.seed)
