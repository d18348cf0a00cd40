"""The requests that a crawl leaves out: for linked files and, with --probe, for what is barred.

Each URL gets one GET, with no retry.
"""

import asyncio
import math
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import islice

from spinrag.extract.html.links import links_at
from spinrag.extract.html.reader import read_html
from spinrag.fetch.fetcher import Fetcher
from spinrag.fetch.guard import AddressGuard
from spinrag.model.document import UnreadableError
from spinrag.model.job import WEAK
from spinrag.model.network.request import Request
from spinrag.model.network.response import Failure, Response
from spinrag.model.url import host_of, origin_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Seen
from spinrag.policy.pages.autoindex import sort_links
from spinrag.policy.politeness.throttle import Throttle, retry_after
from spinrag.policy.robots.matcher import Rule
from spinrag.siteowner.audit.crawl_mode import STYLES
from spinrag.siteowner.audit.responses import answer_in, is_html
from spinrag.siteowner.audit.site import MAX_HOPS, WALLS, AuditedSite
from spinrag.siteowner.audit.unvisited import (
    barred_in,
    behind_walls,
    files_of,
    is_barred,
    is_risky,
    unasked,
)

START_BYTES = 512 * 1024  # of a page: enough for its robots tags and its login form
BEHIND_A_RULE = 200  # URLs that only probed pages link to; a site may well disallow a trap
PAST_A_CUT = 100  # requests in which a suspected trap may show that it ends
STYLE_DEPTH = 5  # of styles that import styles
MAX_SUSPECTS = 20
MAX_BEHIND = 100_000
MAX_TROUBLES = 5  # in a row, after which a host is left alone
POLL_SECONDS = 0.1


class Checks:
    def __init__(
        self,
        site: AuditedSite,
        stop: threading.Event,
        until: float,
        on_request: Callable[[int, int], None],
    ) -> None:
        """`on_request` is told how many URLs are done, and how many are left."""
        self._site = site
        self._stop = stop
        self._until = until
        self._on_request = on_request
        self._paces: dict[str, Throttle] = {}
        self._troubles = Counter[str]()
        self._asked = set(site.failed()).difference(behind_walls(site))
        self._followed = Counter[Rule | None]()
        self._done = 0

    async def run(self, files: int | None, probes: int | None) -> None:
        """Ask for at most so many of each. The site takes in the answers."""
        task = asyncio.create_task(self._ask_all(files, probes))
        while not (await asyncio.wait([task], timeout=POLL_SECONDS))[0]:
            if self._stop.is_set() or time.monotonic() >= self._until:
                self._site.ending = "interrupted" if self._stop.is_set() else "max-time"
                task.cancel()
        if not task.cancelled():
            task.result()

    async def _ask_all(self, files: int | None, probes: int | None) -> None:
        site, guard = self._site, AddressGuard(self._site.options.allow_network)
        guard.trust_seed(host_of(site.seed.url))
        for root in site.seed.roots if site.seed.private else ():
            guard.trust_move(host_of(root))
        async with Fetcher(site.options, guard) as fetcher:
            last = math.inf if files is None else files
            for _ in range(STYLE_DEPTH):
                known = len(site.observer.requisites)
                left = None if files is None else files - self._done
                await self._ask_each(fetcher, files_of(site), left, is_probe=False)
                if len(site.observer.requisites) == known:
                    break
            await self._try_suspects(fetcher, last)
            # Probes last: a spider trap among them may shut us out.
            if site.probe:
                await self._ask_each(fetcher, barred_in(site), probes, is_probe=True)

    async def _try_suspects(self, fetcher: Fetcher, last: float) -> None:
        """A crawl rightly cuts a long run of copies too, but that makes it no trap."""
        site = self._site
        cuts: dict[str, list[str]] = defaultdict(list)
        for url, _, _, verdict in site.fates():
            if verdict.reason is Reason.TRAP:
                cuts[verdict.detail.partition(" ")[0]].append(url)
        known = {url for urls in cuts.values() for url in urls}
        for pattern, urls in islice(cuts.items(), MAX_SUSPECTS):
            queue, end = deque(urls), min(last, self._done + PAST_A_CUT)
            while queue and self._done + len(queue) <= end:
                for url in self._hops_from(queue.popleft(), self._is_polite):
                    seen = await self._ask(fetcher, url)
                    links = (
                        (link.url for link in seen.links if link.via not in WEAK) if seen else ()
                    )
                    new = [u for u in unasked(site, links) if u not in known]
                    known.update(new)
                    site.past_cuts |= dict.fromkeys(new, url)
                    queue += filter(self._is_polite, new)
                self._done += 1
                self._on_request(self._done, len(queue))
            if not queue and not any(url in site.failures for url in urls):
                site.finite.add(pattern)

    def _is_polite(self, url: str) -> bool:
        return origin_of(url) in self._site.robots and not is_barred(self._site, url)

    def _may_probe(self, url: str) -> bool:
        site = self._site
        return site.is_own(url) and not (
            is_risky(site, url) or url.startswith(site.installed_traps)
        )

    async def _ask_each(
        self, fetcher: Fetcher, urls: list[str], limit: int | None, is_probe: bool
    ) -> None:
        may = self._may_probe if is_probe else self._is_polite
        queue, last = deque(filter(may, urls)), self._done + (math.inf if limit is None else limit)
        while queue:
            if self._done >= last:
                self._site.ending = "max-pages"
                return
            for url in self._hops_from(queue.popleft(), may):
                seen = await self._ask(fetcher, url)
                if seen and is_probe:
                    queue += self._links_behind(url, seen)
            self._done += 1
            self._on_request(self._done, len(queue))

    def _links_behind(self, page: str, seen: Seen) -> Iterator[str]:
        site, views = self._site, sort_links(page, seen)
        for link in seen.links:
            url = link.url
            if url in site.behind or link in views or len(site.behind) >= MAX_BEHIND:
                continue
            site.behind[url] = page
            if url not in site.answers and self._may_probe(url) and site.covers(url):
                rule = site.sign_on(url)
                self._followed[rule] += 1
                if self._followed[rule] <= BEHIND_A_RULE:
                    yield url

    def _hops_from(self, url: str, may: Callable[[str], bool]) -> Iterator[str]:
        site = self._site
        for _ in range(MAX_HOPS):
            if url in self._asked or url in site.answers or not (may(url) and site.covers(url)):
                return
            self._asked.add(url)
            yield url
            if not (answer := site.answers.get(url)) or not (url := answer.location):
                return

    async def _ask(self, fetcher: Fetcher, url: str) -> Seen | None:
        site, host, pace = self._site, host_of(url), self._pace_at(url)
        parked = site.parked.get(host)
        is_unwelcome = parked and parked.reason not in WALLS
        is_given_up = self._troubles[host] >= MAX_TROUBLES or pace.is_too_long_to_wait(
            time.monotonic()
        )
        if is_unwelcome or is_given_up:
            site.failures[url] = Verdict(State.QUEUED, Reason.RATE_LIMITED)
            return None
        await asyncio.sleep(max(0.0, pace.ready_at - time.monotonic()))
        pace.started(time.monotonic())
        result = await fetcher.fetch(Request(url, START_BYTES, _has_links, truncate=True))
        if isinstance(result, Failure):
            site.failures[url] = Verdict(State.FAILED, result.reason, result.detail)
            self._troubles[host] += result.reason is not Reason.CERTIFICATE
            return None
        seen = _read(result)
        site.observer.note_styles(result)
        answer = site.answers[url] = answer_in(result, seen)
        pace.answered(result, time.monotonic())
        self._troubles[host] = self._troubles[host] + 1 if answer.is_busy else 0
        if answer.is_busy:
            pace.throttle()
            pace.rest(retry_after(result, time.time()) or 0, time.monotonic())
        return seen

    def _pace_at(self, url: str) -> Throttle:
        host, options = host_of(url), self._site.options
        if host not in self._paces:  # the crawl's last request may have been just now
            self._paces[host] = Throttle(options.delay, 1, time.monotonic(), 0)
        pace = self._paces[host]
        if robots := self._site.robots.get(origin_of(url)):
            pace.crawl_delay = max(pace.crawl_delay, robots.crawl_delay(options.robot_name) or 0)
        return pace


def _has_links(media_type: str, start: bytes) -> bool:
    return media_type == STYLES or is_html(media_type, start)


def _read(response: Response) -> Seen | None:
    body, charset = response.body, response.headers.charset
    if not (response.is_success and is_html(response.headers.media_type, body)):
        return None
    try:
        reading = read_html(body, charset)
    except UnreadableError:
        return None
    return Seen(reading.document, links_at(response.url, reading), body, charset, 0, False)
