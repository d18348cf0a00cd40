"""Caches the robots.txt of each origin of a host, and checks jobs against it."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.crawl.hosts.origin_health import NO_CONNECTION, OriginHealth, OriginStatus
from spinrag.crawl.hosts.robots_fetcher import RobotsFetcher
from spinrag.fetch.fetcher import Fetcher
from spinrag.model.host import RobotsFile
from spinrag.model.job import NEXT_RUN, Job, JobKind, Via
from spinrag.model.network.request import RecordingSettings
from spinrag.model.network.response import Failure, Response
from spinrag.model.text import one_line
from spinrag.model.url import host_of, is_web, origin_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Outcome
from spinrag.policy.politeness.throttle import MAX_WAIT_SECONDS
from spinrag.policy.robots.matcher import Robots
from spinrag.policy.urls.blocked_ports import port_refusal

ROBOTS_AGE_SECONDS = 24 * 3600  # RFC 9309, 2.4
OLD_COPY_SECONDS = 3600  # until the next attempt, when robots.txt could not be fetched again
ROBOTS_ATTEMPTS = 4  # one that runs out of time counts double


@dataclass(slots=True)
class _Origin:
    name: str
    status: OriginStatus
    robots: Robots | None = None
    robots_expire: float = -math.inf
    """When robots.txt must be fetched again, by `time.monotonic()`."""
    has_queued_sitemaps: bool = False
    fetching: asyncio.Lock = field(default_factory=asyncio.Lock)
    """This is held while robots.txt is fetched, as a browser makes many requests at once."""

    @property
    def is_robots_due(self) -> bool:
        return not self.status.refusal and time.monotonic() >= self.robots_expire


class RobotsCache:
    """Fetches each robots.txt of a host when it is first needed, and again once a day."""

    def __init__(
        self,
        host: HostQueue,
        health: OriginHealth,
        fetcher: Fetcher,
        frontier: Frontier,
        links: LinkFilter,
        robot_name: str,
        recording: RecordingSettings | None,
    ) -> None:
        self._host = host
        self._health = health
        self._frontier = frontier
        self._links = links
        self._robot_name = robot_name
        self._robots_fetcher = RobotsFetcher(
            host, fetcher, health.on_response, recording, frontier.add_exchange
        )
        self._origins: dict[str, _Origin] = {}

    async def check_job(self, job: Job) -> Outcome | None:
        """Return the outcome of a job that may not be fetched. Fetch robots.txt if that is due."""
        if unsafe := port_refusal(job.url, self._links.url_filter.seed(job.seed).url):
            return Outcome(job, unsafe)
        origin = self._origin_of(job.url)
        obeys = not self._links.url_filter.ignores_robots(job.url, job.seed)
        if origin.is_robots_due:
            async with origin.fetching:
                if origin.is_robots_due:
                    await self._refresh_robots(origin, obeys)
        if origin.status.refusal or origin.robots is None:
            verdict = origin.status.refusal or Verdict(State.QUEUED, Reason.ROBOTS_UNREACHABLE)
            return Outcome(job, verdict, due=None if verdict.state is State.SKIPPED else NEXT_RUN)

        # The site of a backlink is not crawled, so its sitemaps are not wanted.
        is_crawled = job.kind is JobKind.PAGE and job.via is not Via.BACKLINK
        if is_crawled and not origin.has_queued_sitemaps and is_web(job.url):
            origin.has_queued_sitemaps = True
            if self._frontier.scheduler.is_exhaustive:
                self._frontier.add_links(self._links.check_sitemaps(job, origin.robots.sitemaps))
        if not obeys:
            return None
        throttle = self._host.throttle
        throttle.crawl_delay = max(
            throttle.crawl_delay, origin.robots.crawl_delay(self._robot_name) or 0
        )
        rule = origin.robots.deciding_rule(job.url, self._robot_name)
        if rule is None or rule.allow:
            return None
        detail = f"robots.txt line {rule.line_number}: {one_line(rule.line, 300)}"
        return Outcome(job, Verdict(State.SKIPPED, Reason.ROBOTS, detail))

    def rule_for(self, listing: Job) -> Callable[[str], bool]:
        """Return the robots.txt test for the origin of `listing`, which has just been fetched."""
        robots = self._origin_of(listing.url).robots
        if robots is None or self._links.url_filter.ignores_robots(listing.url, listing.seed):
            return lambda url: True
        return lambda url: robots.allows(url, self._robot_name)

    async def allows(self, probe: Job) -> bool:
        """Check a made-up URL against robots.txt, without queueing any sitemap."""
        # Only a job of the kind PAGE has the sitemaps of its origin queued.
        return await self.check_job(replace(probe, kind=JobKind.SITEMAP)) is None

    def _origin_of(self, url: str) -> _Origin:
        name = origin_of(url)
        if (origin := self._origins.get(name)) is None:
            origin = self._origins[name] = _Origin(name, self._health.status_of(name))
            if file := self._host.robots_files.pop(name, None):
                _adopt(origin, file)
        return origin

    async def _refresh_robots(self, origin: _Origin, obeys: bool) -> None:
        """RFC 9309, 2.3.1: a 4xx allows everything; a 5xx or no answer allows nothing."""
        limit = ROBOTS_ATTEMPTS if obeys and not self._health.tries_once else 1

        def should_retry(failure: Failure, attempts: int) -> bool:
            is_down = failure.reason in NO_CONNECTION and origin.status.outage.has_failed
            return not origin.status.refusal and (attempts < limit or is_down)

        last_start = self._host.throttle.last_start
        result = await self._robots_fetcher.fetch(origin.name, should_retry)
        if isinstance(result, Response):
            body = result.body if result.is_success else b""
            # After http -> https, the file also holds for the other origin, which need not ask.
            final = result.url.removesuffix("/robots.txt")
            is_same_host = final == origin_of(final) and host_of(final) == self._host.name
            for name in {origin.name, final if is_same_host else origin.name}:
                file = RobotsFile(name, time.time(), body)
                _adopt(self._origin_of(name), file)
                self._frontier.batch.robots.append(file)
        elif origin.robots or not obeys:  # the old copy may serve while there is no new one
            origin.robots = origin.robots or Robots()
            origin.status.has_robots_txt = True
            origin.robots_expire = time.monotonic() + OLD_COPY_SECONDS
        elif not origin.status.refusal:
            detail = f"{origin.name}/robots.txt: {result.detail}"
            failure = replace(result, reason=Reason.ROBOTS_UNREACHABLE, detail=detail)
            origin.status.refusal = failure.verdict(State.QUEUED)
        if origin.robots and (origin.robots.crawl_delay(self._robot_name) or 0) > MAX_WAIT_SECONDS:
            # This request must not count, or reading the rule would use up every run.
            self._host.throttle.last_start = last_start


def _adopt(origin: _Origin, file: RobotsFile) -> None:
    origin.robots = Robots.parse(file.body)
    origin.status.has_robots_txt = True
    age = max(0.0, time.time() - file.fetched_at)
    origin.robots_expire = time.monotonic() + ROBOTS_AGE_SECONDS - age
