"""Detects mazes: sites of generated text, where every page looks new and no budget runs out."""

from spinrag.model.job import Job
from spinrag.model.url import host_of
from spinrag.policy.traps.novelty import PageSample
from spinrag.policy.traps.pattern_stats import HostPatternStats, PatternRef
from spinrag.policy.traps.probe_urls import sibling_maker
from spinrag.policy.traps.probes import Probe, head_and_tail, probe_maze
from spinrag.policy.traps.state import TrapState

# How many productive pages, linked from their own section, it takes to start a probe.
PAGES_IN_PATTERN = 120  # and four times as many for each further probe
PAGES_IN_SECTION = 200
PAGES_BESIDE_MAZE = 8
STATIC_WEIGHT = 0.02  # files are seldom generated, so they take far longer to raise suspicion


class GeneratedTextDetector:
    """Probes the patterns of one host whose productive pages mostly link to each other."""

    def __init__(
        self, host: str, site: str, host_stats: HostPatternStats, state: TrapState
    ) -> None:
        self._host = host
        self._site = site
        self._host_stats = host_stats
        self._state = state
        self._real_pages: dict[str, PageSample] = {}

    def on_productive_page(self, job: Job, page: PageSample, ref: PatternRef) -> None:
        if not self._is_in_section(job.referrer, ref):
            return
        weight = STATIC_WEIGHT if page.is_static else 1
        ref.stats.self_linked += weight
        ref.section.self_linked += 0 if ref.stats.maze_probes else weight
        if ref.stats.self_linked >= PAGES_BESIDE_MAZE:
            self._real_pages[ref.pattern] = PageSample(page.url, text=head_and_tail(page))

    def is_inside_maze(self, job: Job, ref: PatternRef) -> Probe[bool]:
        """Return whether a job leads from a maze into a maze. Links from outside are followed."""
        if self._is_probe_due(ref):
            yield from self._probe(job, ref)
        if not (ref.stats.is_maze and host_of(job.referrer) == self._host):
            return False
        referrer = self._host_stats.locate(job.referrer)
        is_unprobed_suspect = not referrer.stats.maze_probes and referrer.stats.self_linked > 1
        return referrer.stats.is_maze or (referrer.section.has_maze and is_unprobed_suspect)

    def _is_in_section(self, url: str, ref: PatternRef) -> bool:
        return host_of(url) == self._host and self._host_stats.locate(url).top == ref.top

    def _is_probe_due(self, ref: PatternRef) -> bool:
        stats, section = ref.stats, ref.section
        if stats.is_maze or ref.pattern not in self._real_pages:
            return False
        is_section_suspect = section.has_maze or section.self_linked >= PAGES_IN_SECTION
        if is_section_suspect and not stats.maze_probes:
            return True
        return bool(stats.self_linked >= PAGES_IN_PATTERN * 4**stats.maze_probes)

    def _probe(self, job: Job, ref: PatternRef) -> Probe[None]:
        stats, state = ref.stats, self._state
        stats.is_maze = yield from probe_maze(
            sibling_maker(job.url, stats.examples, state.this_year),
            self._real_pages.pop(ref.pattern),
            lambda page: state.detector.rate(page, self._site, ""),
            lambda url: self._is_in_section(url, ref) and state.is_new(url),
        )
        stats.maze_probes += 1
        ref.section.has_maze |= stats.is_maze
        ref.section.self_linked = 0
        if stats.is_maze and self._host_stats.has_maze_at_root:
            self._host_stats.drop_maze_sections()
