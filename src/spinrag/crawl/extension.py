"""What a strategy is shown, and what it may say."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from spinrag.model.job import Candidate, Job, Rating, Waiting
from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.model.verdict import Verdict
from spinrag.model.visit import Seen


@dataclass(slots=True)
class PageEvent:
    """What became of a job. Each strategy in turn may change all but `job` and `status`."""

    job: Job
    status: int | None
    seen: Seen | None
    """None unless a page was read, and its links may be followed."""
    verdict: Verdict
    is_final: bool
    """False if the job is to be tried again."""
    leads: dict[str, Candidate] = field(default_factory=dict)
    """By URL. One takes the place of the page's link to that URL, if there is such a link."""
    relevance: float | None = None
    ratings: list[Rating] = field(default_factory=list)

    def turn_down(self, verdict: Verdict) -> None:
        """A page that was read: it is not indexed, and leads nowhere."""
        self.verdict, self.seen = verdict, None
        self.leads.clear()


@dataclass(frozen=True, slots=True)
class ExtensionContext:
    options: Options
    seed: Callable[[int], Seed]
    in_scope: Callable[[str, int], bool]
    """Whether a URL lies in the scope of the seed with this id."""


class Strategy:
    """One for each worker. What it saves is committed together with the steps that led to it."""

    name: str

    def __init__(self, setting: ExtensionContext, saved: Mapping[str, str]) -> None:
        self.setting = setting

    def consider(self, step: PageEvent) -> None:
        raise NotImplementedError

    def unsaved(self) -> Mapping[str, str]:
        """The parts of its state that have changed since it was last asked, under any keys."""
        return {}


class QueueScorer(Strategy):
    """A strategy that orders the whole queue. The store's thread asks, while steps go on."""

    def rate(self, waiting: Waiting) -> Rating | None:
        """None if the rating that it has is near enough."""
        raise NotImplementedError

    def cutoff(self) -> tuple[float, str] | None:
        """The priority above which a host's best URL is no longer worth a request, and why."""
        raise NotImplementedError
