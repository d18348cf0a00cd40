"""The trap rules of one host, together: what a page adds to the ledger, and which jobs are cut."""

from collections import deque
from collections.abc import Iterable

from spinrag.model.job import Job, JobKind
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, Verdict
from spinrag.policy.traps.budget import may_go_on
from spinrag.policy.traps.empty_pages import brings_codes, is_more_than_blank, learn_blank
from spinrag.policy.traps.generated_text import GeneratedTextDetector
from spinrag.policy.traps.gopher_depth import DepthProbe
from spinrag.policy.traps.gopher_urls import is_guise
from spinrag.policy.traps.novelty import Novelty, PageSample
from spinrag.policy.traps.pattern_stats import HostPatternStats, PatternRef
from spinrag.policy.traps.probes import Boundedness, Probe, extent_of, own_words
from spinrag.policy.traps.session_params import IrrelevantParams
from spinrag.policy.traps.state import TrapState, cut
from spinrag.policy.traps.url_pattern import is_plain, segments_of, shape_of

MAX_WORDS = 1_000  # remembered of the barren pages of one pattern
EARLY_TRIAL = 100  # terse pages are vouched for before the list that leads to them can be cut
FEW_PAGES = 10
SAMPLED_CHARACTERS = 500  # a shorter text is always read


class HostTrapRules:
    def __init__(
        self, host: str, site: str, ledger: HostPatternStats, knowledge: TrapState
    ) -> None:
        """Text is new if `site`, the domain of `host`, has not shown it."""
        self._host = host
        self._site = site
        self._ledger = ledger
        self._knowledge = knowledge
        self._parameters = IrrelevantParams(
            ledger.idle_parameters, knowledge.pairs, knowledge.claims
        )
        self._mazes = GeneratedTextDetector(host, site, ledger, knowledge)
        self._soundings = DepthProbe(knowledge)
        self._words: dict[str, set[str]] = {}
        self._credit: dict[str, int] = {}
        self._folders: deque[str] = deque(maxlen=20)
        self._evidence: dict[str, str] = {}
        """As it stood at the first cut, so that all URLs of one cut share it."""

    def judge(self, job: Job) -> Probe[Verdict | None]:
        """The verdict that cuts this job, if any. It may first ask for a few made-up URLs."""
        if name := self._parameters.redundant(job.url, job.id):
            label = f"{self._host}:{name}"
            evidence = "makes no difference, and the page was fetched with another value"
            if not self._knowledge.lifts(label):
                return cut(Reason.IDLE_PARAMETER, label, evidence)
        place = self._ledger.place(job.url)
        label = self._host + place.pattern
        kin = self._host + (f"{place.template}?*" if "?" in job.url else f"/{place.top}/...")
        if self._knowledge.lifts(label, kin):
            return None
        verdict = yield from self._judge_by_yield(job, place, label, kin)
        if is_guise(job.url):
            return (yield from self._soundings.review(job, label, verdict))
        return verdict

    def _judge_by_yield(
        self, job: Job, place: PatternRef, label: str, kin: str
    ) -> Probe[Verdict | None]:
        if (yield from self._mazes.holds(job, place)):
            return cut(Reason.MAZE, label, "gives new text and new links for URLs that we made up")
        if place.record.details >= EARLY_TRIAL or not may_go_on(job, place):
            yield from self._try_extent(job, place)
        return None if may_go_on(job, place) else self._cut(place, label, kin)

    def _try_extent(self, job: Job, place: PatternRef) -> Probe[None]:
        """Before the first cut, see whether the pattern ends by itself."""
        record, words = place.record, self._words.get(place.pattern)
        # Mere copies under composed URLs are not worth having, whether they end or not.
        is_worth_having = record.details * 2 > record.barren or is_plain(job.url, job.referrer)
        if (
            record.extent is not Boundedness.UNTRIED
            or job.kind is not JobKind.PAGE
            or words is None
        ):
            return
        if is_worth_having or record.let_down:
            trial = extent_of(job.url, record.examples, words, self._knowledge.this_year)
            record.extent, record.proof, blank = yield from trial
            if blank:
                learn_blank(blank, words, place, self._site, self._knowledge.novelties)
            if record.is_vouched_for and is_worth_having:
                place.forgive()

    def _cut(self, place: PatternRef, label: str, kin: str) -> Verdict:
        record = place.record
        wasted = record.barren + record.let_down
        if record.proof:
            evidence = f"gave nothing new in {wasted} requests, and {record.proof}"
        elif "&" in place.pattern or wasted < FEW_PAGES:
            label = kin
            evidence = f"has many forms, which gave nothing new in {place.section.debt} requests"
        else:
            evidence = f"gave nothing new in {wasted} requests"
        return cut(Reason.TRAP, label, self._evidence.setdefault(label, evidence))

    def recall(self, page: PageSample) -> None:
        """Take in a page of an earlier run, so that its like is not taken for new."""
        place = self._ledger.place(page.url)
        if self._knowledge.novelties.of(page, self._site, place.template) < Novelty.TEXT:
            self._note_words(place, page)

    def read(self, job: Job, page: PageSample, new_links: Iterable[str]) -> Novelty:
        """Enter a page in the ledger."""
        if not is_guise(page.url):  # menus that differ only in their numbers are the rule
            self._parameters.learn(page)
        place = self._ledger.place(job.url)
        novelty = self._novelty_of(page, place)
        if novelty:
            self._note_names(job, novelty)
            place = self._ledger.place(job.url)
        if novelty >= Novelty.WORD:
            self._mazes.note_find(job, page, place)
        elif job.barren:
            self._note_words(place, page)
            has_codes = brings_codes(page, place, self._site, self._knowledge.novelties)
            is_entry = novelty is Novelty.DETAIL and is_more_than_blank(page, has_codes, place)
            if is_entry or self._leads_to_real_pages(place, new_links):
                novelty = Novelty.WORD
        return place.enter(job, novelty)

    def _novelty_of(self, page: PageSample, place: PatternRef) -> Novelty:
        """Reading for novelty is dear, so files in a pattern that keeps giving are only sampled."""
        novelties, credit = self._knowledge.novelties, self._credit.get(place.pattern, 0)
        if credit > 0 and page.is_static and len(page.text) > SAMPLED_CHARACTERS:
            self._credit[place.pattern] = credit - 1
            return Novelty.NOTHING if novelties.is_copy(page, self._site) else Novelty.TEXT
        novelty = novelties.of(page, self._site, place.template)
        if novelty is Novelty.TEXT and place.record.finds >= FEW_PAGES and not credit:
            self._credit[place.pattern] = FEW_PAGES
        return novelty

    def _note_names(self, job: Job, novelty: Novelty) -> None:
        """A folder whose pages lead to each other earns its name: /a/item/7 is no /a/day/7.

        So do the sections that the seed links to. The made-up names of a maze do not.
        """
        shape = shape_of(job.url)
        is_inner = segments_of(job.url)[:1] == segments_of(job.referrer)[:1]
        is_series = "{" in shape.folder + shape.rest or shape.query
        if (job.depth <= 1 or is_inner) and (novelty >= Novelty.WORD or is_series):
            self._ledger.name_section(job.url)
        folder = shape.folder
        if folder and segments_of(job.url)[:2] == segments_of(job.referrer)[:2]:
            name = f"{self._ledger.place(job.url).top}/{folder}"
            if name in self._folders:
                self._ledger.name_folder(name)
            self._folders.append(name)

    def _note_words(self, place: PatternRef, page: PageSample) -> None:
        words = self._words.setdefault(place.pattern, set())
        if len(words) < MAX_WORDS:
            words |= own_words(page)

    def _leads_to_real_pages(self, place: PatternRef, new_links: Iterable[str]) -> bool:
        """A list of terse products has no new words, but it is how they are found."""
        records = (self._ledger.place(u).record for u in new_links if host_of(u) == self._host)
        return any(
            record is not place.record
            and record.extent is Boundedness.FINITE
            and record.barren < FEW_PAGES
            for record in records
        )
