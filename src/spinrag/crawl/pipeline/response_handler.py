"""What a crawl adds to the page pipeline: retries, redirects, sitemaps, scope and traps."""

import re
import time
from dataclasses import replace
from functools import partial

from spinrag.crawl.hosts.robots_cache import RobotsCache
from spinrag.crawl.pipeline.directories import DirectoryWalker, directory_request
from spinrag.crawl.pipeline.page import Page
from spinrag.crawl.pipeline.page_pipeline import PagePipeline, visit_of
from spinrag.crawl.pipeline.redirects import TRUSTED_HOPS, follow_redirect, refresh_redirect
from spinrag.crawl.pipeline.sitemaps import guess_folder_sitemap, queue_sitemap
from spinrag.crawl.pipeline.trap_detector import TrapDetector
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extract.formats import is_worth_reading
from spinrag.extract.html.action_links import action_links
from spinrag.extract.html.app_shell import is_app_shell
from spinrag.extract.html.links import resolve_base
from spinrag.extract.html.reader import read_html
from spinrag.extract.sitemap.reader import sniff_sitemap
from spinrag.extract.sitemap.text import MAX_SITEMAP_BYTES
from spinrag.model.document import ParseResult
from spinrag.model.job import Job, JobKind, Via
from spinrag.model.network.request import Request
from spinrag.model.network.response import Failure, Response
from spinrag.model.schemes.ftp import is_folder
from spinrag.model.schemes.hash_routes import shell_of
from spinrag.model.schemes.registry import scheme_for
from spinrag.model.url import UrlResolver, is_web
from spinrag.model.verdict import QUEUED, Flag, Reason, State, Verdict
from spinrag.model.visit import Outcome, ParsedPage, Visit
from spinrag.policy.politeness.block_detection import is_challenge
from spinrag.policy.politeness.retries import after_failure
from spinrag.policy.recrawl.change_detection import usable_last_modified
from spinrag.policy.urls.preference_links import is_locale_switch, is_preference
from spinrag.policy.urls.scope import may_be_page_or_folder

_NEEDS_SCRIPTS = "scripts seem to make its text, and --render runs them"
_CODE = re.compile(r"\.(?:css|m?js|json|map|vtt)(?:\?|$)", re.IGNORECASE)  # also if served as text


class ResponseHandler:
    """Makes the request for each job of one host, and turns its response into an outcome."""

    def __init__(
        self, worker: WorkerContext, robots: RobotsCache, traps: TrapDetector, may_skim: bool
    ) -> None:
        self._options = worker.options
        self._fetcher = worker.fetcher
        self._frontier = worker.frontier
        self._links = worker.link_filter
        self._traps = traps
        self._directories = DirectoryWalker(worker.options, worker.link_filter, robots)
        self._pipeline = PagePipeline(
            worker.options,
            worker.parsers,
            link_entries=self._directories.link_entries,
            may_skim=may_skim,
        )

    def request_for(self, job: Job) -> Request:
        if job.kind is JobKind.SITEMAP:
            request = Request(job.url, MAX_SITEMAP_BYTES, truncate=True)
        elif is_folder(job.url):
            request = directory_request(job)
        else:
            wanted = is_worth_reading if job.depth else _is_worth_reading_as_seed
            url, has_login = shell_of(job.url), self._links.url_filter.has_login(job.url)
            request = Request(
                url,
                self._options.page_bytes,
                partial(wanted, url=url),
                is_preference=partial(is_preference, job),
                is_outside_session=is_locale_switch(job) and not has_login,
            )
        if job.last and job.is_recrawled and not job.attempts:
            return replace(
                request, etag=job.last.etag, last_modified=usable_last_modified(job.last)
            )
        return request

    def page_for(self, job: Job, request: Request, response: Response) -> Page:
        ignores_robots = self._links.url_filter.ignores_robots(job.url, job.seed)
        return Page(
            job,
            response,
            robot_name=None if ignores_robots else self._options.robot_name,
            may_be_page=job.kind.is_page or self._is_allowed_as_page(job),
            is_conditional=bool(request.etag or request.last_modified),
        )

    def _is_allowed_as_page(self, job: Job) -> bool:
        if job.via is Via.CONVENTION or _CODE.search(job.url):
            return False
        return self._links.url_filter.check_job(replace(job, kind=JobKind.PAGE)) is QUEUED

    def on_failure(self, job: Job, failure: Failure) -> Outcome:
        return self._count_for_traps(after_failure(job, failure, Visit(time.time())))

    async def on_response(self, page: Page) -> Outcome:
        response, now = page.response, time.time()
        if response.is_too_many_connections:  # the host backs off, and in the end is suspended
            verdict = Verdict(State.QUEUED, Reason.RATE_LIMITED, response.status_text)
            return Outcome(page.job, verdict, due=now, attempts=page.job.attempts)
        verdict = await self._pipeline.run(page, now)
        if page.is_read:
            return self._on_page(page, verdict)
        if page.failure:
            return self._count_for_traps(self._on_error(page, page.failure))
        if verdict.state is State.REDIRECT:
            self._directories.on_redirect(page)
            return self._count_for_traps(follow_redirect(page, verdict, self._links, self._fetcher))
        is_productive = page.is_file and response.exchange is not None
        if page.sitemap is not None:
            is_feed = verdict.reason is Reason.FEED
            is_productive = await queue_sitemap(page, is_feed, self._links, self._frontier)
        if is_productive or page.job.unproductive:  # any real page may have its feed or its JSON
            self._traps.on_other_response(page.job, is_productive)
        return Outcome(page.job, verdict, page.visit)

    def _count_for_traps(self, outcome: Outcome) -> Outcome:
        """Tell trap detection of a request that gave no page, unless the job is not over."""
        job = outcome.job
        is_redirect = outcome.verdict.state is State.REDIRECT
        if outcome.due is None and not (is_redirect and len(job.redirects) < TRUSTED_HOPS):
            self._traps.on_other_response(job, is_productive=False)
        return outcome

    def _on_error(self, page: Page, failure: Failure) -> Outcome:
        job = page.job
        is_refused = failure.reason is Reason.RATE_LIMITED or is_challenge(page.response)
        if job.via is Via.CONVENTION and not is_refused:
            verdict = Verdict(State.SKIPPED, Reason.NO_SITEMAP, failure.detail)
            return Outcome(job, verdict, page.visit)
        if job.via is Via.SEED and page.response.status == 404 and may_be_page_or_folder(job.url):
            if "?" not in job.url and is_web(job.url):  # /docs means /docs/, also with no redirect
                page.discovered.append(self._links.check(job, job.url + "/", Via.REDIRECT, 0))
        return after_failure(job, failure, page.visit)

    def _on_page(self, page: Page, verdict: Verdict) -> Outcome:
        assert page.parsed
        job, response, parsed, visit = page.job, page.response, page.parsed, page.visit
        if loop := self._directories.check_for_loop(page):
            return Outcome(job, loop, visit_of(response, visit.at))
        if self._links.url_filter.has_logins:
            page.links = self._links.mark_destructive(page.links, _actions_in(response, parsed))
            visit = replace(visit, links=page.links)
        if job.depth == 0 and not scheme_for(job.url).serves_files:
            self._adjust_scope(page)
        self._directories.look_ahead(page)
        unproductive, charset = self._traps.on_page(job, page.sample), response.headers.charset
        if page.rendering:
            remark, failure = page.rendering.remark, page.rendering.failure
            flag = Flag.RENDER_FAILED if failure else Flag.RENDERED
            verdict = _with_remark(replace(verdict, subject=failure), remark, flag)
        elif page.reader is read_html and is_web(job.url):
            if is_app_shell(response.body, charset, parsed):
                verdict = _with_remark(verdict, _NEEDS_SCRIPTS, Flag.NEEDS_SCRIPTS)
        if job.is_recrawled and not visit.content:
            visit = replace(visit, unindexed=parsed.document)
        may_follow = not page.robots.nofollow
        result = ParsedPage(
            parsed.document, page.links, response.body, charset, unproductive, may_follow
        )
        return Outcome(job, verdict, visit, parsed=result)

    def _adjust_scope(self, seed: Page) -> None:
        if refresh := refresh_redirect(seed):
            self._links.on_seed_moved(seed.job, refresh, seed.response.address)
        else:
            self._links.on_seed_read(seed.job, seed.links)
            if self._frontier.scheduler.is_exhaustive and is_web(seed.job.url):
                seed.discovered += guess_folder_sitemap(seed.job, self._links)


def _actions_in(response: Response, parsed: ParseResult) -> set[str]:
    """Return the URLs that the markup of a page shows to be actions, such as "Delete"."""
    if parsed.document.filetype != "html":
        return set()
    base = UrlResolver(resolve_base(response.url, parsed.base), parsed.query_codec)
    return action_links(response.body, response.headers.charset, base)


def _with_remark(verdict: Verdict, remark: str, flag: Flag) -> Verdict:
    detail = f"{remark}; {verdict.detail}" if verdict.detail else remark
    return replace(verdict, detail=detail, flag=flag)


def _is_worth_reading_as_seed(media_type: str, start: bytes, url: str = "") -> bool:
    """A seed may also be a compressed sitemap."""
    return is_worth_reading(media_type, start, url) or sniff_sitemap(start) is not None
