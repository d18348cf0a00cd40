"""Builds the report of `spinrag logs`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from spinrag.model.dates import iso
from spinrag.model.errors import UsageError
from spinrag.model.text import count, one_line
from spinrag.siteowner.known_robots import reason_to_ignore
from spinrag.siteowner.logs.client_stats import BrokenRule, ClientCounter, ClientStats
from spinrag.siteowner.logs.merge import MergedLogs, UnreadLine
from spinrag.siteowner.trap.robots_txt import DEFAULT_TRAP_PATH, traps_noted_in

MAX_HOSTS = 5  # a note names at most this many of the hosts in a log


@dataclass(frozen=True, slots=True)
class RobotActivity:
    """What one robot did, according to the logs."""

    name: str
    """The robot's own name, or its address if it poses as a browser or the log does not say."""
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
    forwarded_for: list[str]
    """The first addresses for which a public address claimed to ask, as a CDN or a forger does."""
    group: str | None
    """The group of robots.txt that it is held to, or None if it obeys none of them."""
    may_ignore: str | None
    """Why it is known to ignore robots.txt at times, if it is."""


@dataclass(frozen=True, slots=True)
class LogReport:
    """The robots in a set of logs, and how much of the logs could be read."""

    robots: list[RobotActivity]
    """The worst robot comes first."""
    lines: int
    requests: int
    other_requests: int
    """The requests of clients that are not listed, which are mostly people."""
    unread: int
    unread_lines: list[UnreadLine]
    trap: str
    notes: list[str]


def check_logs(
    names: Sequence[str], robots_txt: bytes, trap: str | None = None, hosts: Sequence[str] = ()
) -> LogReport:
    """Report on log files, or `-` for standard input. With `hosts`, other hosts are left out."""
    if trap is None:
        trap = next(iter(traps_noted_in(robots_txt)), DEFAULT_TRAP_PATH)
    if not trap.startswith("/") or trap == "/":
        raise UsageError(f"--trap takes a path such as {DEFAULT_TRAP_PATH}, not {trap!r}")
    trap = trap.removesuffix("/") + "/"
    logs, counter = MergedLogs(names), ClientCounter(robots_txt, trap)
    wanted = set(map(_site_name, hosts))
    seen: set[str] = set()
    requests = left_out = 0
    for entry, second in logs:
        if entry.host:
            site = _site_name(entry.host)
            if wanted and site not in wanted:
                left_out += 1
                continue
            if len(seen) < MAX_HOSTS:
                seen.add(site)
        requests += 1
        counter.add(entry, second)
    robots = [_summarise(stats) for stats in counter.clients.values() if stats.is_robot]
    robots.sort(key=lambda r: (-r.trap_visits, -r.disallowed, -r.requests, r.name))
    notes = logs.notes
    if left_out:
        notes.append(f"left out {count(left_out, 'request')} to other hosts")
    elif wanted and requests and not seen:
        notes.append("the log names no hosts, so --host left nothing out")
    if len(seen) > 1 and not wanted:
        notes.append(
            f"the log has several hosts ({one_line(', '.join(sorted(seen)), 200)}), and all were"
            " checked against one robots.txt; --host picks one"
        )
    if counter.evicted_robots:
        notes.append(
            f"too many clients to keep: {count(counter.evicted_robots, 'minor robot')} had to be"
            " dropped, and any that came back is counted from its return"
        )
    others = requests - sum(robot.requests for robot in robots)
    return LogReport(robots, logs.lines, requests, others, logs.unread, logs.examples, trap, notes)


def _site_name(host: str) -> str:
    name, colon, port = host.lower().rpartition(":")
    return (name if colon and port.isdigit() else host.lower()).removeprefix("www.")


def _summarise(stats: ClientStats) -> RobotActivity:
    identity, addresses = stats.identity, [one_line(address) for address in stats.addresses]
    rules = sorted(stats.broken_rules.values(), key=lambda rule: -rule.requests)
    return RobotActivity(
        name=identity.name or addresses[0] or "unknown",
        kind=identity.kind,
        owner=identity.owner,
        agent=one_line(stats.agent),
        addresses=addresses,
        requests=stats.requests,
        peak_per_second=stats.peak_second,
        peak_per_minute=stats.peak_minute,
        first_seen=iso(stats.first) if stats.peak_second else None,
        last_seen=iso(stats.last) if stats.peak_second else None,
        read_robots=stats.robots_requests > 0,
        disallowed=stats.disallowed,
        broken_rules=[
            replace(b, rule=one_line(b.rule), example=one_line(b.example)) for b in rules
        ],
        trap_visits=stats.trap_visits,
        offenders=[one_line(address) for address in stats.offenders],
        forwarded_for=[one_line(address) for address in stats.forwarded_for],
        group=identity.group,
        may_ignore=reason_to_ignore(identity.name),
    )
