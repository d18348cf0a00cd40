"""Which well-known robots may read and index which parts of the site."""

from collections import defaultdict
from collections.abc import Iterator

from spinrag.model.url import origin_of, split
from spinrag.model.verdict import Reason
from spinrag.policy.robots.matcher import Robots
from spinrag.siteowner.audit.access_control import lock_on
from spinrag.siteowner.audit.report import Permission, RobotAccess, Share
from spinrag.siteowner.audit.site import AGENTS, ANYONE, AuditedSite
from spinrag.siteowner.known_robots import ROBOTS

MAX_RULES = 200  # that make a part of their own, for each origin; all of them are obeyed
MAX_TOPS = 30  # top folders, and pages beside them that have a lock or a noindex

_Case = tuple[frozenset[str], frozenset[str]]
"""Of a URL: the agents that may read it, and those that may index it."""


def access(site: AuditedSite) -> tuple[RobotAccess, ...]:
    """The robots that the site does not name come last."""
    cases: dict[str, set[_Case]] = defaultdict(set)
    areas = {origin: _Area(site, origin) for origin in site.robots if site.is_inside(origin)}
    for url in _pages(site):
        if area := areas.get(origin_of(url)):
            cases[area.part_of(url)].add(area.case_of(url))
    for area in areas.values():
        for part, url in area.samples():
            if part not in cases:
                cases[part].add(area.case_of(url))

    alike: dict[tuple[Permission, ...], list[str]] = defaultdict(list)
    for agent in AGENTS if cases else ():
        alike[tuple(_permission(part, cases[part], agent) for part in sorted(cases))].append(agent)
    groups = (
        RobotAccess(tuple(r for r in ROBOTS if r.token in agents), ANYONE in agents, parts)
        for parts, agents in alike.items()
    )
    return tuple(sorted(groups, key=lambda group: group.includes_others))


def _pages(site: AuditedSite) -> Iterator[str]:
    for url, answer in site.answers.items():
        if (answer.is_served or lock_on(site, url)) and url not in site.observer.sitemaps:
            yield url
    for url, _, _, verdict in site.fates():
        if verdict.reason is Reason.ROBOTS and url not in site.answers:
            yield url


class _Area:
    """One origin, in parts: the paths of its rules, its top folders, and the rest."""

    def __init__(self, site: AuditedSite, origin: str) -> None:
        self._site = site
        self._origin = origin
        self._robots = site.robots[origin]
        paths = (rule.path for rule in self._robots.rules if rule.path.startswith(("/", "*")))
        self._paths = [path for path in dict.fromkeys(paths) if path.strip("/*")][:MAX_RULES]
        lines = "".join(f"\nDisallow: {path}" for path in self._paths)
        self._longest = Robots.parse(f"User-agent: *{lines}".encode())
        self._tops: set[str] = set()
        self._groups: dict[str, set[str]] = defaultdict(set)
        for agent in AGENTS:
            self._groups[self._robots.addressed_as(agent)].add(agent)

    def part_of(self, url: str) -> str:
        if rule := self._longest.deciding_rule(url, ANYONE):
            return self._part(rule.path)
        top, slash, _ = split(url)[1].partition("?")[0][1:].partition("/")
        site, part = self._site, self._part(f"/{top}{slash}")
        stands_out = slash or lock_on(site, url) or (url in site.answers and site.noindex_on(url))
        if stands_out and (part in self._tops or len(self._tops) < MAX_TOPS):
            self._tops.add(part)
            return part
        return self._part("/")

    def _part(self, path: str) -> str:
        return self._origin + "/" * path.startswith("*") + path

    def samples(self) -> Iterator[tuple[str, str]]:
        """A URL for each part that a rule makes. It is judged, and never asked for."""
        for part in map(self._part, ("/", *self._paths)):
            yield part, part.removesuffix("$").replace("*", "x")

    def case_of(self, url: str) -> _Case:
        groups = (agents for name, agents in self._groups.items() if self._robots.allows(url, name))
        readers = frozenset[str]().union(*groups)
        if lock_on(self._site, url):
            readers = frozenset()
        return readers, readers.difference(
            self._site.noindex_on(url) if url in self._site.answers else ()
        )


def _permission(part: str, cases: set[_Case], agent: str) -> Permission:
    def share(verdicts: set[bool]) -> Share:
        return Share.SOME if len(verdicts) > 1 else Share.ALL if True in verdicts else Share.NONE

    read, index = ({agent in case[side] for case in cases} for side in (0, 1))
    return Permission(part, share(read), share(index))
