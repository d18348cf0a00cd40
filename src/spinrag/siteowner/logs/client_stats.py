"""Counting what each client did, in memory that does not grow with the log."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count

from spinrag.logs.parser import LogEntry
from spinrag.policy.robots.matcher import Rule
from spinrag.siteowner.logs.agents import MAX_AGENT_CHARACTERS, AgentIdentity, Agents
from spinrag.siteowner.logs.rules import Rules

MAX_CLIENTS = 20_000
MAX_ADDRESSES = 5  # of each robot
MAX_RULES = 100_000  # broken ones, of all robots together
MAX_RECENT = 30_000  # counts of a client's second or minute
MAX_TEXT_CHARACTERS = 200
CACHED = 4096

_CLOCK = 1 << 40  # more than any second


@dataclass(slots=True)
class Violation:
    rule: Rule
    example: str
    requests: int = 0


@dataclass(slots=True)
class ClientStats:
    identity: AgentIdentity
    agent: str
    serial: int
    addresses: list[str]
    requests: int = 0
    robots_requests: int = 0
    disallowed: int = 0
    trap_visits: int = 0
    peak_second: int = 0
    peak_minute: int = 0
    first: int = _CLOCK
    last: int = -1
    offenders: tuple[str, ...] = ()
    breaches: dict[int, Violation] = field(default_factory=dict)

    @property
    def is_robot(self) -> bool:
        """People are not bound by robots.txt, but neither do they read it or find the trap."""
        is_suspect = self.disallowed and self.agent in ("", "-")
        return bool(self.identity.name or self.robots_requests or self.trap_visits or is_suspect)


class _Recent:
    """Counts, of which the oldest are dropped. Logs are only roughly in order of time."""

    def __init__(self) -> None:
        self._new: dict[int, int] = {}
        self._old: dict[int, int] = {}

    def add(self, key: int) -> int:
        number = self._new[key] = (self._new.get(key) or self._old.get(key, 0)) + 1
        if len(self._new) > MAX_RECENT:
            self._old, self._new = self._new, {}
        return number


class ClientCounter:
    """One for each robot by its name, and one for each other client by its address and agent."""

    def __init__(self, robots_txt: bytes, trap: str) -> None:
        self.clients: dict[str | tuple[str, str], ClientStats] = {}
        self.forgotten = 0
        """Robots that had to make room."""
        self._trap = trap
        self._identify = lru_cache(CACHED)(Agents(robots_txt).identify)
        self._broken_by = Rules(robots_txt).broken_by
        self._serials = count(0, _CLOCK)
        self._seconds, self._minutes = _Recent(), _Recent()
        self._breaches = 0

    def add(self, hit: LogEntry, second: int | None) -> None:
        address, agent = hit.address[:64], (hit.agent or "")[:MAX_AGENT_CHARACTERS]
        identity = self._identify(agent)
        key = identity.name or (address, agent)
        tally = self.clients.get(key)
        if tally is None:
            if len(self.clients) >= MAX_CLIENTS:
                self._make_room()
            tally = self.clients[key] = ClientStats(identity, agent, next(self._serials), [address])
        elif len(tally.addresses) < MAX_ADDRESSES and address not in tally.addresses:
            tally.addresses.append(address)
        tally.requests += 1
        if second is not None:
            self._time(tally, second)
        target = hit.target
        if not target.startswith("/"):
            if not target.startswith(("http://", "https://")):
                return  # `*`, or not HTTP at all
            target = "/" + "".join(target.split("/", 3)[3:])
        if target.startswith("/robots.txt") and target[11:12] in "?":
            tally.robots_requests += hit.method == "GET"
            return
        is_trapped = target.startswith(self._trap)
        tally.trap_visits += is_trapped
        if rule := self._broken_by(target, identity.group):
            self._breach(tally, rule, target)
        elif not is_trapped:
            return
        if len(tally.offenders) < MAX_ADDRESSES and address not in tally.offenders:
            tally.offenders += (address,)

    def _time(self, tally: ClientStats, second: int) -> None:
        if second < tally.first:
            tally.first = second
        if second > tally.last:
            tally.last = second
        if (number := self._seconds.add(tally.serial + second)) > tally.peak_second:
            tally.peak_second = number
        if (number := self._minutes.add(tally.serial + second // 60)) > tally.peak_minute:
            tally.peak_minute = number

    def _breach(self, tally: ClientStats, rule: Rule, target: str) -> None:
        tally.disallowed += 1
        breach = tally.breaches.get(rule.line_number)
        if breach is None:
            if self._breaches >= MAX_RULES and tally.breaches:
                return
            self._breaches += 1
            breach = tally.breaches[rule.line_number] = Violation(
                rule, target[:MAX_TEXT_CHARACTERS]
            )
        breach.requests += 1

    def _make_room(self) -> None:
        """Keeps the half that matters most, and of equals the latest, which may still be busy."""
        keys, weights = list(self.clients), list(map(_weight, self.clients.values()))
        for place in sorted(range(len(keys)), key=weights.__getitem__)[: len(keys) // 2]:
            self.forgotten += weights[place] > _CLOCK
            self._breaches -= len(self.clients.pop(keys[place]).breaches)


def _weight(tally: ClientStats) -> int:
    if not tally.is_robot:
        return tally.requests
    is_notable = tally.trap_visits or tally.identity.owner
    return tally.requests + _CLOCK * (3 if is_notable else 2 if tally.disallowed else 1)
