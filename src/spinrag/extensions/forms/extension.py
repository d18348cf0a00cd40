"""--forms: finding the search forms on pages, and reading the responses to their submissions.

Each answer brings the next few submissions. They are queued together with the state that knows of
them, so a crawl that is killed goes on where it was.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from spinrag.crawl.extension import Explain, Extension, PageEvent
from spinrag.crawl.run.setup import RunSetup
from spinrag.crawl.workers.context import WorkerContext
from spinrag.extensions.forms import pagination, summary
from spinrag.extensions.forms.form_crawler import (
    BLANK,
    BOOKMARK,
    FACET,
    LINKED,
    FormCrawler,
    SubmissionInfo,
)
from spinrag.extensions.forms.model import Form
from spinrag.extensions.forms.parser import forms_at
from spinrag.extensions.forms.registry import FormRegistry
from spinrag.extensions.forms.result_page import RECORD_WORDS, ResultPage
from spinrag.extensions.forms.state import Memory
from spinrag.extensions.forms.stats import MAX_FAILURES
from spinrag.extensions.forms.term_stats import SiteTermStats
from spinrag.model.document import Link
from spinrag.model.job import WEAK, Candidate, Job, JobKind, Via
from spinrag.model.network.request import Request
from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.model.url import host_of, is_web
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import ParsedPage
from spinrag.policy.urls.destructive_links import is_destructive
from spinrag.store.db.database import Database
from spinrag.store.frontier import requeue

MET_URLS = 400_000
RECORD = "record"
"""The memo of a page that a result list led to."""

_LIST = Verdict(State.FETCHED, Reason.RESULT_LIST)
_NOTHING_FOUND = (400, 404, 410, 422)  # how some servers say so, or that they want other words


class Forms(Extension):
    name = "forms"

    @classmethod
    def needs_single_worker(cls, options: Options, seeds: Sequence[Seed]) -> str:
        return "forms"

    @classmethod
    def on_start(cls, db: Database, run: RunSetup) -> None:
        if run.changed & {"forms", "max_depth", "scope"}:
            run.writes.append(lambda: requeue.requeue_entry_pages(db))

    @classmethod
    def summary(cls, db: Database, options: Options, explain: Explain) -> list[str]:
        return summary.notes(db, explain)

    def __init__(self, worker: WorkerContext, saved: Mapping[str, str]) -> None:
        super().__init__(worker, saved)
        self._rules = worker.link_filter.rules
        self._forms = FormRegistry(saved)
        self._lexicons = SiteTermStats(saved)
        self._met = Memory("met", saved, MET_URLS)
        """Links, and the lines of results that have no page of their own."""

    def checkpoint(self) -> Mapping[str, str]:
        return self._forms.unsaved() | self._lexicons.unsaved() | self._met.unsaved()

    async def on_request(self, job: Job, request: Request) -> Request | Verdict:
        """Refuse a submission that was queued under a higher --max-submissions."""
        if job.kind is JobKind.SUBMISSION and job.memo and job.last is None:
            if SubmissionInfo.parse(job.memo).number > (budget := self._budget(job.seed)):
                return Verdict(State.SKIPPED, Reason.RESULT_LIST, f"--max-submissions is {budget}")
        return request

    def on_page(self, event: PageEvent) -> None:
        job, hosts = event.job, {host_of(event.job.url)}
        if not (event.is_final and is_web(job.url) and job.kind.is_page):
            return
        if "?" in job.url:
            self._forms.asked.add(job.url)
        ticket = (
            SubmissionInfo.parse(job.memo) if job.kind is JobKind.SUBMISSION and job.memo else None
        )
        if ticket and (harvest := self._forms.harvests.get(ticket.form)):
            self._after_submission(event, harvest, ticket)
            hosts.add(host_of(harvest.form.action))
        else:
            self._met.add(job.url)
            if event.parsed:
                hosts |= self._after_page(event, event.parsed)
        for harvest in (one for host in hosts for one in self._forms.on_host.get(host, ())):
            self._go_on(event, harvest)

    def _go_on(self, event: PageEvent, harvest: FormCrawler) -> None:
        tally = harvest.tally
        if tally.seed != event.job.seed or not self._forms.has_turn(harvest):
            return
        end, lexicon = tally.end, self._lexicons.of(host_of(tally.action))
        leads = {lead.url: lead for lead in harvest.leads(lexicon, self._budget(tally.seed))}
        event.candidates |= leads
        if leads or end != tally.end:
            self._forms.touch(harvest)

    def _budget(self, seed: int) -> int:
        return self._rules.seed(seed).options.max_submissions

    def _after_page(self, event: PageEvent, parsed: ParsedPage) -> set[str]:
        """Gives the hosts of the forms that are new."""
        job, hosts = event.job, set()
        if not (harvest := self._forms.listing(job.url)):
            for form in _forms_on(job.url, parsed):
                if new := self._forms.meet(form, job, self._bar(event, parsed, form)):
                    if not self._forms.listing(job.url):
                        new.look.learn_frame(job.url, parsed)
                    hosts.add(host_of(new.form.action))
            harvest = self._forms.listing(job.url)
        if harvest:  # it was queued before its form was known
            self._read(event, parsed, harvest, SubmissionInfo(0, harvest.key, f"{LINKED}/0", {}))
            return hosts
        for host in hosts | ({host_of(job.url)} & self._forms.on_host.keys()):
            self._lexicons.add(host, _text_of(parsed), is_record=job.memo == RECORD)
        self._take_links(event, parsed)
        return hosts

    def _bar(self, event: PageEvent, parsed: ParsedPage, form: Form) -> str:
        """What keeps a form from being submitted, whatever it is for."""
        job, seed = event.job, self._rules.seed(event.job.seed)
        if not self._may_follow(event, parsed):
            return "its page says nofollow"
        is_near = host_of(form.action) in map(host_of, seed.roots)
        if not (is_near or self._rules.in_scope(form.action, seed.id)):
            return "it is sent to a site outside the scope"
        if (limit := seed.options.max_depth) is not None and job.depth + 2 > limit:
            return f"its records lie {job.depth + 2} links from the seed, past --max-depth"
        return ""

    def _take_links(self, event: PageEvent, parsed: ParsedPage) -> None:
        """Of a page that is no list."""
        for link in parsed.links:
            if link.via in WEAK:
                continue
            if harvest := self._forms.listing(link.url):
                self._hold_back(event, link, harvest, LINKED)
            elif self._met.add(link.url) and "?" in link.url:
                self._forms.asked.add(link.url)

    def _hold_back(
        self, event: PageEvent, link: Link, harvest: FormCrawler, source: str | None
    ) -> None:
        """A link to a list is followed only as one of the form's submissions."""
        event.candidates.setdefault(link.url, Candidate(link.url, Via.LINK, JobKind.SUBMISSION))
        if source and pagination.is_worth_following(
            link.url, event.job.url, is_list=source == FACET
        ):
            harvest.offer(link.url, source)
            self._forms.touch(harvest)

    def _after_submission(
        self, event: PageEvent, harvest: FormCrawler, ticket: SubmissionInfo
    ) -> None:
        job, tally, verdict = event.job, harvest.tally, event.verdict
        self._forms.touch(harvest)
        harvest.settle(ticket)
        if verdict.reason is Reason.RESULT_LIST:  # it lies past the budget
            return
        if event.status and not (job.redirects or job.last):
            tally.submissions += 1
            if ticket.kind == BOOKMARK:
                self._wake(harvest)
        if event.parsed:
            tally.failures = 0
            self._read(event, event.parsed, harvest, ticket)
        elif target := event.redirect_target:
            tally.failures = 0
            if target in self._met or target in self._forms.asked:
                harvest.learn(ticket, [], 0, None)  # else its target will tell
            elif not self._rules.in_scope(target, job.seed) and "?" not in target:
                self._count_new(harvest, [target])
        elif event.status in _NOTHING_FOUND or (event.status and event.status < 300):
            tally.failures = 0
            harvest.learn(ticket, [], 0, None)
            if verdict.state is State.FAILED:
                event.verdict = replace(_LIST, detail=verdict.detail)
        elif job.redirects and verdict.state is State.SKIPPED:
            harvest.learn(ticket, [], 0, None)
        elif not job.last:
            is_barred = ticket.kind == BLANK and verdict.state is State.SKIPPED
            tally.failures = MAX_FAILURES if is_barred else tally.failures + 1
            tally.trouble = job.url

    def _wake(self, harvest: FormCrawler) -> None:
        tally = harvest.tally
        tally.issued, harvest.plan.has_bookmark = tally.issued + 1, False
        if tally.outside and self._rules.in_scope(tally.outside_example, tally.seed):
            tally.records += tally.outside
            tally.outside, tally.outside_example, tally.dry, tally.recent = 0, "", 0, []

    def _read(
        self, event: PageEvent, parsed: ParsedPage, harvest: FormCrawler, ticket: SubmissionInfo
    ) -> None:
        job, look = event.job, harvest.look
        self._forms.touch(harvest)
        if ticket.kind == BLANK:
            harvest.learn_blank(job.url, parsed, has_moved=bool(job.redirects))
            for form in _forms_on(job.url, parsed):
                self._forms.extend(harvest, form)
        results = look.read(job.url, parsed, lambda url: bool(self._forms.listing(url)))
        is_away = job.redirects and not self._forms.listing(job.url)
        is_question = ticket.kind not in (BLANK, BOOKMARK)
        if is_question and look.is_record(
            results, job.url if is_away else None, bool(harvest.boxes)
        ):
            if is_away:
                self._read_record(event, parsed, harvest, ticket)
                return
            shown, new = self._read_in_full(event, harvest, results)
        else:
            event.verdict = _LIST
            shown, new = list(results.records), self._read_list(event, parsed, harvest, results)
        for link in parsed.links:
            if link.via not in WEAK:
                self._met.add(link.url)
        onward = self._turn(event, parsed, harvest, results, ticket.page)
        if not job.last or new:
            harvest.learn(ticket, shown, new, onward)

    def _read_record(
        self, event: PageEvent, parsed: ParsedPage, harvest: FormCrawler, ticket: SubmissionInfo
    ) -> None:
        """The only match, to which the form has redirected."""
        new = self._count_new(harvest, [event.job.url])
        self._lexicons.add(host_of(harvest.form.action), _text_of(parsed), is_record=True)
        self._take_links(event, parsed)
        if not event.job.last:
            harvest.learn(ticket, [event.job.url], new, None)

    def _read_in_full(
        self, event: PageEvent, harvest: FormCrawler, results: ResultPage
    ) -> tuple[list[str], int]:
        """Results without pages of their own can be found only here, so what is new is indexed."""
        new = [line for line in results.lines if self._met.add(f"{harvest.key} {line}")]
        mark = f"indexed {event.job.url}"
        if sum(results.lines[line] for line in new) >= RECORD_WORDS:
            self._met.add(mark)
        if mark not in self._met:
            event.verdict = _LIST
            return list(results.lines), 0
        long = [line for line in new if results.lines[line] >= RECORD_WORDS] or [" ".join(new)]
        for text in long:
            self._lexicons.add(host_of(harvest.form.action), text, is_record=True)
        return list(results.lines), len(long) if new else 0

    def _read_list(
        self, event: PageEvent, parsed: ParsedPage, harvest: FormCrawler, results: ResultPage
    ) -> int:
        """Gives the number of new records."""
        followed = {
            record: link
            for record, link in results.records.items()
            if self._is_followed(event, link) and not is_destructive(link.url, link.text)
        }
        harvest.look.learn_shapes(results.records.values())
        for link in followed.values():
            event.candidates.setdefault(link.url, Candidate(link.url, link.via, memo=RECORD))
        if results.records:
            self._lexicons.prime(host_of(harvest.form.action), " ".join(results.lines))
        return self._count_new(harvest, list(followed))

    def _count_new(self, harvest: FormCrawler, records: list[str]) -> int:
        """Those outside the scope are no reason to go on."""
        tally, new = harvest.tally, [url for url in records if self._met.add(url)]
        outside = [url for url in new if not self._rules.in_scope(url, tally.seed)]
        tally.outside += len(outside)
        near = (url for url in outside if host_of(url) == host_of(tally.action))
        tally.outside_example = next(near, tally.outside_example or next(iter(outside), ""))
        return len(new) - len(outside)

    def _turn(
        self,
        event: PageEvent,
        parsed: ParsedPage,
        harvest: FormCrawler,
        results: ResultPage,
        page: int,
    ) -> str | None:
        """Hold back the other views of a list. Gives its next page."""
        url, views = event.job.url, [v for v in results.views if self._is_followed(event, v)]
        onward = pagination.next_link(views, url, page)
        if not onward and results.lines and self._may_follow(event, parsed):
            onward = pagination.next_button(_forms_on(url, parsed), url, page)
        is_cut_short = not onward and page == 1 and len(results.records) >= harvest.plan.longest > 0
        for link in views:
            is_selection = is_cut_short and self._forms.listing(link.url)
            self._hold_back(event, link, harvest, FACET if is_selection else None)
        return onward

    def _may_follow(self, event: PageEvent, parsed: ParsedPage) -> bool:
        return parsed.may_follow or self._rules.seed(event.job.seed).options.ignore_robots

    def _is_followed(self, event: PageEvent, link: Link) -> bool:
        return link.via not in WEAK or self._rules.seed(event.job.seed).options.ignore_robots


def _forms_on(url: str, parsed: ParsedPage) -> list[Form]:
    return forms_at(url, parsed.body, parsed.charset) if parsed.document.filetype == "html" else []


def _text_of(parsed: ParsedPage) -> str:
    return f"{parsed.document.title}\n{parsed.document.text}"
