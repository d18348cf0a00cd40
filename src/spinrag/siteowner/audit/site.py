"""All that is known of the site under audit."""

import time
from collections.abc import Iterator
from functools import cached_property

from spinrag.model.job import JobKind, Via
from spinrag.model.options import Options
from spinrag.model.text import one_line
from spinrag.model.url import MAX_URL_CHARACTERS, Base, host_of, is_web, origin_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.robots.matcher import Robots, Rule
from spinrag.policy.urls.filter import UrlFilter
from spinrag.siteowner.audit import queries
from spinrag.siteowner.audit.crawl_mode import AuditMode
from spinrag.siteowner.known_robots import ROBOTS
from spinrag.siteowner.trap.marker import traps_noted_in
from spinrag.store import settings
from spinrag.store.db.database import Database
from spinrag.store.read import urls

ANYONE = "*"
AGENTS = (ANYONE, *(robot.token for robot in ROBOTS))
MAX_HOPS = 20
WALLS = (Reason.LOGIN, Reason.BLOCKED)


class AuditedSite:
    def __init__(self, db: Database, observer: AuditMode, options: Options, probe: bool) -> None:
        self.db = db
        self.observer = observer
        self.options = options
        self.probe = probe
        self.now = time.time()
        [self.seed] = settings.load_seeds(db)
        self.answers = observer.answers
        self.files = queries.robots_files(db)
        self.robots = {origin: Robots.parse(body) for origin, body in self.files.items()}
        self.parked = urls.parked_hosts(db)
        self.failures: dict[str, Verdict] = {}
        """Why the URLs that the checks asked for gave no answer."""
        self.behind: dict[str, str] = {}
        """The links on the pages that were probed, each with the first page that has it."""
        self.past_cuts: dict[str, str] = {}
        """Likewise, the new links on the pages that the crawl cut as traps."""
        self.finite: set[str] = set()
        """The patterns that the crawl cut as traps, and that came to an end after all."""
        self.ending = ""
        """What cut the checks short, if anything did."""
        self._admission = UrlFilter([self.seed])

    def fates(self) -> Iterator[queries.UrlVerdict]:
        for fate in queries.fates(self.db):
            if is_web(fate.url):
                yield fate._replace(verdict=self.failures.get(fate.url, fate.verdict))

    def failed(self) -> dict[str, Verdict]:
        """The URLs that were due for a request, and have no answer."""
        found = {
            url: verdict
            for url, _, _, verdict in self.fates()
            if verdict.state in (State.FAILED, State.QUEUED) and verdict.reason
        }
        return {url: v for url, v in (found | self.failures).items() if url not in self.answers}

    def holdup(self, url: str, verdict: Verdict) -> Reason:
        """Why it has no answer: its own reason, or else that for which its host was paused."""
        return verdict.reason or self.parked.get(host_of(url), verdict).reason

    def covers(self, url: str) -> bool:
        """Whether the scope and the filters take it in."""
        verdict, _ = self._admission.judge(url, JobKind.PAGE, Via.LINK, 0, self.seed.id)
        return is_web(url) and verdict.state is not State.SKIPPED

    def is_inside(self, origin: str) -> bool:
        """Whether it serves pages of the site, and not just a sitemap."""
        return (
            self.is_own(origin)
            or self._admission.in_scope(origin + "/", self.seed.id)
            or (origin in map(origin_of, self.seed.roots))
        )

    def is_own(self, url: str) -> bool:
        """Whether it is on the host that the user named."""
        return is_web(url) and host_of(url) == host_of(self.seed.url)

    def bar(self, url: str, agent: str) -> Rule | None:
        robots = self.robots.get(origin_of(url))
        rule = robots.deciding_rule(url, agent) if robots else None
        return None if rule is None or rule.allow else rule

    def sign_on(self, url: str) -> Rule | None:
        """The rule that closes `url` to robots at large, or that names it for some.

        To shut one robot out of the whole site marks no page as private.
        """
        rule = self.bar(url, ANYONE) or self.bar(url, self.options.robot_name)
        if rule is None and (named := self.named.get(url)) and url != origin_of(url) + "/":
            return named
        return rule

    def noindex_on(self, url: str) -> dict[str, str]:
        """The agents that may not index it, each with the evidence."""
        answer = self.answers[url]
        if not (answer.meta or answer.headers):
            return {}
        agents = (*AGENTS, self.options.robot_name)
        return {agent: tag for agent in agents if (tag := answer.noindex_for(agent, self.now))}

    @cached_property
    def named(self) -> dict[str, Rule]:
        """The URLs that Disallow lines spell out."""
        found: dict[str, Rule] = {}
        for origin, robots in self.robots.items():
            for rule in robots.rules:
                url = None if rule.allow else url_in(origin, rule)
                if url and any(self.bar(url, agent) for agent in rule.agents):
                    found.setdefault(url, rule)
        return found

    @cached_property
    def installed_traps(self) -> tuple[str, ...]:
        """Those of `SpiderTrap`, which notes its path in robots.txt."""
        return tuple(
            origin + path for origin, body in self.files.items() for path in traps_noted_in(body)
        )

    @cached_property
    def open_folders(self) -> set[str]:
        """Those that serve something, at any depth. Ask only when all answers are in."""
        pages = (url for url, a in self.answers.items() if a.is_served and not a.is_login_page)
        served = (url.partition("?")[0] for url in pages)
        return {url[: end + 1] for url in served for end, c in enumerate(url) if c == "/"}

    def way_from(self, url: str) -> list[str]:
        """`url` and the targets of its redirects. In a loop, the last is an earlier one."""
        way = [url]
        while (answer := self.answers.get(way[-1])) and answer.location and len(way) <= MAX_HOPS:
            way.append(answer.location)
            if answer.location in way[:-1]:
                break
        return way

    def is_catch_all(self, url: str) -> bool:
        """Whether only robots.txt names it, and it gave the front page: many apps answer so."""
        front = self.way_from(self.seed.url)[-1]
        if url not in self.named or url == front or url.rpartition("/")[2].startswith("index."):
            return False
        digest = self.answers[url].digest
        return bool(digest) and front in self.answers and digest == self.answers[front].digest

    def said(self, url: str) -> str:
        return f"GET {url}: {self.answers[url]}"


def url_in(origin: str, rule: Rule) -> str | None:
    """None if its wildcards leave the path to be guessed."""
    path = rule.path.removesuffix("$").rstrip("*")
    if "*" in path or not path.startswith("/") or len(path) > MAX_URL_CHARACTERS:
        return None
    return Base(origin + "/").resolve(origin + path)  # with the origin, //host/ is a path


def quoted(rule: Rule) -> str:
    agents = "" if ANYONE in rule.agents else f" (for {one_line(', '.join(rule.agents), 200)})"
    return f"robots.txt line {rule.line_number}: {one_line(rule.line, 300)}{agents}"
