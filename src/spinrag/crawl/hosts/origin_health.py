"""Tracks whether each origin of a host can be reached, and gives up on one that stays down."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.fetch.fetcher import Fetcher
from spinrag.model.network.response import Failure, Response
from spinrag.model.url import origin_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.politeness.backoff import FIRST_CONTACT_SECONDS, OUTAGE_SECONDS, Backoff

NO_CONNECTION = (Reason.DNS, Reason.UNREACHABLE, Reason.TLS, Reason.CERTIFICATE, Reason.PROXY)
"""Failures that say nothing about the URL that was asked for."""


@dataclass(slots=True)
class OriginStatus:
    """What this run knows about reaching one origin."""

    refusal: Verdict | None = None
    """The verdict on all its URLs for the rest of this run, once it has been given up."""
    has_answered: bool = False
    has_robots_txt: bool = False
    """Its rules are known, so it has answered in this run or shortly before."""
    outage: Backoff = field(default_factory=Backoff)


class OriginHealth:
    """Watches the results of all requests to a host, and retries failed connections."""

    def __init__(self, host: HostQueue, fetcher: Fetcher, frontier: Frontier) -> None:
        self._host = host
        self._fetcher = fetcher
        self._frontier = frontier
        self._origins: defaultdict[str, OriginStatus] = defaultdict(OriginStatus)
        self.tries_once = not frontier.scheduler.is_exhaustive
        """A crawl that only samples servers gains more from the next server than from a retry."""

    def status_of(self, url: str) -> OriginStatus:
        return self._origins[origin_of(url)]

    def on_response(self, url: str, result: Response | Failure) -> None:
        """Tell the census. Back off while an origin is down, and in the end give that origin up."""
        self._frontier.batch.observations.on_response(url, result, self._fetcher.uses_tls(url))
        origin, now = self.status_of(url), time.monotonic()
        if isinstance(result, Response):
            origin.has_answered = True
            origin.outage.reset()
        elif result.reason is Reason.PRIVATE_ADDRESS:
            origin.refusal = result.verdict(State.SKIPPED)
        elif result.reason in NO_CONNECTION and self.tries_once:
            origin.refusal = result.verdict(State.FAILED)
        elif result.reason in NO_CONNECTION and not self._host.throttle.is_backing_off(now):
            limit = OUTAGE_SECONDS if origin.has_answered else FIRST_CONTACT_SECONDS
            is_lasting = result.reason is Reason.CERTIFICATE
            if pause := origin.outage.next_wait(now, 0 if is_lasting else limit):
                self._host.back_off(pause, "cannot be reached")
            else:
                state = State.QUEUED if origin.has_robots_txt else State.FAILED
                origin.refusal = result.verdict(state)
