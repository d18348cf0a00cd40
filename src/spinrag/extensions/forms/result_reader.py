"""Reading the responses to a form: which are lists, which are records, and how many are new."""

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
from spinrag.extensions.forms.link_targets import ResultLink, adds_parameters
from spinrag.extensions.forms.model import Form
from spinrag.extensions.forms.parser import parse_forms
from spinrag.extensions.forms.registry import FormRegistry
from spinrag.extensions.forms.result_page import RECORD_WORDS, ResultPage
from spinrag.extensions.forms.state import DigestSet
from spinrag.extensions.forms.term_stats import SiteTermStats, words_in
from spinrag.model.document import Link, PageType
from spinrag.model.job import WEAK, Candidate, JobKind, Via
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import ParsedPage
from spinrag.policy.urls.destructive_links import is_destructive
from spinrag.policy.urls.filter import UrlFilter

RECORD_LINES = 20  # A record is recognised by this many of its longest lines.

RESULT_LIST = Verdict(State.FETCHED, Reason.RESULT_LIST)
_NO_RECORD = (Reason.NOT_FOUND, Reason.SOFT_404, Reason.BINARY, Reason.FEED, Reason.RESULT_LIST)
_SAME_RECORD = Verdict(State.SKIPPED, Reason.IDENTICAL, "another query has led to this record")


class ResultReader:
    """Decides what becomes of each response to a form, and of each page that its lists link to."""

    def __init__(
        self,
        rules: UrlFilter,
        forms: FormRegistry,
        term_stats: SiteTermStats,
        seen: DigestSet,
        lines: DigestSet,
    ) -> None:
        self._rules = rules
        self._forms = forms
        self._term_stats = term_stats
        self._seen = seen
        self._lines = lines
        """This holds lines of the records' text, so that one that has two URLs counts once."""

    def read_response(
        self, event: PageEvent, parsed: ParsedPage, crawler: FormCrawler, info: SubmissionInfo
    ) -> None:
        job = event.job
        self._forms.mark_changed(crawler)
        if info.kind == BLANK:
            crawler.learn_blank(job.url, parsed, has_moved=bool(job.redirects))
            for form in forms_on(job.url, parsed):
                self._forms.extend(crawler, form)
        results = self._split(event, parsed, crawler)
        has_moved = job.kind is JobKind.SUBMISSION and job.redirects
        landed_at = job.url if has_moved and not self._forms.crawler_for_list(job.url) else None
        values = dict(pagination.pairs_of(job.url)) | dict(info.values)
        typed = " ".join(values.get(box, "") for box in crawler.boxes) if crawler.boxes else None
        is_query = info.kind not in (BLANK, BOOKMARK)
        if not (is_query and crawler.template.is_record(results, landed_at, typed)):
            event.verdict = RESULT_LIST
            echoed = " ".join(values.values())
            shown, new = list(results.records), self._read_list(event, crawler, results, echoed)
        elif landed_at:
            self._read_redirect_target(event, parsed, crawler, info)
            return
        else:
            shown, new = self._read_inline_results(event, parsed, crawler, results)
        for link in parsed.links:
            if link.via not in WEAK:
                self._seen.add(link.url)
        next_page = self._find_next_page(event, parsed, crawler, results, info.page)
        if not job.last or new:
            crawler.learn_results(info, shown, new, next_page)

    def read_linked_list(self, event: PageEvent, parsed: ParsedPage, crawler: FormCrawler) -> None:
        """Read a result list that a link has led to, as if it had been submitted."""
        self.read_response(
            event, parsed, crawler, SubmissionInfo(0, crawler.key, f"{LINKED}/0", {})
        )

    def read_link_target(self, event: PageEvent, crawler: FormCrawler, link: ResultLink) -> None:
        """Check that a link on a result list has led to a new record, or correct the count."""
        if not event.parsed and (event.job.last or event.verdict.reason not in _NO_RECORD):
            return
        self._forms.mark_changed(crawler)
        parsed, is_new = event.parsed, False
        if self._is_view(event, crawler, link.pattern):
            crawler.learn_list_pattern(link.pattern)
            crawler.stats.submissions += bool(event.status and not event.job.last)
            if parsed and parsed.document.filetype == "html":
                self.read_linked_list(event, parsed, crawler)
            elif parsed:
                event.verdict = RESULT_LIST
        elif parsed and (listed := self._other_list(event, parsed, crawler, link.pattern)):
            crawler.stats.records += self._propose_records(event, crawler, listed)
        elif parsed:
            crawler.learn_record(parsed, link.pattern)
            is_new = self._add_record_text(parsed, crawler)
        if link.is_counted and not (is_new or event.job.last):
            crawler.stats.records -= 1

    def _is_view(self, event: PageEvent, crawler: FormCrawler, pattern: str) -> bool:
        """Return whether a link has led to one of the form's lists, in any format."""
        template, parsed = crawler.template, event.parsed
        if template.targets.leads_to_records(pattern):
            return False
        if template.targets.leads_to_lists(pattern):
            return True
        if not parsed:
            return event.verdict.reason is Reason.FEED
        if parsed.document.filetype != "html":
            has_query = any(name in crawler.boxes for name, _ in pagination.pairs_of(event.job.url))
            return parsed.document.filetype == "txt" and adds_parameters(pattern) and has_query
        return template.is_view(self._split(event, parsed, crawler), event.job.url, pattern)

    def _other_list(
        self, event: PageEvent, parsed: ParsedPage, crawler: FormCrawler, pattern: str
    ) -> ResultPage | None:
        """Return the results of a list that is not the form's, such as the page of a tag."""
        if crawler.template.shapes.keys() <= {pattern}:  # This spares a second reading.
            return None
        results = self._split(event, parsed, crawler)
        is_listing = parsed.document.page_type == PageType.LISTING
        return results if crawler.template.is_other_list(results, pattern, is_listing) else None

    def _split(self, event: PageEvent, parsed: ParsedPage, crawler: FormCrawler) -> ResultPage:
        is_list = self._forms.crawler_for_list
        return crawler.template.read(event.job.url, parsed, crawler.form, is_list)

    def _add_record_text(self, parsed: ParsedPage, crawler: FormCrawler) -> bool:
        """Remember the text of a record, and return False if all of it was seen before."""
        lines = _longest_lines(parsed)
        new = [line for line in lines if self._lines.add(f"{crawler.key} {line}")]
        return bool(new) or len(words_in(" ".join(lines))) < RECORD_WORDS

    def _read_redirect_target(
        self, event: PageEvent, parsed: ParsedPage, crawler: FormCrawler, info: SubmissionInfo
    ) -> None:
        """Handle a form's redirect to its only match."""
        new = self.count_new(crawler, [event.job.url])
        self._term_stats.add(parsed.document.title_and_text, is_record=True)
        self.record_links(event, parsed)
        if not event.job.last:
            crawler.learn_results(info, [event.job.url], len(new), None)

    def _read_inline_results(
        self, event: PageEvent, parsed: ParsedPage, crawler: FormCrawler, results: ResultPage
    ) -> tuple[list[str], int]:
        """Index a response that holds its results itself, if any is new.

        Where records have pages of their own, such a response is a single hit.
        """
        is_single = crawler.template.has_record_pages
        lines = results.lines
        if is_single:
            lines = {line: lines[line] for line in _longest_lines(parsed) if line in lines}
        new = [line for line in lines if self._lines.add(f"{crawler.key} {line}")]
        shown = [" ".join(lines)] if is_single else list(lines)
        marker = f"indexed {event.job.url}"
        if sum(lines[line] for line in new) >= RECORD_WORDS:
            self._seen.add(marker)
        if marker not in self._seen:
            event.verdict = RESULT_LIST
            return shown, 0
        long = [line for line in new if lines[line] >= RECORD_WORDS and not is_single]
        for text in (texts := long or [" ".join(new)]):
            self._term_stats.add(text, is_record=True)
        return shown, len(texts) if new else 0

    def _read_list(
        self, event: PageEvent, crawler: FormCrawler, results: ResultPage, echoed: str
    ) -> int:
        """Learn from a result list, and return how many of its records are new."""
        if not results.records:
            return 0
        crawler.learn_list(event.job.url, results, echoed)
        self._term_stats.prime(" ".join(results.lines))
        return self._propose_records(event, crawler, results)

    def _propose_records(self, event: PageEvent, crawler: FormCrawler, results: ResultPage) -> int:
        """Propose the records that a list links to, and return how many are new."""
        followed = {
            record: (link, pattern)
            for record, (link, pattern) in results.records.items()
            if self._is_followed(event, link) and not is_destructive(link.url, link.text)
        }
        new = self.count_new(crawler, list(followed))
        for record, (link, pattern) in followed.items():
            memo = ResultLink(crawler.key, pattern, record in new).memo
            is_repeated = adds_parameters(pattern) and record not in new and record != link.url
            refusal = _SAME_RECORD if is_repeated else None
            candidate = Candidate(link.url, link.via, refusal=refusal, memo=memo)
            event.candidates.setdefault(link.url, candidate)
        return len(new)

    def count_new(self, crawler: FormCrawler, records: list[str]) -> set[str]:
        """Return the records that are new and in scope. The others are no reason to go on."""
        stats, new = crawler.stats, [url for url in records if self._seen.add(url)]
        outside = [url for url in new if not self._rules.in_scope(url, stats.seed)]
        stats.outside += len(outside)
        near = (url for url in outside if host_of(url) == host_of(stats.action))
        stats.outside_example = next(near, stats.outside_example or next(iter(outside), ""))
        return {url for url in set(new).difference(outside) if self._is_readable(url, stats.seed)}

    def _is_readable(self, url: str, seed: int) -> bool:
        """Return False if the URL is that of a picture or the like, which is never fetched."""
        verdict, _ = self._rules.check(url, JobKind.PAGE, Via.LINK, 1, seed)
        return verdict.reason is not Reason.BINARY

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
        next_page = pagination.next_link(views, url, page, len(results.records), crawler.form)
        if not next_page and results.lines and self.may_follow(event, parsed):
            next_page = pagination.next_button(forms_on(url, parsed), url, page)
        is_full = len(results.records) >= crawler.plan.longest > 0
        is_cut_short = is_full and page == 1 and not next_page
        for link in views:
            is_selection = is_cut_short and self._forms.crawler_for_list(link.url)
            self._defer_list_link(event, link, crawler, FACET if is_selection else None)
        return next_page

    def record_links(self, event: PageEvent, parsed: ParsedPage) -> None:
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

    def may_follow(self, event: PageEvent, parsed: ParsedPage) -> bool:
        return parsed.may_follow or self._rules.seed(event.job.seed).options.ignore_robots

    def _is_followed(self, event: PageEvent, link: Link) -> bool:
        return link.via not in WEAK or self._rules.seed(event.job.seed).options.ignore_robots


def _longest_lines(parsed: ParsedPage) -> list[str]:
    return sorted(parsed.document.text.splitlines(), key=len)[-RECORD_LINES:]


def forms_on(url: str, parsed: ParsedPage) -> list[Form]:
    is_html = parsed.document.filetype == "html"
    return parse_forms(url, parsed.body, parsed.charset) if is_html else []
