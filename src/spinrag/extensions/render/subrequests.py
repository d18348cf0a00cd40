"""The requests that a page makes in the browser. They obey robots.txt and the throttle."""

from collections import Counter
from dataclasses import replace

from spinrag.crawl.hosts.host_queue import HostSuspendedError
from spinrag.crawl.hosts.registry import HostSession
from spinrag.crawl.pipeline.page import Page
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extensions.render.response_cache import CacheKey, ResponseCache
from spinrag.fetch.browser.messages import RenderClock, Subrequest
from spinrag.model.job import JobKind, Via
from spinrag.model.network.exchange import Exchange
from spinrag.model.network.request import Request
from spinrag.model.network.response import Failure, Response
from spinrag.model.schemes.hash_routes import shell_of
from spinrag.model.text import byte_size, one_line
from spinrag.model.url import host_of, is_web, origin_of
from spinrag.model.verdict import QUEUED, Reason, State, Verdict
from spinrag.policy.politeness.block_detection import is_challenge
from spinrag.policy.politeness.retries import failure_of

MAX_REQUESTS = 200  # A page may make this many requests that the cache does not answer.
MAX_REPEATS = 3  # A page that repeats a request more often than this is polling.
MAX_BYTES = 100_000_000  # This limits all the responses to one page together.

_TYPES_WITHOUT_TEXT = ("image/", "audio/", "video/", "font/", "text/event-stream")
_TRANSIENT = (Reason.SERVER_ERROR, Reason.RATE_LIMITED, Reason.DISCONNECTED, Reason.TIMEOUT)


class PageRequests:
    """Answers the requests of one page, within the limits above, and notes what it did not get."""

    def __init__(
        self, worker: WorkerContext, cache: ResponseCache, page: Page, is_read: bool
    ) -> None:
        """`is_read` is False if the page is run only to archive what it loads."""
        self._is_read = is_read
        self.clock = RenderClock()
        self.exchanges: list[Exchange] = []
        self.missed: dict[str, str] = {}
        """These are the URLs that the page did not get, each with the reason."""
        self.statuses: dict[str, int] = {}
        """This has the status of each URL that the page loaded as data."""
        self.fault: Failure | None = None
        """This is the first transient failure, after which a retry may succeed."""
        self.outage: Verdict | None = None
        """This is the first refusal that lasts for the rest of the run."""
        self.lacks_essentials = False
        """This is True if a fault or an outage cost the page data, or code from its own host."""
        self._worker = worker
        self._cache = cache
        self._page = page.job
        self._asked: Counter[Subrequest] = Counter()
        self._bytes = 0

    async def fetch(self, subrequest: Subrequest) -> Response | None:
        with self.clock.waiting():
            response = self._refusal(subrequest) or await self._respond_to(subrequest)
        if isinstance(response, str):
            self.missed.setdefault(subrequest.url, response)
            return None
        self._bytes += len(response.body)
        if not subrequest.is_code:
            self.statuses[subrequest.url] = response.status
        return response

    def _refusal(self, subrequest: Subrequest) -> str:
        url, page, links = subrequest.url, self._page, self._worker.link_filter
        if subrequest.method != "GET" or not is_web(url):
            return f"only GET is sent, not {one_line(subrequest.method, 20)}"
        if links.url_filter.has_login(url) and not links.url_filter.has_login(page.url):
            return "the credentials are not for this page"
        # As for an example, scope and depth do not count.
        verdict, _ = links.url_filter.check(url, JobKind.PAGE, Via.EXAMPLE, 1, page.seed)
        refusal = links.missing_credentials(url) or verdict
        return "" if refusal is QUEUED else _describe(refusal)

    async def _respond_to(self, subrequest: Subrequest) -> Response | str:
        session = await self._worker.hosts.look_up(host_of(subrequest.url))
        job = replace(self._page, url=subrequest.url, kind=JobKind.REQUISITE)
        try:
            if refusal := await session.robots.check_job(job):
                return self._note_refusal(subrequest, refusal.verdict)
            if not (key := self._cache_key(subrequest)):
                return await self._request(subrequest, session, is_shared=False)
            async with self._cache.lock(key):
                if known := self._cache.get(key):
                    return self._over_budget() or self._note_status(subrequest, known)
                response = await self._request(subrequest, session, is_shared=True)
                if isinstance(response, Response) and not _is_transient_error(response):
                    self._cache.add(key, response)
                return response
        except HostSuspendedError:
            assert session.host.suspension
            return self._note_refusal(subrequest, session.host.suspension)

    def _cache_key(self, subrequest: Subrequest) -> CacheKey | None:
        """Return the key of a response that pages share, or None if it is this page's own.

        Data is shared once a second hash route of one shell asks for it, as for a sidebar.
        Pages that are read as served share it across the site, as for a search index.
        """
        page, headers = self._page, subrequest.headers
        if subrequest.is_code:
            return CacheKey(
                subrequest.url, origin_of(page.url) if "origin" in dict(headers) else ""
            )
        key = CacheKey(subrequest.url, origin_of(page.url), is_data=True)
        if self._is_read:
            key = key._replace(requester=shell_of(page.url), headers=headers)
        return key if self._cache.is_shared(key, page.id) else None

    def _note_refusal(self, subrequest: Subrequest, verdict: Verdict) -> str:
        if verdict.state is not State.SKIPPED:
            self.outage = self.outage or verdict
            self._note_missing(subrequest)
        return _describe(verdict)

    def _over_budget(self) -> str:
        return f"the page has had {byte_size(MAX_BYTES)}" if self._bytes > MAX_BYTES else ""

    async def _request(
        self, subrequest: Subrequest, session: HostSession, is_shared: bool
    ) -> Response | str:
        if self._asked[subrequest] == MAX_REPEATS:
            return f"it was asked for {MAX_REPEATS} times"
        if self._asked.total() == MAX_REQUESTS:
            return f"the page has had {MAX_REQUESTS} requests"
        self._asked[subrequest] += 1
        limit, recording = self._worker.options.page_bytes, self._worker.recording
        recording = recording and replace(recording, max_size=limit)
        request = Request(
            subrequest.url, limit, _may_affect_text, recording=recording, headers=subrequest.headers
        )
        if excess := self._over_budget():
            return excess
        with await session.host.acquire(is_urgent=True):
            if excess := self._over_budget():
                return excess
            with self.clock.served():
                result = await self._worker.fetcher.fetch(request)
            session.health.on_response(subrequest.url, result)
            if isinstance(result, Failure) or not is_challenge(result):
                session.host.on_response(result, is_retry=True)
        self._keep_copy(result, is_shared)
        if isinstance(result, Failure):
            self._note_failure(subrequest, result)
            return result.detail or result.reason
        if result.is_success and not result.is_complete:
            self._bytes += result.exchange.size if result.exchange else 0
            return f"it is {one_line(result.headers.media_type, 100)}"
        return self._note_status(subrequest, replace(result, exchange=None))

    def _keep_copy(self, result: Response | Failure, is_shared: bool) -> None:
        if result.exchange and isinstance(result, Response) and self._may_copy(result):
            page = None if is_shared else self._page.id
            self.exchanges.append(replace(result.exchange, page=page))
        elif result.exchange:
            result.exchange.payload.close()

    def _may_copy(self, response: Response) -> bool:
        ignores_robots = self._worker.link_filter.url_filter.ignores_robots(
            response.url, self._page.seed
        )
        name = None if ignores_robots else self._worker.options.robot_name
        return not Page(self._page, response, name).robots.noarchive

    def _note_status(self, subrequest: Subrequest, response: Response) -> Response:
        if response.status >= 400:
            self._note_failure(subrequest, failure_of(response))
            self.missed.setdefault(response.url, response.status_text)
        return response

    def _note_failure(self, subrequest: Subrequest, failure: Failure) -> None:
        if failure.reason in _TRANSIENT:
            detail = f"{one_line(subrequest.url, 200)}: {failure.detail}"
            self.fault = self.fault or Failure(failure.reason, detail)
            self._note_missing(subrequest)

    def _note_missing(self, subrequest: Subrequest) -> None:
        is_same_host = host_of(subrequest.url) == host_of(self._page.url)
        self.lacks_essentials |= is_same_host or not subrequest.is_code


def _describe(verdict: Verdict) -> str:
    return f"{verdict.reason}: {verdict.detail}" if verdict.detail else verdict.reason


def _is_transient_error(response: Response) -> bool:
    return response.status >= 400 and failure_of(response).reason in _TRANSIENT


def _may_affect_text(media_type: str, start: bytes) -> bool:
    return not media_type.startswith(_TYPES_WITHOUT_TEXT)
