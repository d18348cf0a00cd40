"""The work on one search form: what to ask next, and what to learn from each answer."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from random import Random
from typing import NamedTuple, Self

from spinrag.extensions.forms.inputs import boxes_of, is_sorting, menus_of
from spinrag.extensions.forms.model import Form, Part
from spinrag.extensions.forms.pagination import landing_of, pairs_of
from spinrag.extensions.forms.query_selection import Query, QuerySelector, QueryYields
from spinrag.extensions.forms.result_page import Look
from spinrag.extensions.forms.state import Memory, digest
from spinrag.extensions.forms.stats import MAX_FAILURES, FormStats
from spinrag.extensions.forms.term_stats import TermStats
from spinrag.model.job import Candidate, JobKind, Via
from spinrag.model.text import one_line
from spinrag.model.url import MAX_URL_CHARACTERS
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import ParsedPage

AFTER_LINKS = 1e5  # a priority: only then is it known what the form adds to them
UNDER_WAY = 3
MAX_LINKED = 1_000  # lists that wait, of those that pages link to
MAX_FACETS = 100  # and of those that other lists link to
PROBES = 3  # without any effect, after which a menu is left alone
PROBE_RESULTS = 3  # fewer are too easily the same by chance
ENOUGH_PAGES = 20  # to take words from

BLANK, BOOKMARK, PROBE, LINKED, FACET = "blank", "bookmark", "probe", "linked", "facet"


class SubmissionInfo(NamedTuple):
    """The memo of a submission."""

    number: int
    form: str
    kind: str
    values: Mapping[str, str]
    page: int = 1
    patience: int = 1
    """For how many more pages without a new record its list is followed."""
    probe: tuple[str, int] | None = None
    """The menu that it tests, and the results that it gave with another value."""

    @property
    def is_linked(self) -> bool:
        return self.kind.startswith((LINKED, FACET))

    @classmethod
    def parse(cls, memo: str) -> Self:
        return cls(*json.loads(memo))


@dataclass(slots=True)
class Plan:
    under_way: list[int] = field(default_factory=list)
    """The numbers of the submissions that have yet to come back."""
    anchor: int = 0
    """The latest that is sure to. A URL that a page links to may be known, and is not queued."""
    due: list[tuple[str, SubmissionInfo]] = field(default_factory=list)
    """Further pages and probes, which go before new queries."""
    probes: dict[str, list[int]] = field(default_factory=dict)
    """For each menu: how many were sent, and how many had no effect, or -1 once one had."""
    longest: int = 0
    """The most results on one page."""
    has_blank: bool = False
    has_bookmark: bool = False


class FormCrawler:
    def __init__(self, key: str, form: Form, tally: FormStats, asked: Memory) -> None:
        """`asked` has the URLs that the store knows, and which would therefore never come back."""
        self.key = key
        self.tally = tally
        self.look = Look()
        self.plan = Plan()
        self._yields = QueryYields()
        self._links: dict[str, list[str]] = {LINKED: [], FACET: []}
        self._asked = asked
        self._changed: set[str] = set()
        self.adopt(form)

    def adopt(self, form: Form) -> None:
        self.form, self.boxes, self._menus = form, boxes_of(form), menus_of(form)
        self.tally.fields = [c.name for c in form.controls if c.part in (Part.BOX, Part.MENU)]
        orders = [menu.name for menu in form.parts(Part.MENU) if is_sorting(menu)]
        self.tally.idle_inputs = [*dict.fromkeys(self.tally.idle_inputs + orders)]
        self._changed.add("shape")

    @classmethod
    def restore(cls, key: str, saved: Mapping[str, str], asked: Memory) -> Self:
        tally, shape = json.loads(saved[f"form/{key}"]), json.loads(saved[f"shape/{key}"])
        look, plan, yields = json.loads(saved[f"work/{key}"])
        self = cls(key, Form.from_json(shape[0]), FormStats(**tally), asked)
        self.look, self.plan, self._yields = (
            Look(shape[1], **look),
            Plan(**plan),
            QueryYields(**yields),
        )
        self.plan.due = [(url, SubmissionInfo(*ticket)) for url, ticket in plan["due"]]
        self._links = json.loads(saved.get(f"links/{key}", "null")) or self._links
        self._changed.clear()
        return self

    def unsaved(self) -> dict[str, str]:
        look = {"landing": self.look.landing, "shapes": self.look.shapes}
        parts: dict[str, object] = {
            "form": asdict(self.tally),
            "work": (look, asdict(self.plan), asdict(self._yields)),
        }
        seldom = {"shape": (self.form, self.look.frame), "links": self._links}
        parts |= {name: seldom[name] for name in self._changed}
        self._changed.clear()
        return {f"{name}/{self.key}": json.dumps(part) for name, part in parts.items()}

    def learn_blank(self, url: str, parsed: ParsedPage, has_moved: bool) -> None:
        self.look.learn_frame(url, parsed)
        self.look.landing = landing_of(url) if has_moved else ""
        self._changed.add("shape")

    def settle(self, ticket: SubmissionInfo) -> None:
        """One that is overtaken by many had a URL that the store knew, or waits for a retry."""
        plan, oldest = self.plan, ticket.number - 2 * UNDER_WAY
        plan.under_way = [n for n in plan.under_way if n != ticket.number and n >= oldest]
        plan.has_blank |= ticket.kind == BLANK

    def offer(self, url: str, source: str) -> None:
        """Take note of a link to one of its lists."""
        waiting, room = self._links[source], MAX_LINKED if source == LINKED else MAX_FACETS
        if len(waiting) < room and url not in waiting and url not in self._asked:
            waiting.append(url)
            self._changed.add("links")

    def learn(
        self, ticket: SubmissionInfo, results: list[str], new: int, onward: str | None
    ) -> None:
        """`results` identify all that a page showed, and `onward` is the next page."""
        plan, tally = self.plan, self.tally
        if results and not tally.has_results:
            tally.has_results, tally.dry, tally.recent = True, 0, []
        if new or not ticket.probe:
            tally.note(new)
        if ticket.page == 1:
            self._yields.note(ticket.kind, len(results), new, len(results) < plan.longest)
        signature = digest(" ".join(sorted(results)))
        if ticket.probe:
            self._judge(ticket.probe[0], has_effect=signature != ticket.probe[1])
        elif PROBE_RESULTS <= len(results) < plan.longest and ticket.page == 1 and not onward:
            self._probe(ticket, signature)  # cut short, even another order shows other records
        plan.longest = max(plan.longest, len(results))
        patience = min(ticket.patience + 1, 10) if new else ticket.patience - 1
        is_open = results or (ticket.page == 1 and not ticket.probe)  # nonsense may show them too
        if onward and is_open and patience >= 0 and ticket.kind not in (BLANK, BOOKMARK):
            turned = ticket._replace(page=ticket.page + 1, patience=patience, probe=None)
            plan.due.append((onward, turned))

    def _probe(self, witness: SubmissionInfo, signature: int) -> None:
        if not witness.values:
            return
        for name, values in self._live_menus().items():
            counts = self.plan.probes.setdefault(name, [0, 0])
            value = values[-1 - counts[0] % len(values)]
            if counts[0] < 2 * PROBES and counts[1] >= 0 and witness.values.get(name) != value:
                counts[0] += 1
                chosen = {**witness.values, name: value}
                ticket = SubmissionInfo(0, self.key, PROBE, chosen, probe=(name, signature))
                self.plan.due.append((self.form.url_for(chosen), ticket))

    def _judge(self, menu: str, has_effect: bool) -> None:
        counts = self.plan.probes[menu]
        counts[1] = -1 if has_effect or counts[1] < 0 else counts[1] + 1
        if counts[1] == PROBES:
            self.tally.idle_inputs.append(menu)

    def _live_menus(self) -> dict[str, list[str]]:
        return {n: values for n, values in self._menus.items() if n not in self.tally.idle_inputs}

    def leads(self, lexicon: TermStats, budget: int) -> Iterator[Candidate]:
        """The submissions that are next."""
        plan, tally, room = self.plan, self.tally, self._room()
        for _ in range(UNDER_WAY):
            tally.end = tally.reason_to_end(len(lexicon.pages) >= ENOUGH_PAGES, plan.longest)
            if not tally.end and tally.issued >= budget:
                tally.end = "budget"
            is_anchored = plan.anchor in plan.under_way
            if tally.end or len(plan.under_way) >= (room if is_anchored else 4 * UNDER_WAY):
                break
            if not (way := self._next(lexicon, is_anchored)):
                tally.end = "" if plan.under_way else "done" if tally.has_results else "no-results"
                break
            url, ticket = way
            tally.issued += 1
            self._asked.add(url)
            plan.under_way.append(tally.issued)
            plan.anchor = plan.anchor if ticket.is_linked else tally.issued
            yield self._lead(url, ticket._replace(number=tally.issued))
        if (tally.end == "budget" or (tally.end and tally.outside)) and not plan.has_bookmark:
            plan.has_bookmark = True
            yield self._bookmark(budget)

    def _room(self) -> int:
        """Lists that are paged side by side may hold the same records: a long one goes alone."""
        turned = (t for url, t in self.plan.due if not t.is_linked and url not in self._asked)
        is_long = any(ticket.patience > 3 for ticket in turned)
        is_failing = self.tally.failures >= MAX_FAILURES - UNDER_WAY
        return 1 if is_long or is_failing or not self.plan.has_blank else UNDER_WAY

    def _next(self, lexicon: TermStats, is_anchored: bool) -> tuple[str, SubmissionInfo] | None:
        if not self.tally.issued:
            return self._nonsense(BLANK)
        due = self.plan.due = [way for way in self.plan.due if way[0] not in self._asked]
        if ready := [way for way in due if is_anchored or not way[1].is_linked]:
            return ready[-1]
        if self._is_fresh({}):
            return self.form.url_for({}), SubmissionInfo(0, self.key, "empty", {})
        random, menus = Random(self.tally.issued), self._live_menus()
        composer = QuerySelector(
            self.boxes, menus, lexicon, self.plan.longest, random, self._is_fresh
        )
        linked = [Query({}, source) for source, urls in self._links.items() if urls]
        if self.tally.has_results:
            query = composer.best(self._yields, linked * is_anchored) or composer.opening()
        else:
            query = linked[0] if linked and is_anchored else composer.opening()
        if query and query.values:
            return self.form.url_for(query.values), SubmissionInfo(
                0, self.key, query.kind, query.values
            )
        if query := query or next(iter(linked), None):
            self._changed.add("links")
            return self._links[query.make].pop(0), SubmissionInfo(0, self.key, query.kind, {})
        return due[-1] if due else None

    def _is_fresh(self, values: Mapping[str, str]) -> bool:
        url = self.form.url_for(values)
        return len(url) <= MAX_URL_CHARACTERS and url not in self._asked

    def _nonsense(self, kind: str) -> tuple[str, SubmissionInfo]:
        word = "".join(Random(f"{self.key} {self.tally.issued}").choices("bcdfgjkqvwxz", k=12))
        values = dict.fromkeys((self.boxes or list(self._menus))[:1], word)
        return self.form.url_for(values), SubmissionInfo(
            self.tally.issued + 1, self.key, kind, values
        )

    def _bookmark(self, budget: int) -> Candidate:
        """A refused submission. Other options queue it again, and its answer wakes the form."""
        detail = f"--max-submissions is {budget}" if self.tally.end == "budget" else "it is done"
        refusal = Verdict(State.SKIPPED, Reason.RESULT_LIST, detail)
        return self._lead(*self._nonsense(BOOKMARK), refusal)

    def _lead(self, url: str, ticket: SubmissionInfo, refusal: Verdict | None = None) -> Candidate:
        pairs = ticket.values.items() or [pair for pair in pairs_of(url) if pair[1]]
        values = ", ".join(f'{name}="{value}"' for name, value in pairs) or "no values"
        note = f"form {self.form.action} with {values}"
        if ticket.kind == BLANK:
            note += ", to see what no results look like"
        note = one_line(note + f", page {ticket.page}" * (ticket.page > 1))
        memo, origin = json.dumps(ticket), (self.tally.page_id, self.tally.page_depth)
        return Candidate(
            url, Via.FORM, JobKind.SUBMISSION, AFTER_LINKS, refusal, note, memo, origin
        )
