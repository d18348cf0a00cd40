"""Fetching an origin's robots.txt through redirects and failures, under its host's throttle."""

import re
from collections.abc import Callable
from dataclasses import replace

from spinrag.crawl.hosts.host_queue import HostQueue
from spinrag.fetch.fetcher import Fetcher
from spinrag.model.network.exchange import Exchange
from spinrag.model.network.request import RecordingSettings, Request
from spinrag.model.network.response import Failure, Headers, Response
from spinrag.model.schemes.registry import scheme_for
from spinrag.model.url import WEB_SCHEMES, UrlResolver, host_of, scheme_of
from spinrag.model.verdict import Reason
from spinrag.policy.robots.lexer import MAX_ROBOTS_BYTES

MAX_REDIRECTS = 10  # RFC 9309, 2.3.1.2 asks for five or more; past that the file counts as absent

_GROUP = re.compile(rb"(?:\A|[\r\n])(?:\xef\xbb\xbf)?[ \t]*user[- ]?agent\b", re.IGNORECASE)

ShouldRetry = Callable[[Failure, int], bool]
"""Decides whether to try again, after this failure and this many attempts."""


class RobotsFetcher:
    """Makes the requests for the robots.txt files of one host."""

    def __init__(
        self,
        host: HostQueue,
        fetcher: Fetcher,
        on_response: Callable[[str, Response | Failure], None],
        recording: RecordingSettings | None,
        add_exchange: Callable[[Exchange], None],
    ) -> None:
        """`on_response` is told the URL and the result of each request to this host."""
        self._host = host
        self._fetcher = fetcher
        self._on_response = on_response
        self._recording = recording and replace(recording, max_size=MAX_ROBOTS_BYTES)
        self._add_exchange = add_exchange

    async def fetch(self, origin: str, should_retry: ShouldRetry) -> Response | Failure:
        """Return the response for robots.txt. A 5xx or a 429 counts as a failure."""
        if not (paths := scheme_for(origin).robots_paths):  # its protocol has no robots.txt
            return Response(origin + "/", 404, Headers({}), b"", True, "", 0, 0)
        path, *others = paths
        result = await self._fetch_with_retries(origin + path, should_retry)
        for path in others:
            if isinstance(result, Response) and not _has_rules(result):
                other = await self._follow(origin + path)
                result = other if isinstance(other, Response) and _has_rules(other) else result
        return result

    async def _fetch_with_retries(self, url: str, should_retry: ShouldRetry) -> Response | Failure:
        attempts = 0
        while True:
            result = await self._follow(url)
            if isinstance(result, Response):
                if result.status < 500 and result.status != 429:
                    return result
                result = Failure(Reason.SERVER_ERROR, result.status_text)
            attempts += 2 if result.reason in (Reason.TIMEOUT, Reason.TOO_SLOW) else 1
            if not should_retry(result, attempts):
                return result
            self._host.back_off(2 ** min(attempts - 1, 2), "gives no robots.txt")

    async def _follow(self, url: str) -> Response | Failure:
        last = None
        for _ in range(MAX_REDIRECTS + 1):
            # One byte past the limit tells the parser that the last line may be cut.
            request = Request(url, MAX_ROBOTS_BYTES + 1, truncate=True, recording=self._recording)
            with await self._host.acquire():
                result = await self._fetcher.fetch(request)
            if result.exchange:
                self._add_exchange(result.exchange)
            if host_of(url) == self._host.name:
                self._host.on_response(result, is_retry=True)
                self._on_response(url, result)
            elif isinstance(result, Failure) and result.reason is Reason.PRIVATE_ADDRESS and last:
                return last  # a redirect that may not be followed is like one too many
            if isinstance(result, Failure) or not result.is_redirect:
                break
            last = result
            target = UrlResolver(url).resolve(result.headers.get("location"))
            if target is None or scheme_of(target) not in WEB_SCHEMES:
                break
            url = target
        return result


def _has_rules(response: Response) -> bool:
    """A Gopher server may answer an unknown selector with nothing, or with its menu."""
    return response.is_success and _GROUP.search(response.body) is not None
