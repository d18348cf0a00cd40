"""What travels with a host from one worker, or one run, to the next."""

from dataclasses import dataclass

from spinrag.model.verdict import Verdict


@dataclass(frozen=True, slots=True)
class HostState:
    name: str
    last_start: float = 0.0
    rest_until: float = 0.0
    """Both times are by `time.monotonic()`. `store/frontier/host_times.py` converts them."""
    parked: Verdict | None = None
    """Why its URLs are left for a later run."""
    ledger: str = ""
    """What its patterns have yielded, as the trap rules write it."""
    samples: tuple[int, ...] = ()
    """The ids of its latest pages, if the trap rules will want to see them again."""
    slowdown: str = ""
    """What its pace has learnt from strain and refusals, if anything."""


@dataclass(frozen=True, slots=True)
class RobotsFile:
    origin: str
    fetched_at: float
    body: bytes


@dataclass(frozen=True, slots=True)
class Lease:
    state: HostState
    robots: tuple[RobotsFile, ...]
    samples: tuple[tuple[str, str, str], ...] = ()
    """URL, title and the start of the text of each of the state's samples."""
