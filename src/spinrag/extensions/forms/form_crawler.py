"""The crawl of one search form: what to submit next, and what to learn from each response."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from random import Random
from typing import NamedTuple, Self

from spinrag.extensions.forms.inputs import boxes_of, is_sorting, menus_of
from spinrag.extensions.forms.layout import LayoutCounts, layout_of
from spinrag.extensions.forms.link_targets import TargetKinds, adds_parameters
from spinrag.extensions.forms.model import ControlKind, Form
from spinrag.extensions.forms.pagination import is_result_list, landing_of, may_continue, pairs_of
from spinrag.extensions.forms.query_selection import Query, QuerySelector, QueryYields
from spinrag.extensions.forms.result_page import ResultPage, ResultTemplate
from spinrag.extensions.forms.state import DigestSet, digest
from spinrag.extensions.forms.stats import MAX_FAILURES, FormStats
from spinrag.extensions.forms.term_stats import TermStats
from spinrag.model.job import Candidate, JobKind, Via
from spinrag.model.text import one_line
from spinrag.model.url import MAX_URL_CHARACTERS
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import ParsedPage

PRIORITY = 1e5  # Links go first, so that it is known which records the form adds.
MAX_IN_FLIGHT = 3
MAX_LINKED = 1_000  # At most this many result lists that pages link to may wait.
MAX_FACETS = 100  # This is the limit for those that other result lists link to.
MAX_PROBES = 3  # After this many probes without effect, a menu is no longer varied.
MIN_PROBE_RESULTS = 3  # Fewer results are too easily the same by chance.
ENOUGH_PAGES = 20  # This many known pages give enough words for queries.

# These kinds of submission are stored. The others are named after their class of queries.
BLANK = "blank"  # a nonsense word, which shows what a page without results looks like
BOOKMARK = "bookmark"  # a refused submission, from which a later run can resume
PROBE = "probe"  # a test of whether a menu changes the results
LINKED, FACET = "linked", "facet"  # a result list that a page, or another list, links to

_RARE_PARTS = ("shape", "layouts", "links")  # These are saved only when they have changed.


class Handover(NamedTuple):
    """What a form's first submission carries along if another host is to answer it."""

    state: Mapping[str, str]
    """This is the state of the form's crawler, as it would be saved."""
    pages: Sequence[str]
    """These are the words of a few pages, from which the first queries are made."""


class SubmissionInfo(NamedTuple):
    """What is known of a submission. It is stored as a JSON array in the memo of its job."""

    number: int
    form: str
    kind: str
    values: Mapping[str, str]
    page: int = 1
    patience: int = 1
    """Its result list is followed for this many more pages without a new record."""
    probe: tuple[str, int] | None = None
    """A probe has the menu that it tests, and the digest of the results for another value."""
    handover: Handover | None = None

    @property
    def is_linked(self) -> bool:
        return self.kind.startswith((LINKED, FACET))

    @classmethod
    def parse(cls, memo: str) -> Self:
        info = cls(*json.loads(memo))
        return info._replace(handover=Handover(*info.handover)) if info.handover else info


_Submission = tuple[str, SubmissionInfo]  # The string is its URL.


@dataclass(slots=True)
class SubmissionPlan:
    """The pending work of a form. The field names are stored as JSON keys."""

    under_way: list[int] = field(default_factory=list)
    """These are the numbers of the submissions that await a response."""
    anchor: int = 0
    """This is the latest one that is sure to get one. A linked URL may be known, and not queued."""
    due: list[_Submission] = field(default_factory=list)
    """These further pages and probes go before new queries."""
    probes: dict[str, list[int]] = field(default_factory=dict)
    """Each menu has the probes sent, and how many had no effect, or -1 once one had an effect."""
    longest: int = 0
    """This is the most results that one page has shown."""
    has_blank: bool = False
    has_bookmark: bool = False


class FormCrawler:
    """Chooses the submissions of one form, until they bring too few new records."""

    def __init__(self, key: str, form: Form, stats: FormStats, requested: DigestSet) -> None:
        """`requested` holds the URLs that the store knows, which it would not queue again."""
        self.key = key
        self.stats = stats
        self.template = ResultTemplate()
        self.plan = SubmissionPlan()
        self._yields = QueryYields()
        self._links: dict[str, list[str]] = {LINKED: [], FACET: []}
        self._requested = requested
        self._changed: set[str] = set()
        self.set_form(form)

    def set_form(self, form: Form) -> None:
        self.form, self.boxes, self._menus = form, boxes_of(form), menus_of(form)
        inputs = (ControlKind.BOX, ControlKind.MENU)
        self.stats.fields = [control.name for control in form.controls if control.kind in inputs]
        orders = [menu.name for menu in form.menus if is_sorting(menu)]
        self.stats.idle_inputs = [*dict.fromkeys(self.stats.idle_inputs + orders)]
        self._changed.add("shape")

    @classmethod
    def restore(cls, key: str, saved: Mapping[str, str], requested: DigestSet) -> Self:
        stats, shape = json.loads(saved[f"form/{key}"]), json.loads(saved[f"shape/{key}"])
        template, plan, yields = json.loads(saved[f"work/{key}"])
        self = cls(key, Form.from_json(shape[0]), FormStats(**stats), requested)
        targets, lists, records = json.loads(saved.get(f"layouts/{key}", "[{}, {}, {}]"))
        self.template = ResultTemplate(
            shape[1],
            targets=TargetKinds(**targets),
            lists=LayoutCounts(**lists),
            records=LayoutCounts(**records),
            **template,
        )
        self.plan, self._yields = SubmissionPlan(**plan), QueryYields(**yields)
        self.plan.due = [(url, SubmissionInfo(*info)) for url, info in plan["due"]]
        self._links = json.loads(saved.get(f"links/{key}", "null")) or self._links
        self._changed.clear()
        return self

    def mark_unsaved(self) -> None:
        self._changed.update(_RARE_PARTS)

    def checkpoint(self) -> dict[str, str]:
        changed, self._changed = self._changed, set()
        return self._state(changed)

    def whole_state(self) -> dict[str, str]:
        return self._state(_RARE_PARTS)

    def _state(self, rare_parts: Iterable[str]) -> dict[str, str]:
        template = self.template
        patterns = {"landing": template.landing, "shapes": template.shapes}
        parts: dict[str, object] = {
            "form": self.stats,
            "work": (patterns, self.plan, self._yields),
        }
        rarely_changed = {
            "shape": (self.form, template.boilerplate),
            "layouts": (template.targets, template.lists, template.records),
            "links": self._links,
        }
        parts |= {name: rarely_changed[name] for name in rare_parts}
        return {f"{name}/{self.key}": json.dumps(p, default=asdict) for name, p in parts.items()}

    def learn_blank(self, url: str, parsed: ParsedPage, has_moved: bool) -> None:
        self.template.learn_boilerplate(url, parsed)
        self.template.landing = landing_of(url) if has_moved else ""
        self._changed.add("shape")

    def learn_list(self, url: str, results: ResultPage, echoed: str) -> None:
        """Learn from a list with results. Its title may repeat the words of `echoed`."""
        # Most of a list's links lead to records, unless they could be its further pages.
        commonest = results.patterns.most_common(1)[0][0]
        links = [link for link, pattern in results.records.values() if pattern == commonest]
        if (apart := sum(not may_continue(link.url, url) for link in links)) > 1:
            self.learn_record_pattern(commonest, apart)
        self.template.learn_patterns(results)
        if not self.template.lists.is_full:
            self.template.lists.add(results.layout, echoed)
            self._changed.add("layouts")

    def learn_list_pattern(self, pattern: str) -> None:
        self.template.targets.add_list(pattern)
        self.template.shapes.pop(pattern, None)
        self._changed.add("layouts")

    def learn_record_pattern(self, pattern: str, records: int = 1) -> None:
        if not self.template.targets.leads_to_records(pattern):
            self.template.targets.add_records(pattern, records)
            self._changed.add("layouts")

    def learn_record(self, parsed: ParsedPage, pattern: str) -> None:
        self.learn_record_pattern(pattern)
        if not self.template.records.is_full:
            self.template.records.add(layout_of(parsed))
            self._changed.add("layouts")

    def is_list(self, url: str) -> bool:
        """Return whether a URL at the form's address is one of its result lists."""
        targets = self.template.targets
        pattern = targets.pattern_of(url, self.form.action, self.form)
        if adds_parameters(pattern) and pattern in targets.records:
            return False
        return targets.leads_to_lists(pattern) or is_result_list(url, self.form)

    def mark_answered(self, info: SubmissionInfo) -> None:
        """Stop waiting for a submission, and for much older ones, which are known or retried."""
        plan, oldest = self.plan, info.number - 2 * MAX_IN_FLIGHT
        plan.under_way = [n for n in plan.under_way if n != info.number and n >= oldest]
        plan.has_blank |= info.kind == BLANK

    def add_list_link(self, url: str, source: str) -> None:
        """Remember a link to one of the form's result lists, to submit it later."""
        waiting, room = self._links[source], MAX_LINKED if source == LINKED else MAX_FACETS
        if len(waiting) < room and url not in waiting and url not in self._requested:
            waiting.append(url)
            self._changed.add("links")

    def learn_results(
        self, info: SubmissionInfo, results: list[str], new: int, next_page: str | None
    ) -> None:
        """Update the statistics with all the `results` of a page, and plan its `next_page`."""
        plan, stats = self.plan, self.stats
        if results and not stats.has_results:
            stats.has_results, stats.dry, stats.recent = True, 0, []
        if new or not info.probe:
            stats.record_response(new)
        if info.page == 1:
            self._yields.record_response(info.kind, len(results), new, len(results) < plan.longest)
        signature = digest(" ".join(sorted(results)))
        if info.probe:
            self._record_probe(info.probe[0], has_effect=signature != info.probe[1])
        elif MIN_PROBE_RESULTS <= len(results) < plan.longest and info.page == 1 and not next_page:
            self._plan_probes(info, signature)  # A truncated list would change with any order.
        plan.longest = max(plan.longest, len(results))
        patience = min(info.patience + 1, 10) if new else info.patience - 1
        # A first page may seem empty because the nonsense query showed the same records.
        is_open = results or (info.page == 1 and not info.probe)
        if next_page and is_open and patience >= 0 and info.kind not in (BLANK, BOOKMARK):
            following = info._replace(page=info.page + 1, patience=patience, probe=None)
            plan.due.append((next_page, following))

    def _plan_probes(self, baseline: SubmissionInfo, signature: int) -> None:
        if not baseline.values:
            return
        for name, values in self._effective_menus().items():
            counts = self.plan.probes.setdefault(name, [0, 0])
            value = values[-1 - counts[0] % len(values)]
            if counts[0] < 2 * MAX_PROBES and counts[1] >= 0 and baseline.values.get(name) != value:
                counts[0] += 1
                chosen = {**baseline.values, name: value}
                info = SubmissionInfo(0, self.key, PROBE, chosen, probe=(name, signature))
                self.plan.due.append((self.form.url_for(chosen), info))

    def _record_probe(self, menu: str, has_effect: bool) -> None:
        counts = self.plan.probes[menu]
        counts[1] = -1 if has_effect or counts[1] < 0 else counts[1] + 1
        if counts[1] == MAX_PROBES:
            self.stats.idle_inputs.append(menu)

    def _effective_menus(self) -> dict[str, list[str]]:
        return {n: values for n, values in self._menus.items() if n not in self.stats.idle_inputs}

    def next_submissions(self, terms: TermStats, budget: int) -> Iterator[Candidate]:
        plan, stats, room = self.plan, self.stats, self._max_in_flight()
        for _ in range(MAX_IN_FLIGHT):
            stats.end = stats.reason_to_end(len(terms.pages) >= ENOUGH_PAGES, plan.longest)
            if not stats.end and stats.issued >= budget:
                stats.end = "budget"
            is_anchored = plan.anchor in plan.under_way
            if stats.end or len(plan.under_way) >= (room if is_anchored else 4 * MAX_IN_FLIGHT):
                break
            if not (submission := self._next_submission(terms, is_anchored)):
                stats.end = "" if plan.under_way else "done" if stats.has_results else "no-results"
                break
            url, info = submission
            stats.issued += 1
            self._requested.add(url)
            plan.under_way.append(stats.issued)
            plan.anchor = plan.anchor if info.is_linked else stats.issued
            yield self._propose(url, info._replace(number=stats.issued))
        if (stats.end == "budget" or (stats.end and stats.outside)) and not plan.has_bookmark:
            plan.has_bookmark = True
            yield self._bookmark(budget)

    def _max_in_flight(self) -> int:
        """Allow only one submission while a long list is paged, since lists may overlap."""
        is_long = any(info.patience > 3 and not info.is_linked for _, info in self._due())
        is_failing = self.stats.failures >= MAX_FAILURES - MAX_IN_FLIGHT
        return 1 if is_long or is_failing or not self.plan.has_blank else MAX_IN_FLIGHT

    def _due(self) -> list[_Submission]:
        return [(url, info) for url, info in self.plan.due if url not in self._requested]

    def _next_submission(self, terms: TermStats, is_anchored: bool) -> _Submission | None:
        if not self.stats.issued:
            return self._nonsense_submission(BLANK)
        due = self.plan.due = self._due()
        if ready := [(url, info) for url, info in due if is_anchored or not info.is_linked]:
            return ready[-1]
        if self._is_untried({}):
            return self._submission("empty", {})
        random, menus = Random(self.stats.issued), self._effective_menus()
        selector = QuerySelector(
            self.boxes, menus, terms, self.plan.longest, random, self._is_untried
        )
        linked = [Query({}, source) for source, urls in self._links.items() if urls]
        if self.stats.has_results:
            query = selector.best(self._yields, linked * is_anchored) or selector.first_query()
        else:
            query = linked[0] if linked and is_anchored else selector.first_query()
        if query and query.values:
            return self._submission(query.kind, query.values)
        if query := query or next(iter(linked), None):
            self._changed.add("links")
            return self._links[query.template].pop(0), SubmissionInfo(0, self.key, query.kind, {})
        return due[-1] if due else None

    def _is_untried(self, values: Mapping[str, str]) -> bool:
        url = self.form.url_for(values)
        return len(url) <= MAX_URL_CHARACTERS and url not in self._requested

    def _nonsense_submission(self, kind: str) -> _Submission:
        word = "".join(Random(f"{self.key} {self.stats.issued}").choices("bcdfgjkqvwxz", k=12))
        values = dict.fromkeys((self.boxes or list(self._menus))[:1], word)
        return self._submission(kind, values, number=self.stats.issued + 1)

    def _submission(self, kind: str, values: Mapping[str, str], number: int = 0) -> _Submission:
        return self.form.url_for(values), SubmissionInfo(number, self.key, kind, values)

    def _bookmark(self, budget: int) -> Candidate:
        """Return a refused submission. New options queue it again, and that resumes the form."""
        detail = f"--max-submissions is {budget}" if self.stats.end == "budget" else "it is done"
        refusal = Verdict(State.SKIPPED, Reason.RESULT_LIST, detail)
        return self._propose(*self._nonsense_submission(BOOKMARK), refusal)

    def _propose(self, url: str, info: SubmissionInfo, refusal: Verdict | None = None) -> Candidate:
        pairs = info.values.items() or [pair for pair in pairs_of(url) if pair[1]]
        values = ", ".join(f'{name}="{value}"' for name, value in pairs) or "no values"
        note = f"form {self.form.action} with {values}"
        if info.kind == BLANK:
            note += ", to see what no results look like"
        note = one_line(note + f", page {info.page}" * (info.page > 1))
        memo, origin = json.dumps(info), (self.stats.page_id, self.stats.page_depth)
        return Candidate(url, Via.FORM, JobKind.SUBMISSION, PRIORITY, refusal, note, memo, origin)
