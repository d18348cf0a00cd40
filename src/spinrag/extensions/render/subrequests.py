"""The requests of a page in the browser, made with all the manners of the crawl's own."""

import asyncio
import time
from collections import Counter, OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.hosts.host_queue import HostSuspendedError
from spinrag.crawl.hosts.registry import HostRegistry, HostSession
from spinrag.fetch.browser.clock import Clock
from spinrag.fetch.browser.messages import Subrequest
from spinrag.fetch.fetcher import Fetcher
from spinrag.model.job import Job, JobKind, Via
from spinrag.model.network.exchange import Exchange
from spinrag.model.network.request import Copying, Request
from spinrag.model.network.response import Failure, Response
from spinrag.model.text import byte_size, one_line
from spinrag.model.url import host_of, is_web, origin_of
from spinrag.model.verdict import QUEUED, Reason, State, Verdict
from spinrag.policy.politeness.block_detection import is_challenge
from spinrag.policy.politeness.retries import failure_of

MAX_REQUESTS = 200  # of one page, besides those for code that is remembered
MAX_REPEATS = 3  # of one request by one page: more is polling
MAX_BYTES = 100_000_000  # of all the answers to one page
REMEMBERED_BYTES = 50_000_000
REMEMBERED_SECONDS = 3600  # a long crawl may see a new release

_UNSEEN = ("image/", "audio/", "video/", "font/", "text/event-stream")
_MAY_PASS = (Reason.SERVER_ERROR, Reason.RATE_LIMITED, Reason.DISCONNECTED, Reason.TIMEOUT)

_Key = tuple[str, str]
"""A URL, and the origin that asks for it, which the answer may name."""


class ScriptCache:
    """The latest scripts and style sheets, so that a site's pace is spent on each only once."""

    def __init__(self) -> None:
        self._answers: OrderedDict[_Key, tuple[float, Response]] = OrderedDict()
        self._locks: WeakValueDictionary[_Key, asyncio.Lock] = WeakValueDictionary()
        self._size = 0

    def lock(self, key: _Key) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())

    def recall(self, key: _Key) -> Response | None:
        at, response = self._answers.get(key, (0, None))
        if response is None or time.monotonic() - at > REMEMBERED_SECONDS:
            return None
        self._answers.move_to_end(key)
        return response

    def remember(self, key: _Key, response: Response) -> None:
        if key in self._answers:
            self._size -= _size_of(self._answers.pop(key)[1])
        self._answers[key] = (time.monotonic(), response)
        self._size += _size_of(response)
        while self._size > REMEMBERED_BYTES:
            self._size -= _size_of(self._answers.popitem(last=False)[1][1])


def _size_of(response: Response) -> int:
    fields = response.headers.fields.values()
    return len(response.body) + sum(len(value) for values in fields for value in values) + 4000


@dataclass(frozen=True, slots=True)
class SubrequestContext:
    """What the pages of one worker share."""

    fetcher: Fetcher
    discovery: LinkFilter
    entrances: HostRegistry
    max_size: int
    copying: Copying | None
    code: ScriptCache = field(default_factory=ScriptCache)


class PageRequests:
    def __init__(
        self, supplier: SubrequestContext, page: Job, may_copy: Callable[[Response], bool]
    ) -> None:
        self.clock = Clock()
        self.copies: list[Exchange] = []
        self.missed: dict[str, str] = {}
        """The URLs that the page did not get, and why."""
        self.fault: Failure | None = None
        """One of those that may pass."""
        self.outage: Verdict | None = None
        """One that lasts for this run."""
        self.lacks_its_own = False
        """Whether either kept data or the site's own code from it, and not just others' code."""
        self._supplier = supplier
        self._page = page
        self._may_copy = may_copy
        self._asked: Counter[Subrequest] = Counter()
        self._bytes = 0

    async def fetch(self, wish: Subrequest) -> Response | None:
        with self.clock.waiting():
            answer = self._refusal(wish) or await self._answer_to(wish)
        if isinstance(answer, str):
            self.missed.setdefault(wish.url, answer)
            return None
        self._bytes += len(answer.body)
        return answer

    def _refusal(self, wish: Subrequest) -> str:
        url, page, discovery = wish.url, self._page, self._supplier.discovery
        if wish.method != "GET" or not is_web(url):
            return f"only GET is sent, not {one_line(wish.method, 20)}"
        if discovery.admission.has_login(url) and not discovery.admission.has_login(page.url):
            return "the credentials are not for this page"
        # As for an example, scope and depth do not count.
        verdict, _ = discovery.admission.judge(url, JobKind.PAGE, Via.EXAMPLE, 1, page.seed)
        refusal = discovery.lock_on(url) or verdict
        return "" if refusal is QUEUED else _wording(refusal)

    async def _answer_to(self, wish: Subrequest) -> Response | str:
        entrance = await self._supplier.entrances.to(host_of(wish.url))
        job = replace(self._page, url=wish.url, kind=JobKind.REQUISITE)
        try:
            if refusal := await entrance.origins.refusal(job):
                return self._refused(wish, refusal.verdict)
            if not wish.is_code:
                return await self._request(wish, entrance)
            code = self._supplier.code
            key = (wish.url, origin_of(self._page.url) if "origin" in dict(wish.headers) else "")
            async with code.lock(key):
                if known := code.recall(key):
                    return self._over_budget() or self._noted(wish, known)
                answer = await self._request(wish, entrance)
                if isinstance(answer, Response) and not _may_pass(answer):
                    code.remember(key, answer)
                return answer
        except HostSuspendedError:
            assert entrance.host.parked
            return self._refused(wish, entrance.host.parked)

    def _refused(self, wish: Subrequest, verdict: Verdict) -> str:
        if verdict.state is not State.SKIPPED:
            self.outage = self.outage or verdict
            self._lacks(wish)
        return _wording(verdict)

    def _over_budget(self) -> str:
        return f"the page has had {byte_size(MAX_BYTES)}" if self._bytes > MAX_BYTES else ""

    async def _request(self, wish: Subrequest, entrance: HostSession) -> Response | str:
        if self._asked[wish] == MAX_REPEATS:
            return f"it was asked for {MAX_REPEATS} times"
        if self._asked.total() == MAX_REQUESTS:
            return f"the page has had {MAX_REQUESTS} requests"
        self._asked[wish] += 1
        limit, copying = self._supplier.max_size, self._supplier.copying
        copying = copying and replace(copying, max_size=limit)
        request = Request(wish.url, limit, _is_of_use, copying=copying, headers=wish.headers)
        if excess := self._over_budget():
            return excess
        end_turn = await entrance.host.turn(is_urgent=True)
        try:
            if excess := self._over_budget():
                return excess
            with self.clock.served():
                result = await self._supplier.fetcher.fetch(request)
            entrance.origins.hear(wish.url, result)
            if isinstance(result, Failure) or not is_challenge(result):
                entrance.host.hear(result, is_retry=True)
        finally:
            end_turn()
        self._keep_copy(wish, result)
        if isinstance(result, Failure):
            self._note(wish, result)
            return result.detail or result.reason
        if result.is_success and not result.whole:
            self._bytes += result.exchange.size if result.exchange else 0
            return f"it is {one_line(result.headers.media_type, 100)}"
        return self._noted(wish, replace(result, exchange=None))

    def _keep_copy(self, wish: Subrequest, result: Response | Failure) -> None:
        if result.exchange and isinstance(result, Response) and self._may_copy(result):
            page = None if wish.is_code else self._page.id  # code is shared with other pages
            self.copies.append(replace(result.exchange, page=page))
        elif result.exchange:
            result.exchange.payload.close()

    def _noted(self, wish: Subrequest, response: Response) -> Response:
        if response.status >= 400:
            self._note(wish, failure_of(response))
            self.missed.setdefault(response.url, response.wording)
        return response

    def _note(self, wish: Subrequest, failure: Failure) -> None:
        if failure.reason in _MAY_PASS:
            detail = f"{one_line(wish.url, 200)}: {failure.detail}"
            self.fault = self.fault or Failure(failure.reason, detail)
            self._lacks(wish)

    def _lacks(self, wish: Subrequest) -> None:
        self.lacks_its_own |= not wish.is_code or host_of(wish.url) == host_of(self._page.url)


def _wording(verdict: Verdict) -> str:
    return f"{verdict.reason}: {verdict.detail}" if verdict.detail else verdict.reason


def _may_pass(response: Response) -> bool:
    return response.status >= 400 and failure_of(response).reason in _MAY_PASS


def _is_of_use(media_type: str, start: bytes) -> bool:
    return not media_type.startswith(_UNSEEN)
