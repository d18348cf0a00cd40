"""The doors of a host. Each origin has its own robots.txt, and may be down on its own."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.crawl.hosts.robots_fetcher import RobotsFetcher
from spinrag.fetch.fetcher import Fetcher
from spinrag.model.host import RobotsFile
from spinrag.model.job import NEXT_RUN, Job, JobKind, Via
from spinrag.model.network.request import Copying
from spinrag.model.network.response import Failure, Response
from spinrag.model.options import Options
from spinrag.model.text import one_line
from spinrag.model.url import host_of, is_web, origin_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Outcome
from spinrag.policy.politeness.backoff import FIRST_CONTACT_SECONDS, OUTAGE_SECONDS, Backoff
from spinrag.policy.politeness.throttle import MAX_WAIT_SECONDS
from spinrag.policy.robots.matcher import Robots
from spinrag.policy.urls.blocked_ports import port_refusal

ROBOTS_AGE_SECONDS = 24 * 3600  # RFC 9309, 2.4
ROBOTS_ATTEMPTS = 4  # one that runs out of time counts double

NO_CONNECTION = (Reason.DNS, Reason.UNREACHABLE, Reason.TLS, Reason.CERTIFICATE, Reason.PROXY)
"""Failures that say nothing about the URL that was asked for."""


@dataclass(slots=True)
class _Origin:
    name: str
    robots: Robots | None = None
    robots_expire: float = -math.inf
    """When robots.txt must be fetched again, by `time.monotonic()`."""
    closed: Verdict | None = None
    """The fate of all its URLs for the rest of this run."""
    has_answered: bool = False
    sitemaps_offered: bool = False
    outage: Backoff = field(default_factory=Backoff)
    asking: asyncio.Lock = field(default_factory=asyncio.Lock)
    """For robots.txt: a browser has many requests at once."""

    @property
    def is_robots_due(self) -> bool:
        return not self.closed and time.monotonic() >= self.robots_expire


class RobotsCache:
    def __init__(
        self,
        host: HostQueue,
        fetcher: Fetcher,
        frontier: Frontier,
        discovery: LinkFilter,
        options: Options,
        copying: Copying | None,
    ) -> None:
        self._host = host
        self._robots_fetcher = RobotsFetcher(host, fetcher, self.hear, copying, frontier.save_copy)
        self._frontier = frontier
        self._discovery = discovery
        self._robot_name = options.robot_name
        self._fetcher = fetcher
        self._asks_once = options.survey  # to which the next server is worth more than a retry
        self._origins: dict[str, _Origin] = {}

    async def refusal(self, job: Job) -> Outcome | None:
        """Why the job cannot be fetched now, if it cannot. Reads robots.txt when that is due."""
        if unsafe := port_refusal(job.url, self._discovery.admission.seed(job.seed).url):
            return Outcome(job, unsafe)
        origin = self._origin_of(job.url)
        obeys = not self._discovery.admission.ignores_robots(job.url, job.seed)
        if origin.is_robots_due:
            async with origin.asking:
                if origin.is_robots_due:
                    await self._refresh_robots(origin, obeys)
        if origin.closed or origin.robots is None:
            verdict = origin.closed or Verdict(State.QUEUED, Reason.ROBOTS_UNREACHABLE)
            return Outcome(job, verdict, due=None if verdict.state is State.SKIPPED else NEXT_RUN)

        is_way_in = job.kind is JobKind.PAGE and job.via is not Via.BACKLINK  # which may not link
        if is_way_in and not origin.sitemaps_offered and is_web(job.url):
            origin.sitemaps_offered = True
            self._discovery.offer_sitemaps(job, origin.robots.sitemaps)
        if not obeys:
            return None
        pace = self._host.pace
        pace.crawl_delay = max(pace.crawl_delay, origin.robots.crawl_delay(self._robot_name) or 0)
        rule = origin.robots.deciding_rule(job.url, self._robot_name)
        if rule is None or rule.allow:
            return None
        detail = f"robots.txt line {rule.line_number}: {one_line(rule.line, 300)}"
        return Outcome(job, Verdict(State.SKIPPED, Reason.ROBOTS, detail))

    def robots_rule(self, listing: Job) -> Callable[[str], bool]:
        """Whether robots.txt allows a URL of the origin of `listing`, which has just been read."""
        robots = self._origin_of(listing.url).robots
        if robots is None or self._discovery.admission.ignores_robots(listing.url, listing.seed):
            return lambda url: True
        return lambda url: robots.allows(url, self._robot_name)

    async def allow(self, probe: Job) -> bool:
        """As `refusal`, for a made-up URL, which must leave no trace in the queue."""
        return await self.refusal(replace(probe, kind=JobKind.SITEMAP)) is None

    def hear(self, url: str, result: Response | Failure) -> None:
        """Tell the census. Rest the host while an origin is down, and in the end give that up."""
        self._frontier.hear(url, result, self._fetcher.uses_ftp_tls(url))
        origin, now = self._origin_of(url), time.monotonic()
        if isinstance(result, Response):
            origin.has_answered = True
            origin.outage.restore()
        elif result.reason is Reason.PRIVATE_ADDRESS:
            origin.closed = Verdict(State.SKIPPED, result.reason, result.detail)
        elif result.reason in NO_CONNECTION and self._asks_once:
            origin.closed = Verdict(State.FAILED, result.reason, result.detail)
        elif result.reason in NO_CONNECTION and not self._host.pace.is_resting(now):
            limit = OUTAGE_SECONDS if origin.has_answered else FIRST_CONTACT_SECONDS
            is_lasting = result.reason is Reason.CERTIFICATE
            if rest := origin.outage.next_rest(now, 0 if is_lasting else limit):
                self._host.rest(rest, "cannot be reached")
            else:
                state = State.FAILED if origin.robots is None else State.QUEUED
                origin.closed = Verdict(state, result.reason, result.detail)

    def _origin_of(self, url: str) -> _Origin:
        name = origin_of(url)
        if (origin := self._origins.get(name)) is None:
            origin = self._origins[name] = _Origin(name)
            if file := self._host.robots_files.pop(name, None):
                _adopt(origin, file)
        return origin

    async def _refresh_robots(self, origin: _Origin, obeys: bool) -> None:
        """RFC 9309, 2.3.1: a 4xx allows everything; a 5xx or no answer allows nothing."""
        limit = ROBOTS_ATTEMPTS if obeys and not self._asks_once else 1

        def insists(failure: Failure, attempts: int) -> bool:
            is_down = failure.reason in NO_CONNECTION and origin.outage.is_tried
            return not origin.closed and (attempts < limit or is_down)

        last_start = self._host.pace.last_start
        result = await self._robots_fetcher.fetch(origin.name, insists)
        if isinstance(result, Response):
            body = result.body if result.is_success else b""
            # After http -> https, the same file speaks for the twin, which need not ask again.
            final = result.url.removesuffix("/robots.txt")
            is_twin = final == origin_of(final) and host_of(final) == self._host.name
            for name in {origin.name, final if is_twin else origin.name}:
                file = RobotsFile(name, time.time(), body)
                _adopt(self._origin_of(name), file)
                self._frontier.save_robots(file)
        elif origin.robots or not obeys:  # the old copy may serve while there is no new one
            origin.robots = origin.robots or Robots()
            origin.robots_expire = time.monotonic() + 3600
        elif not origin.closed:
            detail = f"{origin.name}/robots.txt: {result.detail}"
            origin.closed = Verdict(State.QUEUED, Reason.ROBOTS_UNREACHABLE, detail)
        if origin.robots and (origin.robots.crawl_delay(self._robot_name) or 0) > MAX_WAIT_SECONDS:
            self._host.pace.last_start = last_start  # or reading the rule would use up every run


def _adopt(origin: _Origin, file: RobotsFile) -> None:
    origin.robots = Robots.parse(file.body)
    age = max(0.0, time.time() - file.fetched_at)
    origin.robots_expire = time.monotonic() + ROBOTS_AGE_SECONDS - age
