"""What `spinrag logs` reports."""

from collections.abc import Sequence
from dataclasses import dataclass

from spinrag.model.dates import iso
from spinrag.model.errors import UsageError
from spinrag.model.text import count, one_line
from spinrag.siteowner.logs.client_stats import ClientCounter, ClientStats
from spinrag.siteowner.logs.merge import Logs, UnreadLine
from spinrag.siteowner.trap.marker import DEFAULT_PATH, traps_noted_in

MAX_HOSTS = 5  # named in a remark


@dataclass(frozen=True, slots=True)
class BrokenRule:
    line_number: int
    rule: str
    requests: int
    example: str


@dataclass(frozen=True, slots=True)
class Visitor:
    name: str
    """What it calls itself, or its address if it poses as a browser or the log does not say."""
    kind: str
    owner: str
    agent: str
    addresses: list[str]
    requests: int
    peak_per_second: int
    peak_per_minute: int
    first_seen: str | None
    last_seen: str | None
    read_robots: bool
    disallowed: int
    broken_rules: list[BrokenRule]
    trap_visits: int
    offenders: list[str]
    """The first addresses from which it broke a rule or entered the trap."""


@dataclass(frozen=True, slots=True)
class LogReport:
    robots: list[Visitor]
    """The worst first."""
    lines: int
    requests: int
    other_requests: int
    """Of those who are not listed: people, mostly."""
    unread: int
    unread_lines: list[UnreadLine]
    trap: str
    notes: list[str]


def check(
    names: Sequence[str], robots_txt: bytes, trap: str | None = None, hosts: Sequence[str] = ()
) -> LogReport:
    """`-` is standard input. With `hosts`, requests that name another host are left out."""
    if trap is None:
        trap = next(iter(traps_noted_in(robots_txt)), DEFAULT_PATH)
    if not trap.startswith("/") or trap == "/":
        raise UsageError(f"--trap takes a path such as {DEFAULT_PATH}, not {trap!r}")
    trap = trap.removesuffix("/") + "/"
    logs, tallies = Logs(names), ClientCounter(robots_txt, trap)
    wanted = set(map(_site, hosts))
    seen: set[str] = set()
    requests = left_out = 0
    for hit, second in logs:
        if hit.host:
            site = _site(hit.host)
            if wanted and site not in wanted:
                left_out += 1
                continue
            if len(seen) < MAX_HOSTS:
                seen.add(site)
        requests += 1
        tallies.add(hit, second)
    robots = [_visitor(tally) for tally in tallies.clients.values() if tally.is_robot]
    robots.sort(key=lambda r: (-r.trap_visits, -r.disallowed, -r.requests, r.name))
    notes = logs.notes
    if left_out:
        notes.append(f"left out {count(left_out, 'request')} to other hosts")
    elif wanted and requests and not seen:
        notes.append("the log names no hosts, so --host left nothing out")
    if len(seen) > 1 and not wanted:
        notes.append(
            f"the log has several hosts ({one_line(', '.join(sorted(seen)), 200)}), and all were"
            " held against one robots.txt; --host picks one"
        )
    if tallies.forgotten:
        notes.append(
            f"too many clients to keep: {count(tallies.forgotten, 'minor robot')} had to make"
            " room, and any that came back is counted from then on"
        )
    others = requests - sum(robot.requests for robot in robots)
    return LogReport(robots, logs.lines, requests, others, logs.unread, logs.examples, trap, notes)


def _site(host: str) -> str:
    name, colon, port = host.lower().rpartition(":")
    return (name if colon and port.isdigit() else host.lower()).removeprefix("www.")


def _visitor(tally: ClientStats) -> Visitor:
    identity, addresses = tally.identity, [one_line(address) for address in tally.addresses]
    breaches = sorted(tally.breaches.values(), key=lambda breach: -breach.requests)
    return Visitor(
        name=identity.name or addresses[0] or "unknown",
        kind=identity.kind,
        owner=identity.owner,
        agent=one_line(tally.agent),
        addresses=addresses,
        requests=tally.requests,
        peak_per_second=tally.peak_second,
        peak_per_minute=tally.peak_minute,
        first_seen=iso(tally.first) if tally.peak_second else None,
        last_seen=iso(tally.last) if tally.peak_second else None,
        read_robots=tally.robots_requests > 0,
        disallowed=tally.disallowed,
        broken_rules=[
            BrokenRule(b.rule.line_number, one_line(b.rule.line), b.requests, one_line(b.example))
            for b in breaches
        ],
        trap_visits=tally.trap_visits,
        offenders=[one_line(address) for address in tally.offenders],
    )
