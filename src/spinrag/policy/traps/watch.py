"""Deciding when a pattern of one host has had its chance.

A link on a page with new text is trusted. A link on any other page is a suspect, and
`Job.barren` counts the pages without new text that led to it. Only suspects are ever cut, unless
they come from a maze. While a section has little debt, all its suspects are fetched. After that
it is only the narrow trails, such as an empty stretch of dates, and the patterns with a record.
Before the first cut, a trial may show that the pattern ends by itself.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from spinrag.model.job import Job, Kind
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.policy.traps.ledger import (
    FIRST_MAZE_TRIAL,
    MAX_FOLDERS,
    MAX_PATTERNS,
    MAX_SECTIONS,
    Ledger,
    Section,
    Yield,
)
from spinrag.policy.traps.memory import Recent
from spinrag.policy.traps.novelty import Novelties, Novelty, Page
from spinrag.policy.traps.parameters import Parameters
from spinrag.policy.traps.shape import is_plain, repeats_itself, segments_of, shape_of, unnamed
from spinrag.policy.traps.trials import (
    Extent,
    Trial,
    clipped,
    extent_of,
    is_dated,
    is_maze,
    own_words,
    sibling_of,
)

# Debts of a section. Together they keep one trap under 500 wasted requests.
FREE_DEBT = 150
NARROW_DEBT = 300
NEWCOMER_DEBT = 320
MAX_TRAIL = 200  # barren pages in a chain; real manuals have runs of 139
MAX_BARREN = 300  # in one pattern
MAX_LET_DOWN = 45  # barren pages in a row behind trusted links: more than a month has days
RECORD_FINDS = 3  # from which on a pattern may outlast the debt of its section
MAX_COPIES = 2_000  # under names that the server knows: a mirror, or an untranslated manual

SECTION_MAZE_TRIAL = 200
SIBLING_MAZE_TRIAL = 8  # once the section has a maze
STATIC_WEIGHT = 0.02  # files are seldom generated, so they take far longer to raise suspicion
MAX_WORDS = 1_000

LIFT_ALL = "all"


@dataclass(frozen=True, slots=True)
class Knowledge:
    """What the watches of one worker share."""

    novelties: Novelties
    pairs: Recent[tuple[str, int]]
    claims: Recent[int]
    is_new: Callable[[str], bool]
    """Whether no page has linked to a URL of late."""
    lifted: tuple[str, ...]
    this_year: int

    def cut(self, reason: Reason, pattern: str, evidence: str) -> Verdict | None:
        if pattern in self.lifted or LIFT_ALL in self.lifted:
            return None
        return Verdict(State.SKIPPED, reason, f"{pattern} {evidence}")


class _Place(NamedTuple):
    top: str
    template: str
    pattern: str
    folder: str


class Watch:
    def __init__(self, host: str, site: str, ledger: Ledger, knowledge: Knowledge) -> None:
        """Text is new if `site`, the domain of `host`, has not shown it."""
        self.ledger = ledger
        self._host = host
        self._site = site
        self._knowledge = knowledge
        self._parameters = Parameters(ledger.idle_parameters, knowledge.pairs, knowledge.claims)
        self._words: dict[str, set[str]] = {}
        self._folders: deque[str] = deque(maxlen=20)
        self._members: dict[str, Page] = {}
        self._evidence: dict[str, str] = {}
        """As it stood at the first cut, so that all URLs of one cut share it."""

    def _place(self, url: str) -> _Place:
        shape = shape_of(url)
        top = shape.top if shape.top in self.ledger.sections else unnamed(shape.top)
        is_named = f"{top}/{shape.folder}" in self.ledger.folders
        folder = shape.folder if is_named else unnamed(shape.folder)
        template = f"/{top}{'/' * bool(folder)}{folder}{shape.rest}"
        pattern = template + shape.query
        if pattern not in self.ledger.patterns and len(self.ledger.patterns) >= MAX_PATTERNS:
            pattern = f"/{top}/**"
        return _Place(top, template, pattern, shape.folder)

    def _records(self, place: _Place) -> tuple[Yield, Section]:
        top = place.top if place.top in self.ledger.sections and place.top != "*" else "*"
        return (
            self.ledger.patterns.setdefault(place.pattern, Yield()),
            self.ledger.sections.setdefault(top, Section()),
        )

    def judge(self, job: Job) -> Trial[Verdict | None]:
        """The verdict that cuts this job, if any. It may first ask for a few made-up URLs."""
        cut, place = self._knowledge.cut, self._place(job.url)
        if name := self._parameters.redundant(job.url, job.id):
            evidence = "makes no difference, and the page was fetched with another value"
            return cut(Reason.IDLE_PARAMETER, f"{self._host}:{name.replace(' ', '-')}", evidence)
        label = self._host + place.pattern
        views, whole = f"{self._host}{place.template}?*", f"{self._host}/{place.top}/..."
        if not all(cut(Reason.TRAP, name, "") for name in (label, views, whole)):
            return None
        record, section = self._records(place)
        if self._is_due_for_maze_trial(place, record, section):
            yield from self._try_maze(job, place, record, section)
        if record.is_maze and self._is_in_maze(job.referrer):
            return cut(Reason.MAZE, label, "gives new text and new links for URLs that we made up")

        if self._may_go_on(job, record, section):
            return None
        if record.extent is Extent.UNTRIED and job.kind is Kind.PAGE:
            yield from self._try_extent(job, place, record, section)
            if self._may_go_on(job, record, section):
                return None
        if not record.proof and ("&" in place.pattern or record.barren < SIBLING_MAZE_TRIAL):
            evidence = "has many forms, and together they gave nothing new in"
            evidence = self._evidence.setdefault(whole, f"{evidence} {section.debt} requests")
            return cut(Reason.TRAP, views if "?" in job.url else whole, evidence)
        evidence = f"gave nothing new in {record.barren + record.let_down} requests"
        evidence += f", and {record.proof}" if record.proof else ""
        return cut(Reason.TRAP, label, self._evidence.setdefault(label, evidence))

    def _try_extent(self, job: Job, place: _Place, record: Yield, section: Section) -> Trial[None]:
        words, year = self._words.get(place.pattern), self._knowledge.this_year
        has_details = record.details * 2 > record.barren
        # Mere copies under composed URLs are not worth having, whether they end or not.
        if words is None or not (has_details or record.let_down or is_plain(job.url, job.referrer)):
            return
        record.extent, record.proof = yield from extent_of(job.url, record.examples, words, year)
        if record.is_vouched_for and (has_details or is_plain(job.url, job.referrer)):
            section.debt = max(0, section.debt - record.barren)
            record.barren = record.details = 0

    def _may_go_on(self, job: Job, record: Yield, section: Section) -> bool:
        if not job.barren:  # a month with one event is new text, but its thirty days are not
            is_calendar = record.extent is Extent.CALENDAR
            may_be = record.extent is Extent.UNTRIED and record.barren and is_dated(job.url)
            return record.let_down < MAX_LET_DOWN or not (is_calendar or may_be)
        if record.extent is Extent.FINITE and is_plain(job.url, job.referrer):
            return record.barren < MAX_COPIES
        if job.barren > MAX_TRAIL and not record.is_vouched_for:
            return False
        if record.barren >= MAX_BARREN:
            return False
        if record.barren < 2 * record.longest_barren + min(record.finds, MAX_TRAIL):
            has_record = record.finds >= RECORD_FINDS
        else:
            has_record = record.is_vouched_for and record.barren < MAX_LET_DOWN
        is_narrow = record.barren < 3 * job.barren + 10 and not repeats_itself(job.url)
        is_newcomer = record.barren < 3
        return (
            section.debt < FREE_DEBT
            or has_record
            or (is_narrow and section.debt < NARROW_DEBT)
            or (is_newcomer and (section.debt < NEWCOMER_DEBT or "?" not in job.url))
        )

    def _is_due_for_maze_trial(self, place: _Place, record: Yield, section: Section) -> bool:
        if record.is_maze or place.pattern not in self._members:
            return False
        is_untried = record.maze_trial_at == FIRST_MAZE_TRIAL
        return record.inbred >= record.maze_trial_at or (
            is_untried and (section.has_maze or section.inbred >= SECTION_MAZE_TRIAL)
        )

    def _try_maze(self, job: Job, place: _Place, record: Yield, section: Section) -> Trial[None]:
        def novelty_of(page: Page) -> Novelty:
            return self._knowledge.novelties.of(page, self._site, "")

        def leads_inward(url: str) -> bool:
            is_inward = host_of(url) == self._host and self._place(url).top == place.top
            return is_inward and self._knowledge.is_new(url)

        invent, member = sibling_of(job.url, record.examples), self._members[place.pattern]
        record.is_maze = yield from is_maze(invent, member, novelty_of, leads_inward)
        record.maze_trial_at = 4 * max(record.inbred, FIRST_MAZE_TRIAL)
        section.has_maze |= record.is_maze
        section.inbred = 0
        self._members.pop(place.pattern, None)

    def _is_in_maze(self, url: str) -> bool:
        if host_of(url) != self._host:
            return False
        record, section = self._records(self._place(url))
        return record.is_maze or (
            section.has_maze and record.maze_trial_at == FIRST_MAZE_TRIAL and record.inbred > 1
        )

    def recall(self, page: Page) -> None:
        """Take in a barren page of an earlier run, so that its like is not taken for new."""
        place = self._place(page.url)
        self._knowledge.novelties.of(page, self._site, place.template)
        self._note_words(place, page)

    def read(self, job: Job, page: Page, new_links: Iterable[str]) -> Novelty:
        """Enter a page in the ledger."""
        self._parameters.learn(page)
        place = self._place(job.url)
        novelty = self._knowledge.novelties.of(page, self._site, place.template)
        if novelty:
            self._note_folder(job, place)
        if novelty >= Novelty.WORD:
            if len(self.ledger.sections) < MAX_SECTIONS:
                self.ledger.sections.setdefault(shape_of(job.url).top, Section())
                place = self._place(job.url)
            self._note_inbreeding(job, page, place)
        elif job.barren:
            self._note_words(place, page)
            if self._leads_to_real_pages(place, new_links):
                novelty = Novelty.WORD
        return self.count(job, novelty)

    def count(self, job: Job, novelty: Novelty) -> Novelty:
        """Enter what a request brought. A detail is a find in a pattern that is known to end."""
        record, section = self._records(self._place(job.url))
        record.examples[1:] = [job.url] if record.examples else []
        record.examples[:1] = record.examples[:1] or [job.url]
        if novelty is Novelty.DETAIL and record.is_vouched_for:
            section.debt = max(0, section.debt - record.barren)
            record.barren = record.details = 0
            return Novelty.WORD
        if novelty >= Novelty.WORD:
            record.finds, record.let_down = record.finds + 1, 0
            section.debt = max(0, section.debt - 1 - (record.barren if job.barren else 0))
            if job.barren:
                record.longest_barren = max(record.longest_barren, record.barren)
                record.barren = record.details = 0
        elif job.barren:
            record.barren += 1
            record.details += novelty is Novelty.DETAIL
            section.debt += not (record.extent is Extent.FINITE and is_plain(job.url, job.referrer))
        else:
            record.let_down += 1
        return novelty

    def _note_folder(self, job: Job, place: _Place) -> None:
        """A folder whose pages lead to each other earns its name: /a/item/7 is no /a/day/7."""
        if place.folder and len(self.ledger.folders) < MAX_FOLDERS:
            if segments_of(job.url)[:2] == segments_of(job.referrer)[:2]:
                name = f"{place.top}/{place.folder}"
                if name in self._folders:
                    self.ledger.folders.add(name)
                self._folders.append(name)

    def _note_words(self, place: _Place, page: Page) -> None:
        words = self._words.setdefault(place.pattern, set())
        if len(words) < MAX_WORDS:
            words |= own_words(page)

    def _note_inbreeding(self, job: Job, page: Page, place: _Place) -> None:
        if host_of(job.referrer) != self._host or self._place(job.referrer).top != place.top:
            return
        record, section = self._records(place)
        weight = STATIC_WEIGHT if page.is_static else 1
        record.inbred += weight
        if record.maze_trial_at == FIRST_MAZE_TRIAL:
            section.inbred += weight
        if record.inbred >= SIBLING_MAZE_TRIAL:
            self._members[place.pattern] = Page(page.url, text=clipped(page))

    def _leads_to_real_pages(self, place: _Place, new_links: Iterable[str]) -> bool:
        """A list of terse products has no new words, but it is how they are found."""
        patterns = self.ledger.patterns
        real = {n for n, r in patterns.items() if r.extent is Extent.FINITE and r.barren < 10}
        real.discard(place.pattern)
        return bool(real) and any(
            host_of(url) == self._host and self._place(url).pattern in real for url in new_links
        )
