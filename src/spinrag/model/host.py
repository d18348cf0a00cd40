"""The state of a host that passes from one worker, or one run, to the next."""

from dataclasses import dataclass

from spinrag.model.verdict import Verdict


@dataclass(frozen=True, slots=True)
class HostState:
    """The stored state of a host's throttle and trap detector."""

    name: str
    last_start: float = 0.0
    rest_until: float = 0.0
    """Both times are by `time.monotonic()`. `store/frontier/host_times.py` converts them."""
    suspension: Verdict | None = None
    """If the host is suspended, this says why its URLs are left for a later run."""
    pattern_stats: str = ""
    """The trap detector keeps its statistics on the host's URL patterns here, as JSON."""
    samples: tuple[int, ...] = ()
    """These are the ids of its latest pages, if the trap detector will need them again."""
    slowdown: str = ""
    """The throttle keeps here how far it has backed off after slow answers and refusals."""


@dataclass(frozen=True, slots=True)
class RobotsFile:
    """The robots.txt of one origin, as it was fetched."""

    origin: str
    fetched_at: float
    body: bytes


@dataclass(frozen=True, slots=True)
class Lease:
    """All that a worker receives when it takes over a host."""

    state: HostState
    robots: tuple[RobotsFile, ...]
    samples: tuple[tuple[str, str, str], ...] = ()
    """Each holds the URL, the title and the start of the text of one of `state.samples`."""
