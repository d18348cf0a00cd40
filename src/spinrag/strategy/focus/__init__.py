"""Focused crawling: the link that promises most goes first, and a barren branch is given up."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from spinrag.model.document import Link
from spinrag.model.job import FIRST, WEAK, Job, Kind, Rating, Via, Waiting
from spinrag.model.options import Options
from spinrag.model.text import one_line
from spinrag.model.verdict import Reason, State
from spinrag.model.visit import Seen
from spinrag.strategy.base import Ranker, Setting, Step
from spinrag.strategy.focus.bags import bag_of
from spinrag.strategy.focus.clues import ANCHOR_CHARACTERS, Clues, Surroundings
from spinrag.strategy.focus.promise import Promises, promise_of, readable
from spinrag.strategy.focus.topic import RELEVANT, Topic
from spinrag.strategy.focus.yields import Yields

TUNNEL_PAGES = 3  # off the topic in a row, past which a link is not followed,
SPOKEN_TUNNEL_PAGES = 2  # or this many more, if its own words are about the topic
SEARCH_TUNNEL_PAGES = 12  # while no relevant page has been found
PATIENCE_PAGES = (60, 300)  # without a find, after which links must promise ever more
SEARCH_PAGES = 1_000  # the same, before the first find
REMEMBERED_URLS = 100_000
MENU_LINKS = 100
UNSAVED_SHARE = 0.05  # of what was learnt, which a kill may cost: saving it all takes a while

_FIXED = {Kind.SITEMAP: (0.15, "it is a sitemap"), Kind.SUBMISSION: (0.5, "it is a form's answer")}
_UNLINKED = Clues(tunnel=TUNNEL_PAGES)  # a sitemap's entry leads on only if it is relevant
_FETCHED = (0, -1, 2.0)  # a way that none can better


@dataclass(slots=True)
class _Tally:
    pages: int = 0
    finds: int = 0
    drought: int = 0
    """Pages since the last find."""
    is_searching: bool = True
    """Whether nothing has been found since the last seed."""


class Focus(Ranker):
    name = "focus"

    def __init__(self, setting: Setting, saved: Mapping[str, str]) -> None:
        super().__init__(setting, saved)
        tally, topic, yields = (
            json.loads(saved.get(k, "{}")) for k in ("tally", "topic", "yields")
        )
        self._tally = _Tally(**tally)
        self._topic = Topic(setting.options.topic or "", topic)
        self._yields = Yields(yields)
        self._promises = Promises(self._topic, self._yields)
        self._examples = frozenset(setting.options.like)
        self._ways: dict[str, tuple[int, int, float]] = {}
        """The best so far to each URL: its anchor's hash, its tunnel, its page's relevance."""
        self._is_saved = True
        self._save_at = 0.0

    @classmethod
    def is_wanted(cls, options: Options) -> bool:
        return options.has_topic

    def unsaved(self) -> Mapping[str, str]:
        if self._is_saved:
            return {}
        self._is_saved, parts = True, {"tally": json.dumps(asdict(self._tally))}
        if self._tally.pages >= self._save_at:
            self._save_at = self._tally.pages * (1 + UNSAVED_SHARE)
            parts |= self._learnt()
        return parts

    def _learnt(self) -> dict[str, str]:
        return {"topic": json.dumps(self._topic.state), "yields": json.dumps(self._yields.traits)}

    def consider(self, step: Step) -> None:
        job, seen = step.job, step.seen
        if not (job.kind.counts and step.is_final):
            return
        clues = self._clues_of(job.url, job.via, job.clues)
        if step.verdict.state is State.REDIRECT:
            self._rate(step, step.verdict.detail, clues)
            return
        if step.status is None:
            return
        if len(self._ways) > REMEMBERED_URLS:
            self._ways.clear()
        self._ways[job.url] = _FETCHED
        is_list = job.kind is Kind.SUBMISSION or step.verdict.reason is Reason.RESULT_LIST
        is_news = not (job.last or is_list)
        relevance = 0.0
        if seen:
            relevance = self._read(job.url, seen, clues, is_news)
            step.relevance = None if is_list else relevance
        if is_news or relevance >= RELEVANT:
            self._count(job, clues, relevance)
        if seen or step.leads:
            is_fresh = relevance >= RELEVANT or job.depth == 0 or is_list
            self._rate_links(step, Clues(0 if is_fresh else clues.tunnel + 1, job.id, relevance))

    def _read(self, url: str, seen: Seen, clues: Clues, is_news: bool) -> float:
        topic, lexicon = self._topic, self._topic.lexicon(seen.document.language)
        menu = [link.text for link in seen.links if link.text and link.url in self._ways]
        bag = bag_of(lexicon, seen.document, readable(url), menu[:MENU_LINKS], clues.is_example)
        if clues.is_example:
            if is_news:
                topic.learn_example(bag)
            return 1.0
        relevance = topic.relevance(lexicon, bag)
        if is_news and bag:
            promise = promise_of(self._promises.signs(url, clues), clues.tunnel)
            topic.learn(lexicon, bag, promise)
        return round(relevance, 2)

    def _count(self, job: Job, clues: Clues, relevance: float) -> None:
        tally = self._tally
        tally.pages += 1
        tally.drought += 1
        self._is_saved = False
        if job.depth == 0 or clues.is_example:
            tally.drought, tally.is_searching = 0, True
        if clues.is_example:
            self._save_at = 0
        if job.last is None:
            self._promises.learn(job.url, clues, relevance)
        if relevance >= RELEVANT and (job.depth == 0 or not clues.is_example):
            tally.finds += 1
            tally.drought, tally.is_searching = 0, False

    def _rate_links(self, step: Step, way: Clues) -> None:
        seen, ways = step.seen, self._ways
        links = [link for link in seen.links if link.via not in WEAK] if seen else []
        around = Surroundings(seen.document.text if seen else "", links)
        language = one_line(seen.document.language, 10) if seen else ""
        linked = {link.url for link in links}
        links += [Link(url, lead.via) for url, lead in step.leads.items() if url not in linked]
        for url, _, anchor in links:
            near = around.near(anchor) if around.is_shared(anchor) else None
            words, known = hash(anchor), ways.get(url)
            if known is _FETCHED:
                continue
            if known and known[0] == words and known[1] <= way.tunnel:
                if known[2] > way.relevance - 0.2:
                    continue
            ways[url] = (words, way.tunnel, way.relevance)
            near = near if around.is_shared(anchor) else around.near(anchor)
            texts = (language, one_line(anchor, ANCHOR_CHARACTERS), near or "")
            self._rate(step, url, Clues(*way[:3], near is not None, False, *texts))

    def _rate(self, step: Step, url: str, clues: Clues) -> None:
        lead = step.leads.get(url)
        if not (lead and lead.refusal):
            step.ratings.append(self._rating(url, lead.kind if lead else Kind.PAGE, clues))

    def _clues_of(self, url: str, via: Via, line: str) -> Clues:
        clues = Clues.parse(line) if line else _UNLINKED if via is Via.SITEMAP else Clues()
        return clues._replace(is_example=True) if url in self._examples else clues

    def rate(self, waiting: Waiting) -> Rating:
        url, kind, via, depth, barren, line = waiting
        clues = self._clues_of(url, via, line)
        if not clues.is_example and kind is Kind.PAGE and (depth == 0 or via is Via.BACKLINK):
            return Rating(url, _priority(1), "", str(clues))
        return self._rating(url, kind, clues, is_barren=barren > 1)

    def _rating(self, url: str, kind: Kind, clues: Clues, is_barren: bool = False) -> Rating:
        if clues.is_example:
            return Rating(url, FIRST, "", str(clues))
        signs = self._promises.signs(url, clues)
        promise = promise_of(signs, clues.tunnel) / (1 + is_barren)
        if kind in _FIXED and promise < _FIXED[kind][0]:
            promise, reasons = _FIXED[kind]
        else:
            reasons = self._promises.reasons(url, clues, signs)
        limit = TUNNEL_PAGES + SPOKEN_TUNNEL_PAGES * signs.speak
        refusal = ""
        if clues.tunnel > (SEARCH_TUNNEL_PAGES if self._tally.is_searching else limit):
            if kind is Kind.PAGE:
                refusal = f"the last {clues.tunnel} pages on the way to it were off the topic"
        note = f"priority {promise:.2f} because {reasons}"
        return Rating(url, _priority(promise) + bool(refusal), note, str(clues), refusal)

    def cutoff(self) -> tuple[float, str] | None:
        tally, (least, most) = self._tally, PATIENCE_PAGES
        patience = SEARCH_PAGES if tally.is_searching else min(most, least + tally.finds // 4)
        if tally.drought <= patience:
            return None
        reason = f"the crawl had fetched {tally.drought:,} pages in a row that were off the topic"
        return 2 - tally.drought / patience, reason


def _priority(promise: float) -> float:
    return max(0.001, round(1 - promise, 3))
