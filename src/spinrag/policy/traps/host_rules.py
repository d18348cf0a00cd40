"""The trap rules for one host: they count what each page yields, and decide which jobs to block."""

from collections import deque
from collections.abc import Iterable

from spinrag.model.job import Job, JobKind
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, Verdict
from spinrag.policy.traps.budget import is_within_budget
from spinrag.policy.traps.generated_text import GeneratedTextDetector
from spinrag.policy.traps.gopher_depth import DepthProbe
from spinrag.policy.traps.gopher_urls import is_web_form
from spinrag.policy.traps.novelty import Novelty, PageSample, tokens_of
from spinrag.policy.traps.pattern_stats import HostPatternStats, PatternRef, PatternStats
from spinrag.policy.traps.probes import (
    Boundedness,
    Probe,
    content_words,
    head_and_tail,
    probe_pattern,
)
from spinrag.policy.traps.session_params import IrrelevantParams
from spinrag.policy.traps.state import TrapState, trap_verdict
from spinrag.policy.traps.url_pattern import is_plain_path, segments_of, url_pattern_of

MAX_WORDS = 1_000  # remembered from the unproductive pages of one pattern
EARLY_PROBE_PAGES = 100  # terse pages are probed before their list page can be blocked
FEW_PAGES = 10  # fewer say little about a pattern
SAMPLED_CHARACTERS = 500  # a shorter text is always read
SAMPLED_LINKS = 100  # of a page, whose URLs are searched for its codes

_NEGATIONS = {"no", "not", "nothing", "none", "empty", "sorry", "geen", "niet", "niets"}


class HostTrapRules:
    """Applies all rules that look at a single host. `wildcard_dns` covers whole domains."""

    def __init__(
        self, host: str, site: str, host_stats: HostPatternStats, state: TrapState
    ) -> None:
        """`site` is the domain of `host`. Text is new if no page of that domain has shown it."""
        self._host = host
        self._site = site
        self._host_stats = host_stats
        self._state = state
        self._parameters = IrrelevantParams(host_stats.irrelevant_params, state)
        self._mazes = GeneratedTextDetector(host, site, host_stats, state)
        self._depth_probe = DepthProbe(state)
        self._words: dict[str, set[str]] = {}
        self._pages_to_skip: dict[str, int] = {}
        self._recent_folders: deque[str] = deque(maxlen=20)
        self._evidence: dict[str, str] = {}
        """The evidence when each pattern was first blocked, so that all its URLs share it."""

    def check(self, job: Job) -> Probe[Verdict | None]:
        """Return the verdict that blocks this job, if any. This may first probe a few URLs."""
        if name := self._parameters.duplicating_param(job.url, job.id):
            label = f"{self._host}:{name}"
            evidence = "makes no difference, and the page was fetched with another value"
            if not self._state.is_allowed(label):
                return trap_verdict(Reason.IDLE_PARAMETER, label, evidence)
        ref = self._host_stats.locate(job.url)
        label = self._host + ref.pattern
        group_label = self._host + (f"{ref.template}?*" if "?" in job.url else f"/{ref.top}/...")
        if self._state.is_allowed(label, group_label):
            return None
        verdict = yield from self._check_yield(job, ref, label, group_label)
        if is_web_form(job.url):
            return (yield from self._depth_probe.review(job, label, verdict))
        return verdict

    def _check_yield(
        self, job: Job, ref: PatternRef, label: str, group_label: str
    ) -> Probe[Verdict | None]:
        if (yield from self._mazes.is_inside_maze(job, ref)):
            evidence = "gives new text and new links for URLs that we made up"
            return trap_verdict(Reason.MAZE, label, evidence)
        if ref.stats.details >= EARLY_PROBE_PAGES or not is_within_budget(job, ref):
            yield from self._probe_pattern(job, ref)
        return None if is_within_budget(job, ref) else self._block(ref, label, group_label)

    def _probe_pattern(self, job: Job, ref: PatternRef) -> Probe[None]:
        """Before a pattern is first blocked, probe whether it ends by itself."""
        stats, words = ref.stats, self._words.get(ref.pattern)
        # Mere copies under composed URLs are not worth having, whether they end or not.
        has_details = stats.details * 2 > stats.unproductive
        is_worth_having = has_details or is_plain_path(job.url, job.referrer)
        may_probe = stats.boundedness is Boundedness.UNTRIED and job.kind is JobKind.PAGE
        if words is None or not may_probe or not (is_worth_having or stats.trusted_unproductive):
            return
        probe = probe_pattern(job.url, stats.examples, words, self._state.this_year)
        stats.boundedness, stats.evidence, empty_page = yield from probe
        if empty_page:
            stats.empty_page_lacks_codes = not self._has_new_codes(empty_page, ref)
            stats.negation = min((content_words(empty_page) - words) & _NEGATIONS, default="")
        if stats.is_bounded and is_worth_having:
            ref.clear_debt()

    def _block(self, ref: PatternRef, label: str, group_label: str) -> Verdict:
        stats = ref.stats
        wasted = stats.unproductive + stats.trusted_unproductive
        if stats.evidence:
            evidence = f"gave nothing new in {wasted} requests, and {stats.evidence}"
        elif "&" in ref.pattern or wasted < FEW_PAGES:
            label = group_label
            evidence = f"has many variants, which gave nothing new in {ref.section.debt} requests"
        else:
            evidence = f"gave nothing new in {wasted} requests"
        return trap_verdict(Reason.TRAP, label, self._evidence.setdefault(label, evidence))

    def restore_page(self, page: PageSample) -> None:
        """Remember a page of an earlier run, so that similar pages do not count as new."""
        ref = self._host_stats.locate(page.url)
        if self._state.detector.rate(page, self._site, ref.template) < Novelty.TEXT:
            self._remember_words(ref, page)

    def on_page(self, job: Job, page: PageSample, new_links: Iterable[str]) -> Novelty:
        """Count a fetched page in the statistics, and return how new it was."""
        if not is_web_form(page.url):  # menus that differ only in their numbers are the rule
            self._parameters.learn(page)
        ref = self._host_stats.locate(job.url)
        novelty = self._novelty_of(page, ref)
        if novelty:
            self._add_path_names(job, novelty)
            ref = self._host_stats.locate(job.url)
        if novelty >= Novelty.WORD:
            self._mazes.on_productive_page(job, page, ref)
        elif job.unproductive:
            self._remember_words(ref, page)
            has_codes = self._has_new_codes(page, ref)
            is_entry = novelty is Novelty.DETAIL and _has_content(page, has_codes, ref.stats)
            if novelty is Novelty.NOTHING:  # further filters on known rows are no entries of a list
                same_path = job.url.partition("?")[0] + "?"
                new_links = (url for url in new_links if not url.startswith(same_path))
            if is_entry or self._leads_to_real_pages(ref, new_links):
                novelty = Novelty.WORD
        return ref.count_request(job, novelty)

    def _novelty_of(self, page: PageSample, ref: PatternRef) -> Novelty:
        """Rate a page. That is costly, so files in a productive pattern are only sampled."""
        detector, to_skip = self._state.detector, self._pages_to_skip.get(ref.pattern, 0)
        if to_skip > 0 and page.is_static and len(page.text) > SAMPLED_CHARACTERS:
            self._pages_to_skip[ref.pattern] = to_skip - 1
            return Novelty.NOTHING if detector.is_copy(page, self._site) else Novelty.TEXT
        novelty = detector.rate(page, self._site, ref.template)
        if novelty is Novelty.TEXT and ref.stats.productive >= FEW_PAGES and not to_skip:
            self._pages_to_skip[ref.pattern] = FEW_PAGES
        return novelty

    def _add_path_names(self, job: Job, novelty: Novelty) -> None:
        """Give a folder whose pages link to each other its own patterns.

        That keeps /a/item/7 apart from /a/day/7. Sections that the seed links to get their own
        patterns too. The made-up names of a maze do not.
        """
        parts = url_pattern_of(job.url)
        is_inner = segments_of(job.url)[:1] == segments_of(job.referrer)[:1]
        is_series = "{" in parts.folder + parts.rest or parts.query
        if (job.depth <= 1 or is_inner) and (novelty >= Novelty.WORD or is_series):
            self._host_stats.add_section(job.url)
        folder = parts.folder
        if folder and segments_of(job.url)[:2] == segments_of(job.referrer)[:2]:
            name = f"{self._host_stats.locate(job.url).top}/{folder}"
            if name in self._recent_folders:
                self._host_stats.add_folder(name)
            self._recent_folders.append(name)

    def _remember_words(self, ref: PatternRef, page: PageSample) -> None:
        words = self._words.setdefault(ref.pattern, set())
        if len(words) < MAX_WORDS:
            words |= content_words(page)

    def _has_new_codes(self, page: PageSample, ref: PatternRef) -> bool:
        """Return whether a page has a new image, number or code that is no date and in no URL."""
        urls = " ".join((page.url, *(link.url for link in page.links[:SAMPLED_LINKS])))
        tokens = set(tokens_of(head_and_tail(page))).difference(tokens_of(urls))
        codes = (t for t in tokens if not (t.isalpha() or (t.isdecimal() and len(t) in (1, 2, 4))))
        scope = self._site, ref.pattern, "codes"
        return self._state.detector.add_tokens(scope, (*codes, *page.images))

    def _leads_to_real_pages(self, ref: PatternRef, new_links: Iterable[str]) -> bool:
        """Return whether a page links into a finite pattern, as a list of terse products does."""
        targets = (self._host_stats.locate(u).stats for u in new_links if host_of(u) == self._host)
        finite = (stats for stats in targets if stats.boundedness is Boundedness.FINITE)
        return any(stats is not ref.stats and stats.unproductive < FEW_PAGES for stats in finite)


def _has_content(page: PageSample, has_codes: bool, stats: PatternStats) -> bool:
    """Return whether a terse page plainly has more than the empty page that a probe fetched.

    A list may have a thousand short entries before its endless, empty tail.
    """
    lacks_negation = bool(stats.negation) and stats.negation not in content_words(page)
    return lacks_negation or (has_codes and stats.empty_page_lacks_codes)
