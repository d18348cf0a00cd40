"""Finding the forms on a page, and passing each result page to the crawler of its form.

A form belongs to the host that answers its submissions, and no host reads the state of another.
If that is not the host of the form's page, the first submission carries the form there.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from spinrag.crawl.extension import PageEvent
from spinrag.extensions.forms.form_crawler import (
    BLANK,
    BOOKMARK,
    FormCrawler,
    Handover,
    SubmissionInfo,
)
from spinrag.extensions.forms.link_targets import ResultLink
from spinrag.extensions.forms.model import Form
from spinrag.extensions.forms.registry import FormRegistry
from spinrag.extensions.forms.result_reader import RESULT_LIST, ResultReader, forms_on
from spinrag.extensions.forms.state import DigestSet, JournalLimits
from spinrag.extensions.forms.stats import MAX_FAILURES
from spinrag.extensions.forms.term_stats import FIRST_PAGES, SiteTermStats
from spinrag.model.job import Job, JobKind
from spinrag.model.url import host_of, is_web
from spinrag.model.verdict import Reason, State
from spinrag.model.visit import ParsedPage
from spinrag.policy.urls.filter import UrlFilter

# The hosts of a worker share each of these limits.
MAX_SEEN_URLS = 400_000
MAX_SEEN_LINES = 400_000
MAX_REQUESTED_URLS = 200_000
MAX_KNOWN_PAGES = 12_000

MAX_REMOTE_RECORDS = 50  # The text of this many records on other hosts is awaited at a time.
MAX_DRY_REQUESTS = 5  # After this many requests without a new record, a form waits for that text.

_NOTHING_FOUND = (400, 404, 410, 422)  # Some servers answer these to a failed search.


class FormPageHandler:
    """Turns each fetched page of one host into new forms, records and submissions."""

    def __init__(
        self, host: str, rules: UrlFilter, saved: Mapping[str, str], limits: JournalLimits
    ) -> None:
        self._host = host
        self._rules = rules
        self._forms = FormRegistry(saved, DigestSet("asked", saved, MAX_REQUESTED_URLS, limits))
        self._term_stats = SiteTermStats("words", saved, MAX_KNOWN_PAGES, limits)
        self._seen = DigestSet("met", saved, MAX_SEEN_URLS, limits)
        """This holds the links seen so far."""
        self._lines = DigestSet("lines", saved, MAX_SEEN_LINES, limits)
        self._reader = ResultReader(rules, self._forms, self._term_stats, self._seen, self._lines)
        self.remote_records: list[str] = json.loads(saved.get("remote", "[]"))
        """These new records lie on other hosts, so their text has to be read from the store."""
        self._saved_remote_records = list(self.remote_records)

    def checkpoint(self) -> Mapping[str, str]:
        parts = (self._forms, self._term_stats, self._seen, self._lines)
        changed = {key: value for part in parts for key, value in part.checkpoint().items()}
        if self.remote_records != self._saved_remote_records:
            self._saved_remote_records = list(self.remote_records)
            changed["remote"] = json.dumps(self.remote_records)
        return changed

    @property
    def needs_keywords(self) -> bool:
        """Whether the latest queries of an unfinished form have found nothing new."""
        crawlers = self._forms.crawlers.values()
        return any(one.stats.dry >= MAX_DRY_REQUESTS and not one.stats.end for one in crawlers)

    def learn_remote_records(self, texts: Mapping[str, str]) -> None:
        """Take keywords from those of `remote_records` that have been fetched."""
        self.remote_records = [url for url in self.remote_records if url not in texts]
        for text in texts.values():
            self._term_stats.add(text, is_record=True)

    def is_known_list(self, job: Job) -> bool:
        """Return whether a link was queued as a record, and its pattern has since led to a list."""
        link = ResultLink.parse(job.memo)
        crawler = link and self._forms.crawlers.get(link.form)
        return bool(link and crawler and crawler.template.targets.leads_to_lists(link.pattern))

    def on_page(self, event: PageEvent) -> None:
        job = event.job
        if not (event.is_final and is_web(job.url) and job.kind.is_page):
            return
        is_submission = job.kind is JobKind.SUBMISSION
        if "?" in job.url and (is_submission or event.verdict.reason is not Reason.RESULT_LIST):
            self._forms.requested.add(job.url)
        info = SubmissionInfo.parse(job.memo) if is_submission and job.memo else None
        link = ResultLink.parse(job.memo)
        if info and info.handover:
            self._take_over(job, info.form, info.handover)
        if info and (crawler := self._forms.crawlers.get(info.form)):
            if not self._follows_redirect(event, crawler, info):
                self._on_submission(event, crawler, info)
        elif info and info.kind == BLANK and event.parsed:  # This host has too many forms.
            event.reject(RESULT_LIST)
        else:
            self._seen.add(job.url)
            if link and (crawler := self._forms.crawlers.get(link.form)):
                self._reader.read_link_target(event, crawler, link)
            if event.parsed and event.verdict.reason is not Reason.RESULT_LIST:
                self._on_plain_page(event, event.parsed, is_record=link is not None)
        self._note_remote_records(event)
        for crawler in list(self._forms.crawlers.values()):
            self._submit_next(event, crawler)

    def _note_remote_records(self, event: PageEvent) -> None:
        for url, candidate in event.candidates.items():
            if host_of(url) != self._host and len(self.remote_records) < MAX_REMOTE_RECORDS:
                if (link := ResultLink.parse(candidate.memo)) and link.is_counted:
                    self.remote_records.append(url)

    def _submit_next(self, event: PageEvent, crawler: FormCrawler) -> None:
        stats = crawler.stats
        if stats.seed != event.job.seed or not self._forms.has_turn(crawler):
            return
        end, is_first = stats.end, not stats.issued
        budget = self._rules.seed(stats.seed).options.max_submissions
        proposed = list(crawler.next_submissions(self._term_stats.terms, budget))
        if is_first and stats.issued and host_of(stats.action) != self._host:
            proposed[0] = replace(proposed[0], memo=self._hand_over(crawler, proposed[0].memo))
        event.candidates |= {new.url: new for new in proposed}
        if proposed or end != stats.end:
            self._forms.mark_changed(crawler)

    def _follows_redirect(
        self, event: PageEvent, crawler: FormCrawler, info: SubmissionInfo
    ) -> bool:
        """Hand a form over if its first submission is sent on to another host."""
        if info.kind != BLANK or not event.redirect_target or crawler.plan.has_blank:
            return False
        for number, link in enumerate(event.discovered):
            if link.verdict.state is State.QUEUED and host_of(link.url) != self._host:
                event.discovered[number] = replace(link, memo=self._hand_over(crawler, link.memo))
                return True
        return False

    def _hand_over(self, crawler: FormCrawler, memo: str) -> str:
        """Give a form up, and return the memo of its first submission with the form added."""
        pages = list(islice(self._term_stats, FIRST_PAGES))
        handover = Handover(self._forms.hand_over(crawler), pages)
        return json.dumps(SubmissionInfo.parse(memo)._replace(handover=handover))

    def _take_over(self, job: Job, key: str, handover: Handover) -> None:
        if job.last is None and (crawler := self._forms.take_over(key, handover.state)):
            crawler.stats.seed = job.seed
            for words in handover.pages:
                self._term_stats.add(words, is_record=False)

    def _on_plain_page(self, event: PageEvent, parsed: ParsedPage, is_record: bool) -> None:
        """Handle a page that is not a submission."""
        job = event.job
        if not (crawler := self._forms.crawler_for_list(job.url)):
            for form in forms_on(job.url, parsed):
                new = self._forms.register(form, job, self._crawl_objection(event, parsed, form))
                if new and not self._forms.crawler_for_list(job.url):
                    new.template.learn_boilerplate(job.url, parsed)
            crawler = self._forms.crawler_for_list(job.url)
        if crawler:  # This result list was queued before its form was known.
            self._reader.read_linked_list(event, parsed, crawler)
            return
        if self._forms.crawlers:
            self._term_stats.add(parsed.document.title_and_text, is_record)
        self._reader.record_links(event, parsed)

    def _crawl_objection(self, event: PageEvent, parsed: ParsedPage, form: Form) -> str:
        """Return the reason why the crawl's rules forbid submitting a form, or ""."""
        job, seed = event.job, self._rules.seed(event.job.seed)
        if not self._reader.may_follow(event, parsed):
            return "its page says nofollow"
        is_near = host_of(form.action) in map(host_of, seed.roots)
        if not (is_near or self._rules.in_scope(form.action, seed.id)):
            return "it is sent to a site outside the scope"
        if (limit := seed.options.max_depth) is not None and job.depth + 2 > limit:
            return f"its records lie {job.depth + 2} links from the seed, past --max-depth"
        return ""

    def _on_submission(self, event: PageEvent, crawler: FormCrawler, info: SubmissionInfo) -> None:
        job, stats, verdict = event.job, crawler.stats, event.verdict
        self._forms.mark_changed(crawler)
        crawler.mark_answered(info)
        if verdict.reason is Reason.RESULT_LIST:  # It was refused as over the budget.
            return
        if event.status and not job.last and self._host not in map(host_of, job.redirects):
            stats.submissions += 1
            if info.kind == BOOKMARK:
                self._resume(crawler)
        if event.parsed:
            stats.failures = 0
            self._reader.read_response(event, event.parsed, crawler, info)
        elif target := event.redirect_target:
            stats.failures = 0
            if target in self._seen or target in self._forms.requested:
                crawler.learn_results(info, [], 0, None)  # Otherwise the target is counted.
            elif not self._rules.in_scope(target, job.seed) and "?" not in target:
                self._reader.count_new(crawler, [target])
            elif host_of(target) != self._host and self._rules.in_scope(target, job.seed):
                new = self._reader.count_new(crawler, [target])  # Its page will not come here.
                crawler.learn_results(info, [target], len(new), None)
        elif event.status in _NOTHING_FOUND or (event.status and event.status < 300):
            stats.failures = 0
            crawler.learn_results(info, [], 0, None)
            if verdict.state is State.FAILED:
                event.verdict = replace(RESULT_LIST, detail=verdict.detail)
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
