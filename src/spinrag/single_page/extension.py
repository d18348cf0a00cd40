"""The mode and the extension that restrict a crawl to a single page."""

import time
from dataclasses import replace

from spinrag.crawl.extension import EngineExtension, PageEvent
from spinrag.crawl.frontier.scheduler import Scheduler
from spinrag.crawl.pipeline.page import Page
from spinrag.crawl.pipeline.redirects import follow_redirect, refresh_redirect
from spinrag.crawl.run.modes import CrawlMode
from spinrag.model.document import Link
from spinrag.model.job import Job, Via
from spinrag.model.network.request import Request
from spinrag.model.text import duration
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Outcome


class SinglePageMode(CrawlMode):
    """The mode of `get`, which requests no guessed URL such as /sitemap.xml."""

    may_guess = False


class _SinglePageScheduler(Scheduler):
    is_exhaustive = False
    may_postpone = False

    def priority_of(self, url: str, text: str, unproductive: int) -> int:
        return 0


class SinglePage(EngineExtension):
    """Follows the redirects of the seed and nothing else, and tries each request once."""

    scheduler = _SinglePageScheduler()

    async def on_request(self, job: Job, request: Request) -> Request | Verdict:
        throttle = (await self.worker.hosts.look_up(host_of(job.url))).host.throttle
        if (wait := throttle.back_off_until - time.monotonic()) > self.worker.options.timeout:
            return Verdict(State.FAILED, Reason.RATE_LIMITED, f"in {duration(wait)}")
        if not self.worker.options.delay:
            throttle.last_start = 0  # a Crawl-delay lies between pages, and this is the only one
        return request

    async def on_response(self, page: Page) -> Outcome | None:
        page.robot_name = None  # noindex and nofollow ask for what a single fetch does anyway
        return None

    def on_page(self, event: PageEvent) -> None:
        page = event.page
        if page and page.is_read and (target := refresh_redirect(page)) not in ("", page.job.url):
            self._follow_refresh(event, page, target)
        if event.verdict.state is State.QUEUED:
            event.verdict = replace(event.verdict, state=State.FAILED)
        if event.verdict.state is not State.REDIRECT:
            event.reject(event.verdict)

    def _follow_refresh(self, event: PageEvent, page: Page, target: str) -> None:
        moved = Verdict(State.REDIRECT, Reason.MOVED, target, subject=target)
        page.links, event.parsed = (Link(target, Via.REDIRECT),), None
        outcome = follow_redirect(page, moved, self.worker.link_filter, self.worker.fetcher)
        event.verdict = outcome.verdict
