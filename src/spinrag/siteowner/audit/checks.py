"""Makes the requests that a crawl leaves out: for linked files and, with --probe, disallowed URLs.

Each URL gets one GET, with no retry.
"""

import asyncio
import math
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import islice

from spinrag.extract.html.links import resolve_links
from spinrag.extract.html.reader import read_html
from spinrag.fetch.fetcher import Fetcher
from spinrag.fetch.guard import AddressGuard
from spinrag.model.document import UnreadableError
from spinrag.model.job import WEAK
from spinrag.model.network.request import Request
from spinrag.model.network.response import Failure, Response
from spinrag.model.url import host_of, origin_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import ParsedPage
from spinrag.policy.pages.autoindex import sort_links
from spinrag.policy.politeness.throttle import Throttle, retry_after
from spinrag.policy.robots.matcher import Rule
from spinrag.siteowner.audit.crawl_mode import CSS_MEDIA_TYPE
from spinrag.siteowner.audit.responses import is_html, summarise_response
from spinrag.siteowner.audit.site import MAX_REDIRECTS, REFUSALS, AuditedSite
from spinrag.siteowner.audit.unvisited import (
    disallowed_urls,
    is_disallowed,
    is_risky,
    unfetched_files,
    unrequested,
    urls_after_refusals,
)

MAX_PAGE_BYTES = 512 * 1024  # of a page: enough for its robots tags and its login form
MAX_LINKS_PER_RULE = 200  # URLs that only probed pages link to; a site may well disallow a trap
MAX_TRAP_REQUESTS = 100  # requests in which a suspected trap may show that it ends
REQUESTS_PER_BLOCKED_URL = 4  # each refills that budget, for itself and a few pages behind it
MAX_IMPORT_DEPTH = 5  # of styles that import styles
MAX_TRAP_PATTERNS = 20
MAX_PROBED_LINKS = 100_000
MAX_FAILURES = 5  # failures in a row, after which a host is left alone
POLL_SECONDS = 0.1


class ExtraRequests:
    """Makes the requests after the crawl, and adds the answers to the `AuditedSite`."""

    def __init__(self, site: AuditedSite, stop: threading.Event, deadline: float) -> None:
        self.done = 0
        self.queued = 0
        self.failed = sum(verdict.state is State.FAILED for *_, verdict in site.verdicts())
        """This counts the errors of the whole audit, including those of its crawl."""
        self._site = site
        self._stop = stop
        self._deadline = deadline
        self._throttles: dict[str, Throttle] = {}
        self._failures = Counter[str]()
        self._requested = set(site.failed()).difference(urls_after_refusals(site))
        self._links_per_rule = Counter[Rule | None]()

    async def run(self, files: int | None, probes: int | None) -> None:
        """Request at most `files` files and `probes` disallowed URLs. None means no limit."""
        task = asyncio.create_task(self._fetch_all(files, probes))
        while not (await asyncio.wait([task], timeout=POLL_SECONDS))[0]:
            if self._stop.is_set() or time.monotonic() >= self._deadline:
                self._site.ending = "interrupted" if self._stop.is_set() else "max-time"
                task.cancel()
        if not task.cancelled():
            task.result()

    async def _fetch_all(self, files: int | None, probes: int | None) -> None:
        site, guard = self._site, AddressGuard(self._site.options.allow_network)
        guard.trust_seed(host_of(site.seed.url))
        for root in site.seed.roots if site.seed.private else ():
            guard.trust_redirect(host_of(root))
        async with Fetcher(site.options, guard) as fetcher:
            max_done = math.inf if files is None else files
            for _ in range(MAX_IMPORT_DEPTH):
                known = len(site.mode.requisites)
                left = None if files is None else files - self.done
                await self._fetch_each(fetcher, unfetched_files(site), left, is_probe=False)
                if len(site.mode.requisites) == known:
                    break
            await self._follow_traps(fetcher, max_done)
            # Probes last: a spider trap among them may shut us out.
            if site.probe:
                await self._fetch_each(fetcher, disallowed_urls(site), probes, is_probe=True)

    async def _follow_traps(self, fetcher: Fetcher, max_done: float) -> None:
        """Follow each blocked pattern a little further: a long run of copies may still end."""
        site = self._site
        blocked: dict[str, list[str]] = defaultdict(list)
        for url, _, _, verdict in site.verdicts():
            if verdict.reason is Reason.TRAP:
                blocked[verdict.subject].append(url)
        known = {url for urls in blocked.values() for url in urls}
        has_trap = False
        for pattern in sorted(islice(blocked, MAX_TRAP_PATTERNS), key=lambda p: len(blocked[p])):
            urls = blocked[pattern][::-1]  # the newest are the likeliest to lead to more
            if has_trap and len(urls) > MAX_TRAP_REQUESTS:
                return  # that trap may be their source, as endless months are of their days
            if not await self._follow_to_end(fetcher, urls, known, max_done):
                has_trap = True
            elif not any(url in site.failures for url in urls):
                site.finite_patterns.add(pattern)

    async def _follow_to_end(
        self, fetcher: Fetcher, blocked: list[str], known: set[str], max_done: float
    ) -> bool:
        """Fetch each blocked URL and the new URLs behind it. Return False if those keep coming.

        The number of blocked URLs proves nothing, as each page of a large site may link to one.
        """
        site, budget = self._site, MAX_TRAP_REQUESTS
        for number, start in enumerate(blocked, 1):
            queue, budget = (
                deque([start]),
                min(MAX_TRAP_REQUESTS, budget + REQUESTS_PER_BLOCKED_URL),
            )
            while queue:
                if len(queue) > min(budget, max_done - self.done):
                    return False
                for url in self._redirect_hops(queue.popleft(), self._is_allowed):
                    seen = await self._fetch(fetcher, url)
                    links = (k.url for k in (seen.links if seen else ()) if k.via not in WEAK)
                    new = [u for u in unrequested(site, links) if u not in known]
                    known.update(new)
                    site.trap_links |= dict.fromkeys(new, url)
                    queue += filter(self._is_allowed, new)
                budget -= 1
                self.done += 1
                self.queued = len(queue) + len(blocked) - number
        return True

    def _is_allowed(self, url: str) -> bool:
        return origin_of(url) in self._site.robots and not is_disallowed(self._site, url)

    def _may_probe(self, url: str) -> bool:
        is_harmful = is_risky(self._site, url) or url.startswith(self._site.installed_traps)
        return self._site.is_on_host(url) and not is_harmful

    async def _fetch_each(
        self, fetcher: Fetcher, urls: list[str], limit: int | None, is_probe: bool
    ) -> None:
        may_fetch = self._may_probe if is_probe else self._is_allowed
        queue = deque(filter(may_fetch, urls))
        max_done = self.done + (math.inf if limit is None else limit)
        while queue:
            if self.done >= max_done:
                self._site.ending = "max-pages"
                return
            for url in self._redirect_hops(queue.popleft(), may_fetch):
                seen = await self._fetch(fetcher, url)
                if seen and is_probe:
                    queue += self._links_to_probe(url, seen)
            self.done += 1
            self.queued = len(queue)

    def _links_to_probe(self, page: str, parsed: ParsedPage) -> Iterator[str]:
        site, sorted_views = self._site, sort_links(page, parsed)
        for link in parsed.links:
            url = link.url
            is_full = len(site.probed_links) >= MAX_PROBED_LINKS
            if is_full or url in site.probed_links or link in sorted_views:
                continue
            site.probed_links[url] = page
            if url not in site.answers and self._may_probe(url) and site.in_scope(url):
                rule = site.hiding_rule(url)
                self._links_per_rule[rule] += 1
                if self._links_per_rule[rule] <= MAX_LINKS_PER_RULE:
                    yield url

    def _redirect_hops(self, url: str, may_fetch: Callable[[str], bool]) -> Iterator[str]:
        site = self._site
        for _ in range(MAX_REDIRECTS):
            is_done = url in self._requested or url in site.answers
            if is_done or not (may_fetch(url) and site.in_scope(url)):
                return
            self._requested.add(url)
            yield url
            if not (answer := site.answers.get(url)) or not (url := answer.location):
                return

    async def _fetch(self, fetcher: Fetcher, url: str) -> ParsedPage | None:
        site, host, throttle = self._site, host_of(url), self._throttle_for(url)
        suspension = site.suspended_hosts.get(host)
        is_suspended = suspension and suspension.reason not in REFUSALS
        keeps_failing = self._failures[host] >= MAX_FAILURES
        if is_suspended or keeps_failing or throttle.is_too_long_to_wait(time.monotonic()):
            site.failures[url] = Verdict(State.QUEUED, Reason.RATE_LIMITED)
            return None
        await asyncio.sleep(max(0.0, throttle.ready_at - time.monotonic()))
        throttle.on_sent(time.monotonic())
        result = await fetcher.fetch(Request(url, MAX_PAGE_BYTES, _has_links, truncate=True))
        if isinstance(result, Failure):
            self.failed += 1
            site.failures[url] = result.verdict(State.FAILED)
            self._failures[host] += result.reason is not Reason.CERTIFICATE
            return None
        seen = _parse_html(result)
        site.mode.add_style_requisites(result)
        answer = site.answers[url] = summarise_response(result, seen)
        self.failed += answer.is_broken
        throttle.on_response(result, time.monotonic())
        self._failures[host] = self._failures[host] + 1 if answer.is_busy else 0
        if answer.is_busy:
            throttle.slow_down()
            throttle.back_off(retry_after(result, time.time()) or 0, time.monotonic())
        return seen

    def _throttle_for(self, url: str) -> Throttle:
        host, options = host_of(url), self._site.options
        if host not in self._throttles:  # the crawl's last request may have been just now
            self._throttles[host] = Throttle(options.delay, 1, time.monotonic(), 0)
        throttle = self._throttles[host]
        if robots := self._site.robots.get(origin_of(url)):
            delay = robots.crawl_delay(options.robot_name) or 0
            throttle.crawl_delay = max(throttle.crawl_delay, delay)
        return throttle


def _has_links(media_type: str, start: bytes) -> bool:
    return media_type == CSS_MEDIA_TYPE or is_html(media_type, start)


def _parse_html(response: Response) -> ParsedPage | None:
    body, charset = response.body, response.headers.charset
    if not (response.is_success and is_html(response.headers.media_type, body)):
        return None
    try:
        parsed = read_html(body, charset)
    except UnreadableError:
        return None
    return ParsedPage(parsed.document, resolve_links(response.url, parsed), body, charset, 0, False)
