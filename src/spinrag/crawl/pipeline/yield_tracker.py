"""Applying the rules of `policy/low_yield` to the jobs of one host."""

from collections.abc import Iterable
from functools import partial

from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.crawl.pipeline.page import Page
from spinrag.crawl.pipeline.trap_detector import TrapContext
from spinrag.crawl.workers.context import WorkerContext
from spinrag.model.document import PageType
from spinrag.model.job import EXEMPT, NEXT_RUN, SKIPPABLE, Job, JobKind
from spinrag.model.language import names_a_language
from spinrag.model.url import host_of, is_web, split
from spinrag.model.verdict import QUEUED, Flag, Reason, State, Verdict
from spinrag.model.visit import Outcome, ParsedPage
from spinrag.policy.low_yield.patterns import (
    differs_only_in_numbers,
    is_numbered,
    masked_path,
    with_any_value,
)
from spinrag.policy.low_yield.views import ViewChange
from spinrag.policy.low_yield.waste import waste_of
from spinrag.policy.low_yield.yields import MANY_SAMPLES, PatternYield, Prospect, Waste
from spinrag.policy.pages.version_folders import version_folders
from spinrag.policy.traps.state import ALLOW_ALL
from spinrag.store.frontier import requeue
from spinrag.system.bounded import BoundedCache

REMEMBERED_SAMPLES = 1_000
TOLERATED_DEBT = 15  # unproductive pages, as the menus of a healthy site have them too

_NO_PAGE = (Reason.EMPTY, Reason.SOFT_404)


class YieldTracker:
    """Learns what the URL patterns of one host give. It postpones and skips the poor ones."""

    def __init__(
        self, host: HostQueue, worker: WorkerContext, traps: TrapContext, may_skip: bool
    ) -> None:
        """Without `may_skip`, it only changes the order of the jobs."""
        self._host = host
        self._yields = host.pattern_stats.yields
        self._frontier = worker.frontier
        self._shared = traps.state
        self._copies = traps.copies
        self._views = traps.views
        self._may_skip = may_skip and ALLOW_ALL not in traps.state.allowed
        self._referrers = BoundedCache[str, str](REMEMBERED_SAMPLES)
        """For each wasted request, the page that led to it."""
        self._first_paths = BoundedCache[str, str](REMEMBERED_SAMPLES)
        """For each numbered parameter that changed nothing, such as `page=2`, its first path."""

    def prospect_of(self, job: Job) -> Prospect:
        is_new_link = _is_tracked(job) and job.depth > 0 and job.last is None
        if not (is_new_link and self._frontier.scheduler.may_postpone):
            return Prospect.CONTENT
        # The suspects of a trap must not overtake its lists, and use up the budget of both.
        is_suspect = job.unproductive and self._host.pattern_stats.debt > TOLERATED_DEBT
        is_doubtful = is_suspect or self._is_another_version(job.url)
        least = Prospect.DOUBTFUL if is_doubtful else Prospect.CONTENT
        return max(least, self._yields.prospect_of(job))

    def _is_another_version(self, url: str) -> bool:
        """Return whether the same path is known outside the URL's version folder."""
        return not all(self._shared.is_new(f.before + f.rest) for f in version_folders(url))

    async def check(self, job: Job) -> Verdict | None:
        """Return the verdict that skips a job, or None to leave the job to the trap rules.

        QUEUED means that the job is fetched in spite of its low yield, as a further sample or
        because of --allow-trap. The trap rules are then not asked.
        """
        if not (self._may_skip and _is_skippable(job)):
            return None
        host, yields = self._host, self._yields
        if "?" in job.url and (pattern := await self._view_pattern(job)):
            # The trap rules still judge these samples, as a shop has many parameters to sample.
            return QUEUED if self._is_allowed(job, pattern) else self._skip(job, pattern)
        if not (samples := [one.samples for one in yields.without_pages(job.url)]):
            return None
        if self._is_allowed(job):
            return QUEUED
        if max(samples) < MANY_SAMPLES and self.prospect_of(job) is Prospect.WASTE:
            await host.wait_until_idle()  # the answers that are under way may settle it
        if not (pattern := yields.low_pattern(job)):
            return None
        if self._continues_a_series(job, pattern) or self._lacks_an_original(job, pattern):
            return None
        return self._skip(job, pattern) or QUEUED

    def _is_allowed(self, job: Job, *other_patterns: str) -> bool:
        names = *self._yields.names_of(job.url), *other_patterns
        return self._shared.is_allowed(*(self._host.name + name for name in names))

    def _skip(self, job: Job, pattern: str) -> Verdict | None:
        """Return the verdict that skips a job, or None if it is to be a further sample."""
        stats, subject = self._yields.patterns[pattern], self._host.name + pattern
        if stats.take_sample(job.label):
            return None
        return Verdict(State.SKIPPED, Reason.LOW_YIELD, f"{subject} {stats.evidence}", subject)

    async def _view_pattern(self, job: Job) -> str | None:
        """Return a pattern if the job only adds parameters that give views to a stored page."""
        parameters = self._yields.parameters_of(job.url)
        removable = [one for one, name in parameters.items() if self._gives_a_view(job, name)]
        if not (removable and (original := await self._views.original_of(job.url, removable))):
            return None
        pattern = parameters[original.added[0]]
        return pattern if self._gives_a_view(job, pattern) else None  # an answer may have come

    def _gives_a_view(self, job: Job, pattern: str) -> bool:
        stats = self._yields.yield_of(pattern)
        if not stats.gives_only_views(masked_path(job.url)):
            return False
        if is_numbered(pattern) and differs_only_in_numbers(job.url, job.referrer):
            return False
        # What may be paging is followed from each page that had something new.
        return not stats.has_new_rows or job.referrer in self._referrers

    def _continues_a_series(self, job: Job, pattern: str) -> bool:
        """Return whether a job is the next page of its referrer. Any number may lie behind it."""
        if differs_only_in_numbers(job.url, job.referrer):
            return True
        is_plain = "?" not in job.url and self._is_own(job.referrer)
        return is_plain and pattern in self._yields.names_of(job.referrer)

    def _lacks_an_original(self, job: Job, pattern: str) -> bool:
        """Return whether a parameter made copies of other pages, but this one has no plain URL."""
        base, _, query = job.url.partition("?")
        if not query or Waste.COPY not in self._yields.patterns[pattern].wasted:
            return False
        is_sampled_path = pattern.startswith(split(base)[1] + "?")
        is_linked_from_it = job.referrer.partition("?")[0] == base
        return not (is_sampled_path or is_linked_from_it) and self._shared.is_new(base)

    def expects_a_refusal(self, job: Job) -> bool:
        """Return whether a job samples a closed part of an open site. That is no block."""
        if not _is_tracked(job):
            return False
        is_closed = any(Waste.LOGIN in one.wasted for one in self._yields.without_pages(job.url))
        return is_closed and self._yields.has_content

    async def on_outcome(self, outcome: Outcome, page: Page) -> None:
        """Learn from the final answer to a request. A URL that gave a page before is ignored."""
        job, parsed, verdict = outcome.job, outcome.parsed, outcome.verdict
        was_page = job.last and job.last.has_text
        if was_page or not (_is_tracked(job) and outcome.due in (None, NEXT_RUN)):
            return
        if waste := waste_of(outcome):
            self._count_waste(job, waste, self._yields.names_of(job.url))
        elif parsed and verdict.reason not in _NO_PAGE:
            is_expected = any(Waste.COPY in p.wasted for p in self._yields.without_pages(job.url))
            is_copy = await self._copies.is_copy(job, parsed, page.digest, is_expected)
            needs_scripts = verdict.flag is Flag.NEEDS_SCRIPTS
            is_view = "?" in job.url and await self._learn_parameters(job, parsed, needs_scripts)
            if needs_scripts or not (is_copy or is_view):
                self._count_page(job, parsed.document.page_type == PageType.LISTING)
            # In a translation, or in the files of another version, the next page may differ.
            elif is_copy and not (page.sample.is_static or names_a_language(split(job.url)[1])):
                self._count_waste(job, Waste.COPY, self._yields.names_of(job.url))

    async def _learn_parameters(self, job: Job, page: ParsedPage, needs_scripts: bool) -> bool:
        """Count a page for the parameters that it adds to a stored one. Return True for a view."""
        parameters = self._yields.parameters_of(job.url)
        if all(self._yields.yield_of(name).real for name in parameters.values()):
            return False
        if not (original := await self._views.original_of(job.url, parameters)):
            return False
        change = await self._views.change_of(job.url, page, original.url)
        added = {one: parameters[one] for one in original.added}
        paging = [name for one, name in added.items() if self._is_paging(job, one, name, change)]
        if needs_scripts or change is ViewChange.CONTENT:
            self._count_real(added.values())
        elif paging:
            self._count_real(paging)
        elif change is ViewChange.NEW_ROWS:
            self._note_new_rows({*added.values(), *map(with_any_value, added.values())})
        elif change is not ViewChange.FEW_LINES and not names_a_language("?" + "&".join(added)):
            self._count_waste(job, Waste.VIEW, added.values())
            return True
        return False

    def _is_paging(self, job: Job, parameter: str, pattern: str, change: ViewChange) -> bool:
        """Return whether a parameter is a page number, whatever its page shows this time.

        Such a number changes the rows, or else comes up on several paths, as no reply's id does.
        """
        if change is not ViewChange.NONE:
            return is_numbered(pattern)
        path = job.url.partition("?")[0]
        return pattern.endswith("{n}") and self._first_paths.use_or_add(parameter, path) != path

    def _note_new_rows(self, patterns: Iterable[str]) -> None:
        for pattern, stats in self._yields.to_update(patterns):
            if not stats.has_new_rows:
                stats.has_new_rows = True
                self._restore(pattern, stats)

    def _count_waste(self, job: Job, waste: Waste, patterns: Iterable[str]) -> None:
        self._referrers[job.url] = job.referrer
        if job.label != EXEMPT:
            for _, stats in self._yields.to_update(patterns):
                stats.add_waste(job, waste, masked_path(job.url))

    def _count_real(self, patterns: Iterable[str], is_list: bool = False) -> None:
        for pattern, stats in self._yields.to_update(patterns):
            stats.lists += is_list
            stats.pages += not is_list
            self._restore(pattern, stats)

    def _count_page(self, job: Job, is_list: bool) -> None:
        """Count a real page for its own patterns, and for the wasted requests that led to it."""
        yields = self._yields
        self._count_real(yields.names_of(job.url), is_list)
        referrers: dict[str, None] = {}
        url = job.referrer
        while self._is_own(url) and url not in referrers:
            referrers[url], url = None, self._referrers.get(url, "")
        names = {name for url in referrers for name in yields.names_of(url)}
        wasted = filter(self._referrers.__contains__, referrers)
        for pattern in names.union(*(yields.parameters_of(url).values() for url in wasted)):
            if (known := yields.patterns.get(pattern)) and not known.real:
                known.leads += 1
                self._restore(pattern, known)

    def _restore(self, pattern: str, stats: PatternYield) -> None:
        """Queue the URLs that were skipped for a pattern, now that it has proved useful."""
        if stats.skipped:
            stats.skipped = 0
            restore = partial(requeue.restore_pattern, pattern=self._host.name + pattern)
            self._frontier.batch.extra_writes.append(restore)

    def _is_own(self, url: str) -> bool:
        return is_web(url) and host_of(url) == self._host.name


def _is_tracked(job: Job) -> bool:
    return job.kind is JobKind.PAGE and is_web(job.url)


def _is_skippable(job: Job) -> bool:
    """Return False for what the user or the site has asked for, and for a second visit."""
    return _is_tracked(job) and job.via in SKIPPABLE and job.label != EXEMPT and job.depth > 0
