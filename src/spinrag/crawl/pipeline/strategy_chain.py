"""From the outcome of a job to the next jobs: by its links, and by what the strategies add."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from spinrag.crawl.extension import ExtensionContext, PageEvent, QueueScorer, Strategy
from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.extensions.ascend.extension import PathAscending
from spinrag.extensions.backlinks.extension import Backlinks
from spinrag.model.job import NEXT_RUN
from spinrag.model.options import Options
from spinrag.model.verdict import State
from spinrag.model.visit import Outcome


def strategies_for(options: Options) -> Iterator[type[Strategy]]:
    """Each sees the leads of those before it. The large ones are loaded only when wanted."""
    yield from (Backlinks, PathAscending)
    if options.forms:
        from spinrag.extensions.forms.extension import Forms

        yield Forms
    if options.has_topic:
        from spinrag.extensions.focus.extension import Focus

        yield Focus


class StrategyChain:
    def __init__(
        self, options: Options, discovery: LinkFilter, saved: Mapping[str, Mapping[str, str]]
    ) -> None:
        self._discovery = discovery
        setting = ExtensionContext(options, discovery.admission.seed, discovery.admission.in_scope)
        self._strategies = [
            kind(setting, saved.get(kind.name, {})) for kind in strategies_for(options)
        ]
        for strategy in self._strategies:
            if isinstance(strategy, QueueScorer) and not options.survey:
                discovery.frontier.follow(strategy, options)

    def unsaved(self) -> list[tuple[str, str, str]]:
        return [(s.name, *part) for s in self._strategies for part in s.unsaved().items()]

    def after(self, outcome: Outcome) -> Outcome:
        job, visit, seen = outcome.job, outcome.visit, outcome.seen
        is_final = outcome.due in (None, NEXT_RUN)
        step = PageEvent(job, visit.status if visit else None, seen, outcome.verdict, is_final)
        for strategy in self._strategies:
            strategy.consider(step)
        seen = step.seen
        barren = seen.barren if seen else job.barren
        if seen:
            plain = (link for link in seen.links if link.url not in step.leads)
            self._discovery.offer_links(job, plain if step.leads else seen.links, barren)
        for lead in step.leads.values():
            self._discovery.offer_lead(job, lead, barren)
        if step.ratings:
            self._discovery.frontier.rate(step.ratings)
        if step.verdict is not outcome.verdict:
            if visit and step.verdict.state is not State.INDEXED:
                visit = replace(visit, content=None)
            return Outcome(job, step.verdict, visit, relevance=step.relevance)
        return Outcome(
            job, step.verdict, visit, outcome.due, outcome.attempts, None, step.relevance
        )
