"""--ascend (Cothey 2004): a directory above a known URL may list files that nothing links to."""

from collections.abc import Mapping
from dataclasses import replace

from spinrag.crawl.extension import EngineExtension, PageEvent
from spinrag.crawl.pipeline.redirects import PERMANENT
from spinrag.crawl.run.refilter import demand_refilter
from spinrag.crawl.run.setup import RunSetup
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extensions.ascend import queries
from spinrag.extensions.ascend.catch_all import (
    CatchAllDetector,
    probe_in,
    redirects_away,
    top_folder,
)
from spinrag.extensions.ascend.parents import MAX_LEVELS, directories_above, guess, guesses_from
from spinrag.model.job import WEAK, Candidate, DiscoveredLink, Job, JobKind, Via
from spinrag.model.schemes.ftp import is_folder
from spinrag.model.url import host_of, is_web
from spinrag.model.verdict import QUEUED, Reason, State, Verdict
from spinrag.policy.pages.autoindex import TreeCopyDetector, is_listing
from spinrag.policy.urls.file_extensions import binary_extension
from spinrag.policy.urls.filter import UrlFilter
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.frontier import queue
from spinrag.store.frontier.states import may_be_guessed
from spinrag.store.read import urls
from spinrag.system.bounded import BoundedCache

REMEMBERED_DIRECTORIES = 50_000
REMEMBERED_PAGES = 100_000

_NOT_SHOWN = {
    Reason.NOT_FOUND,
    Reason.BLOCKED,
    Reason.LOGIN,
    Reason.HTTP_ERROR,
    Reason.SERVER_ERROR,
    Reason.REDIRECT_LOOP,
    Reason.BAD_REDIRECT,
    Reason.EMPTY,
}
"""For a guess, these are no failure: they mean that the server does not show the directory."""


class Ascend(EngineExtension):
    name = "ascent"

    @classmethod
    def on_start(cls, db: Database, run: RunSetup) -> None:
        if "ascend" in run.changed:  # This also changes the scope.
            run.writes += [lambda: queries.reset_cursor(db), lambda: demand_refilter(db)]

    @classmethod
    def on_idle(cls, db: Database) -> bool:
        """Ascend from what `on_page` never sees: files that are only named, and earlier runs."""
        seeds = settings.load_seeds(db)
        if not any(seed.options.ascend for seed in seeds):
            return False
        rules, has_queued = UrlFilter(seeds), False
        for known in queries.unprocessed_urls(db):
            guesses = _guesses_from_stored(known, rules)
            states = urls.states(db, list(guesses))
            if new := [link for url, link in guesses.items() if url not in states]:
                has_queued = True
                with db.transaction():
                    queue.add(db, new)
                    queue.update_host_flags(db, {host_of(link.url) for link in new})
        return has_queued

    def __init__(self, worker: WorkerContext, saved: Mapping[str, str]) -> None:
        super().__init__(worker, saved)
        self._url_filter = worker.link_filter.url_filter
        self._catch_alls: dict[str, CatchAllDetector] = {}
        self._first_url_by_text = BoundedCache[int, str](REMEMBERED_PAGES)
        self._rejected: list[int] = []
        """These are the ids of the guesses that the next commit stores as failed."""
        self._tree_copies = TreeCopyDetector()
        self._guessed = BoundedCache[str, None](REMEMBERED_DIRECTORIES)
        self._linked = BoundedCache[str, None](REMEMBERED_DIRECTORIES)
        """Pages link to these directories. The job of a guess may be older than such a link."""

    def on_lease(self, host: str, saved: Mapping[str, str]) -> None:
        self._catch_alls[host] = CatchAllDetector(saved, self._first_url_by_text)

    def on_release(self, host: str) -> None:
        del self._catch_alls[host]

    def checkpoint_host(self, host: str) -> Mapping[str, str]:
        return self._catch_alls[host].checkpoint()

    def checkpoint(self) -> Mapping[str, str]:
        """`_linked` lacks the links that other workers have found, so the store is asked too."""
        rejected, self._rejected = self._rejected, []
        if rejected:
            batch = self.worker.frontier.batch
            batch.extra_writes.append(lambda db: queries.requeue_linked(db, rejected))
        return {}

    def on_page(self, event: PageEvent) -> None:
        job = event.job
        if job.via is Via.ASCENT and event.status is not None:
            self._check_guess(event)
            if event.verdict.reason is Reason.NO_LISTING:
                self._rejected.append(job.id)
        if self._url_filter.seed(job.seed).options.ascend and _names_real_directories(event):
            self._ascend(event)

    def _check_guess(self, event: PageEvent) -> None:
        """Reject a guess for which the server sent anything but that directory."""
        job, verdict, target = event.job, event.verdict, event.redirect_target
        had_text = job.last and job.last.has_text
        if target and is_web(job.url) and not had_text:
            if redirects_away(job, target, is_temporary=event.status not in PERMANENT):
                event.verdict = _no_listing(f"sent to {target}")
                event.discovered.clear()
                return
        if job.url in self._linked:
            return
        catch_alls = self._catch_alls[host_of(job.url)]
        if event.parsed and (evidence := catch_alls.find_evidence(job, event.parsed)):
            event.reject(_no_listing(evidence))
        elif verdict.reason is Reason.SOFT_404:
            event.reject(_no_listing(verdict.detail))
        elif event.is_final and verdict.reason in _NOT_SHOWN and not had_text:
            event.verdict = _no_listing(verdict.detail)

    def _ascend(self, event: PageEvent) -> None:
        job, parsed = event.job, event.parsed
        above, links = directories_above(job.url), parsed.links if parsed else ()
        followed = {url for url, via, _ in links if via not in WEAK}
        is_index = parsed is not None and (is_folder(job.url) or is_listing(job.url, parsed))
        if parsed and is_index:
            # A listing names the directories around it, open or not, so those stay guesses.
            for url in [url for url in followed if url in above or url in self._guessed]:
                event.candidates[url] = guess(url, job.url)
                followed.remove(url)
            if len(above) <= MAX_LEVELS and self._tree_copies.is_copy(job.url, parsed, above):
                event.parsed = replace(parsed, unproductive=0)
        elif parsed and job.via is Via.ASCENT and is_web(job.url) and len(above) > 1:
            self._propose(event, probe_in(top_folder(job.url)))
        self._linked.update(dict.fromkeys(filter(may_be_guessed, followed)))
        # A page ascends when it is fetched, so that the links of a trap add nothing.
        for url in (job.url, *(url for url, via, _ in links if _is_file(url, via, is_index))):
            if self._url_filter.in_scope(url, job.seed) and not self._is_covered(url, job):
                unlinked = [d for d in directories_above(url) if d not in followed and d != job.url]
                for candidate in guesses_from(url, unlinked):
                    self._propose(event, candidate)

    def _is_covered(self, url: str, page: Job) -> bool:
        """A guess on another host is always proposed, and the owner of that host judges it."""
        host = host_of(page.url)
        return host_of(url) == host and self._catch_alls[host].covers(url)

    def _propose(self, event: PageEvent, candidate: Candidate) -> None:
        if candidate.url not in self._guessed:
            self._guessed[candidate.url] = None
            event.candidates[candidate.url] = candidate


def _guesses_from_stored(
    known: list[queries.SourceUrl], rules: UrlFilter
) -> dict[str, DiscoveredLink]:
    guesses: dict[str, DiscoveredLink] = {}
    for id, url, seed, depth, unproductive in known:
        if not (rules.seed(seed).options.ascend and rules.in_scope(url, seed)):
            continue
        for new in guesses_from(url, [d for d in directories_above(url) if d not in guesses]):
            link = DiscoveredLink(
                new.url, JobKind.PAGE, new.via, max(1, depth - 1), seed, id, QUEUED
            )
            verdict, _ = rules.check(link.url, link.kind, link.via, link.depth, seed)
            if new.url not in guesses and verdict is QUEUED:
                guesses[new.url] = replace(
                    link, unproductive=unproductive, priority=new.priority or 0, note=new.note
                )
    return guesses


def _no_listing(detail: str) -> Verdict:
    return Verdict(State.SKIPPED, Reason.NO_LISTING, detail)


def _names_real_directories(event: PageEvent) -> bool:
    """Return False for a URL that was made up, or that a rule refused, perhaps as a trap's."""
    is_made_up = event.job.via is Via.CONVENTION or event.verdict.reason is Reason.NO_LISTING
    return not is_made_up and (event.status is not None or event.verdict.reason is Reason.ROBOTS)


def _is_file(url: str, via: Via, is_in_listing: bool) -> bool:
    if via is Via.IMAGE:
        return not is_in_listing  # the images of a listing are the server's icons
    if via in WEAK:
        return False
    return bool(binary_extension(url)) if is_web(url) else not url.endswith("/")
