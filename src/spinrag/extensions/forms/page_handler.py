"""Finding the forms on a page, and passing each result page to the crawler of its form."""

from collections.abc import Mapping
from dataclasses import replace

from spinrag.crawl.extension import PageEvent
from spinrag.extensions.forms import pagination
from spinrag.extensions.forms.form_crawler import (
    BLANK,
    BOOKMARK,
    FACET,
    LINKED,
    FormCrawler,
    SubmissionInfo,
)
from spinrag.extensions.forms.model import Form
from spinrag.extensions.forms.parser import parse_forms
from spinrag.extensions.forms.registry import FormRegistry
from spinrag.extensions.forms.result_page import RECORD_WORDS, ResultPage
from spinrag.extensions.forms.state import DigestSet
from spinrag.extensions.forms.stats import MAX_FAILURES
from spinrag.extensions.forms.term_stats import SiteTermStats
from spinrag.model.document import Link
from spinrag.model.job import WEAK, Candidate, JobKind, Via
from spinrag.model.url import host_of, is_web
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import ParsedPage
from spinrag.policy.urls.destructive_links import is_destructive
from spinrag.policy.urls.filter import UrlFilter

MAX_SEEN_URLS = 400_000
RECORD = "record"
"""This is the memo of a record, which is a page that a result list links to."""

_RESULT_LIST = Verdict(State.FETCHED, Reason.RESULT_LIST)
_NOTHING_FOUND = (400, 404, 410, 422)  # Some servers answer these to a failed search.


class FormPageHandler:
    """Turns each fetched page into new forms, records and submissions."""

    def __init__(self, rules: UrlFilter, saved: Mapping[str, str]) -> None:
        self._rules = rules
        self._forms = FormRegistry(saved)
        self._term_stats = SiteTermStats(saved)
        self._seen = DigestSet("met", saved, MAX_SEEN_URLS)
        """This holds the links seen so far, and the text lines of results without links."""

    def checkpoint(self) -> Mapping[str, str]:
        return self._forms.checkpoint() | self._term_stats.checkpoint() | self._seen.checkpoint()

    def on_page(self, event: PageEvent) -> None:
        job, hosts = event.job, {host_of(event.job.url)}
        if not (event.is_final and is_web(job.url) and job.kind.is_page):
            return
        if "?" in job.url:
            self._forms.requested.add(job.url)
        is_submission = job.kind is JobKind.SUBMISSION
        info = SubmissionInfo.parse(job.memo) if is_submission and job.memo else None
        if info and (crawler := self._forms.crawlers.get(info.form)):
            self._on_submission(event, crawler, info)
            hosts.add(host_of(crawler.form.action))
        else:
            self._seen.add(job.url)
            if event.parsed:
                hosts |= self._on_plain_page(event, event.parsed)
        for crawler in (one for host in hosts for one in self._forms.by_host.get(host, ())):
            self._submit_next(event, crawler)

    def _submit_next(self, event: PageEvent, crawler: FormCrawler) -> None:
        stats = crawler.stats
        if stats.seed != event.job.seed or not self._forms.has_turn(crawler):
            return
        end, terms = stats.end, self._term_stats.of(host_of(stats.action))
        budget = self._rules.seed(stats.seed).options.max_submissions
        proposed = {new.url: new for new in crawler.next_submissions(terms, budget)}
        event.candidates |= proposed
        if proposed or end != stats.end:
            self._forms.mark_changed(crawler)

    def _on_plain_page(self, event: PageEvent, parsed: ParsedPage) -> set[str]:
        """Handle a page that is not a submission. Return the hosts of its new forms."""
        job, hosts = event.job, set()
        if not (crawler := self._forms.crawler_for_list(job.url)):
            for form in _forms_on(job.url, parsed):
                objection = self._crawl_objection(event, parsed, form)
                if new := self._forms.register(form, job, objection):
                    if not self._forms.crawler_for_list(job.url):
                        new.template.learn_boilerplate(job.url, parsed)
                    hosts.add(host_of(new.form.action))
            crawler = self._forms.crawler_for_list(job.url)
        if crawler:  # This result list was queued before its form was known.
            info = SubmissionInfo(0, crawler.key, f"{LINKED}/0", {})
            self._read_results(event, parsed, crawler, info)
            return hosts
        for host in hosts | ({host_of(job.url)} & self._forms.by_host.keys()):
            self._term_stats.add(host, parsed.document.title_and_text, is_record=job.memo == RECORD)
        self._record_links(event, parsed)
        return hosts

    def _crawl_objection(self, event: PageEvent, parsed: ParsedPage, form: Form) -> str:
        """Return the reason why the crawl's rules forbid submitting a form, or ""."""
        job, seed = event.job, self._rules.seed(event.job.seed)
        if not self._may_follow(event, parsed):
            return "its page says nofollow"
        is_near = host_of(form.action) in map(host_of, seed.roots)
        if not (is_near or self._rules.in_scope(form.action, seed.id)):
            return "it is sent to a site outside the scope"
        if (limit := seed.options.max_depth) is not None and job.depth + 2 > limit:
            return f"its records lie {job.depth + 2} links from the seed, past --max-depth"
        return ""

    def _record_links(self, event: PageEvent, parsed: ParsedPage) -> None:
        """Record the links of a page that is not a result list."""
        for link in parsed.links:
            if link.via in WEAK:
                continue
            if crawler := self._forms.crawler_for_list(link.url):
                self._defer_list_link(event, link, crawler, LINKED)
            elif self._seen.add(link.url) and "?" in link.url:
                self._forms.requested.add(link.url)

    def _defer_list_link(
        self, event: PageEvent, link: Link, crawler: FormCrawler, source: str | None
    ) -> None:
        """Keep a link to a result list out of the queue, until its form's crawler submits it."""
        event.candidates.setdefault(link.url, Candidate(link.url, Via.LINK, JobKind.SUBMISSION))
        if source and pagination.is_worth_following(link.url, event.job.url, source == FACET):
            crawler.add_list_link(link.url, source)
            self._forms.mark_changed(crawler)

    def _on_submission(self, event: PageEvent, crawler: FormCrawler, info: SubmissionInfo) -> None:
        job, stats, verdict = event.job, crawler.stats, event.verdict
        self._forms.mark_changed(crawler)
        crawler.mark_answered(info)
        if verdict.reason is Reason.RESULT_LIST:  # It was refused as over the budget.
            return
        if event.status and not (job.redirects or job.last):
            stats.submissions += 1
            if info.kind == BOOKMARK:
                self._resume(crawler)
        if event.parsed:
            stats.failures = 0
            self._read_results(event, event.parsed, crawler, info)
        elif target := event.redirect_target:
            stats.failures = 0
            if target in self._seen or target in self._forms.requested:
                crawler.learn_results(info, [], 0, None)  # Otherwise the target is counted.
            elif not self._rules.in_scope(target, job.seed) and "?" not in target:
                self._count_new(crawler, [target])
        elif event.status in _NOTHING_FOUND or (event.status and event.status < 300):
            stats.failures = 0
            crawler.learn_results(info, [], 0, None)
            if verdict.state is State.FAILED:
                event.verdict = replace(_RESULT_LIST, detail=verdict.detail)
        elif job.redirects and verdict.state is State.SKIPPED:
            crawler.learn_results(info, [], 0, None)
        elif not job.last:
            is_forbidden = info.kind == BLANK and verdict.state is State.SKIPPED
            stats.failures = MAX_FAILURES if is_forbidden else stats.failures + 1
            stats.trouble = job.url

    def _resume(self, crawler: FormCrawler) -> None:
        stats = crawler.stats
        stats.issued, crawler.plan.has_bookmark = stats.issued + 1, False
        if stats.outside and self._rules.in_scope(stats.outside_example, stats.seed):
            stats.records += stats.outside
            stats.outside, stats.outside_example, stats.dry, stats.recent = 0, "", 0, []

    def _read_results(
        self, event: PageEvent, parsed: ParsedPage, crawler: FormCrawler, info: SubmissionInfo
    ) -> None:
        job, template = event.job, crawler.template
        self._forms.mark_changed(crawler)
        if info.kind == BLANK:
            crawler.learn_blank(job.url, parsed, has_moved=bool(job.redirects))
            for form in _forms_on(job.url, parsed):
                self._forms.extend(crawler, form)
        results = template.read(job.url, parsed, self._forms.crawler_for_list)
        landed_at = job.url if job.redirects and not self._forms.crawler_for_list(job.url) else None
        is_query = info.kind not in (BLANK, BOOKMARK)
        if is_query and template.is_record(results, landed_at, bool(crawler.boxes)):
            if landed_at:
                self._read_record(event, parsed, crawler, info)
                return
            shown, new = self._read_inline_results(event, crawler, results)
        else:
            event.verdict = _RESULT_LIST
            shown, new = list(results.records), self._read_list(event, parsed, crawler, results)
        for link in parsed.links:
            if link.via not in WEAK:
                self._seen.add(link.url)
        next_page = self._find_next_page(event, parsed, crawler, results, info.page)
        if not job.last or new:
            crawler.learn_results(info, shown, new, next_page)

    def _read_record(
        self, event: PageEvent, parsed: ParsedPage, crawler: FormCrawler, info: SubmissionInfo
    ) -> None:
        """Handle a form's redirect to its only match."""
        new = self._count_new(crawler, [event.job.url])
        self._term_stats.add(
            host_of(crawler.form.action), parsed.document.title_and_text, is_record=True
        )
        self._record_links(event, parsed)
        if not event.job.last:
            crawler.learn_results(info, [event.job.url], new, None)

    def _read_inline_results(
        self, event: PageEvent, crawler: FormCrawler, results: ResultPage
    ) -> tuple[list[str], int]:
        """Index the page if it has new results, since they have no pages of their own."""
        new = [line for line in results.lines if self._seen.add(f"{crawler.key} {line}")]
        marker = f"indexed {event.job.url}"
        if sum(results.lines[line] for line in new) >= RECORD_WORDS:
            self._seen.add(marker)
        if marker not in self._seen:
            event.verdict = _RESULT_LIST
            return list(results.lines), 0
        long = [line for line in new if results.lines[line] >= RECORD_WORDS] or [" ".join(new)]
        for text in long:
            self._term_stats.add(host_of(crawler.form.action), text, is_record=True)
        return list(results.lines), len(long) if new else 0

    def _read_list(
        self, event: PageEvent, parsed: ParsedPage, crawler: FormCrawler, results: ResultPage
    ) -> int:
        """Propose the records that a result list links to, and return how many are new."""
        followed = {
            record: link
            for record, link in results.records.items()
            if self._is_followed(event, link) and not is_destructive(link.url, link.text)
        }
        crawler.template.learn_patterns(results.records.values())
        for link in followed.values():
            event.candidates.setdefault(link.url, Candidate(link.url, link.via, memo=RECORD))
        if results.records:
            self._term_stats.prime(host_of(crawler.form.action), " ".join(results.lines))
        return self._count_new(crawler, list(followed))

    def _count_new(self, crawler: FormCrawler, records: list[str]) -> int:
        """Return how many records are new and in scope. The others are no reason to go on."""
        stats, new = crawler.stats, [url for url in records if self._seen.add(url)]
        outside = [url for url in new if not self._rules.in_scope(url, stats.seed)]
        stats.outside += len(outside)
        near = (url for url in outside if host_of(url) == host_of(stats.action))
        stats.outside_example = next(near, stats.outside_example or next(iter(outside), ""))
        return len(new) - len(outside)

    def _find_next_page(
        self,
        event: PageEvent,
        parsed: ParsedPage,
        crawler: FormCrawler,
        results: ResultPage,
        page: int,
    ) -> str | None:
        """Return the next page of a result list, and defer the links to its other views."""
        url, views = event.job.url, [v for v in results.views if self._is_followed(event, v)]
        next_page = pagination.next_link(views, url, page)
        if not next_page and results.lines and self._may_follow(event, parsed):
            next_page = pagination.next_button(_forms_on(url, parsed), url, page)
        is_full = len(results.records) >= crawler.plan.longest > 0
        is_cut_short = is_full and page == 1 and not next_page
        for link in views:
            is_selection = is_cut_short and self._forms.crawler_for_list(link.url)
            self._defer_list_link(event, link, crawler, FACET if is_selection else None)
        return next_page

    def _may_follow(self, event: PageEvent, parsed: ParsedPage) -> bool:
        return parsed.may_follow or self._rules.seed(event.job.seed).options.ignore_robots

    def _is_followed(self, event: PageEvent, link: Link) -> bool:
        return link.via not in WEAK or self._rules.seed(event.job.seed).options.ignore_robots


def _forms_on(url: str, parsed: ParsedPage) -> list[Form]:
    is_html = parsed.document.filetype == "html"
    return parse_forms(url, parsed.body, parsed.charset) if is_html else []
