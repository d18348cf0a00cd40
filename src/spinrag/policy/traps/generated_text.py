"""Finding mazes of generated text, where every page looks new and no budget ever runs out."""

from spinrag.model.job import Job
from spinrag.model.url import host_of
from spinrag.policy.traps.novelty import PageSample
from spinrag.policy.traps.pattern_stats import HostPatternStats, PatternRef
from spinrag.policy.traps.probe_urls import sibling_of
from spinrag.policy.traps.probes import Probe, clipped, is_maze
from spinrag.policy.traps.state import TrapState

# Inbred pages before a trial.
IN_PATTERN = 120  # and four times as many for each further trial
IN_SECTION = 200
BESIDE_MAZE = 8
STATIC_WEIGHT = 0.02  # files are seldom generated, so they take far longer to raise suspicion


class GeneratedTextDetector:
    """Of one host."""

    def __init__(
        self, host: str, site: str, ledger: HostPatternStats, knowledge: TrapState
    ) -> None:
        self._host = host
        self._site = site
        self._ledger = ledger
        self._knowledge = knowledge
        self._members: dict[str, PageSample] = {}

    def note_find(self, job: Job, page: PageSample, place: PatternRef) -> None:
        if not self._is_within(job.referrer, place):
            return
        weight = STATIC_WEIGHT if page.is_static else 1
        place.record.inbred += weight
        place.section.inbred += 0 if place.record.maze_trials else weight
        if place.record.inbred >= BESIDE_MAZE:
            self._members[place.pattern] = PageSample(page.url, text=clipped(page))

    def holds(self, job: Job, place: PatternRef) -> Probe[bool]:
        """Whether the job leads from a maze into a maze. A link from outside is still followed."""
        if self._is_due(place):
            yield from self._try(job, place)
        if not (place.record.is_maze and host_of(job.referrer) == self._host):
            return False
        _, _, _, source, section = self._ledger.place(job.referrer)
        return source.is_maze or (section.has_maze and not source.maze_trials and source.inbred > 1)

    def _is_within(self, url: str, place: PatternRef) -> bool:
        return host_of(url) == self._host and self._ledger.place(url).top == place.top

    def _is_due(self, place: PatternRef) -> bool:
        record, section = place.record, place.section
        if record.is_maze or place.pattern not in self._members:
            return False
        is_beside = not record.maze_trials and (section.has_maze or section.inbred >= IN_SECTION)
        return is_beside or record.inbred >= IN_PATTERN * 4**record.maze_trials

    def _try(self, job: Job, place: PatternRef) -> Probe[None]:
        record, knowledge = place.record, self._knowledge
        record.is_maze = yield from is_maze(
            sibling_of(job.url, record.examples, knowledge.this_year),
            self._members.pop(place.pattern),
            lambda page: knowledge.novelties.of(page, self._site, ""),
            lambda url: self._is_within(url, place) and knowledge.is_new(url),
        )
        record.maze_trials += 1
        place.section.has_maze |= record.is_maze
        place.section.inbred = 0
        if record.is_maze and self._ledger.has_maze_at_root:
            self._ledger.drop_chance_sections()
