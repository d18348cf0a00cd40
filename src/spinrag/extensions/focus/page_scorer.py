"""Scoring each page that was read by its relevance, and rating the links on it."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from spinrag.crawl.extension import PageEvent
from spinrag.extensions.focus.feature_stats import FeatureStats
from spinrag.extensions.focus.harvest_rate import HarvestStats
from spinrag.extensions.focus.link_features import ANCHOR_CHARACTERS, AnchorContext, LinkFeatures
from spinrag.extensions.focus.link_scorer import LinkScorer, promise_of, readable
from spinrag.extensions.focus.term_vectors import bag_of
from spinrag.extensions.focus.topic_model import RELEVANT, TopicModel
from spinrag.model.document import Link
from spinrag.model.job import FIRST, WEAK, Job, JobKind, Via
from spinrag.model.options import Options
from spinrag.model.text import one_line
from spinrag.model.verdict import Reason
from spinrag.model.visit import ParsedPage

TUNNEL_PAGES = 3  # off the topic in a row, past which a link is not followed,
SPOKEN_TUNNEL_PAGES = 2  # or this many more, if its own words are about the topic
SEARCH_TUNNEL_PAGES = 12  # while no relevant page has been found
NEAR_ENOUGH = 0.1  # a promise that changes by less than this share is not worth a write
REMEMBERED_URLS = 100_000
SEED_PROMISE = 0.8  # a front page touches on every subject, so it is no sample of the others
MENU_LINKS = 100
UNSAVED_SHARE = 0.05  # of what was learnt, which a kill may cost: saving it all takes a while

_LEAST = {
    JobKind.SITEMAP: (0.15, "it is a sitemap"),
    JobKind.SUBMISSION: (0.5, "it is a form's answer"),
}
_UNLINKED = LinkFeatures(tunnel=TUNNEL_PAGES)  # a sitemap's entry leads on only if it is relevant
_FETCHED = (0, -1, 2.0)  # a way that none can better


BECAUSE = "priority * because *"
"""The pattern of a rating's note, which replaces no other kind of note."""


class Rating(NamedTuple):
    """The place that a focused crawl gives a URL in the queue."""

    url: str
    priority: float
    """Above 0, and at most 1 unless it is refused. An example has FIRST."""
    note: str
    clues: str
    """All that is needed to rate it again."""
    refusal: str = ""
    """Why it is given up."""


class Waiting(NamedTuple):
    """A queued URL that is to be rated, for the first time if it has no clues."""

    url: str
    kind: JobKind
    via: Via
    depth: int
    barren: int
    priority: float
    clues: str


class PageScorer:
    def __init__(self, options: Options, saved: Mapping[str, str]) -> None:
        self._ratings: list[Rating] = []
        self._tally = HarvestStats.parse(saved.get("tally"))
        self._topic = TopicModel(options.topic or "", json.loads(saved.get("topic", "{}")))
        self._yields = FeatureStats(json.loads(saved.get("yields", "{}")))
        self._promises = LinkScorer(self._topic, self._yields)
        self._examples = frozenset(options.like)
        self._ways: dict[str, tuple[int, int, float]] = {}
        """The best so far to each URL: its anchor's hash, its tunnel, its page's relevance."""
        self._is_saved = True
        self._save_at = 0.0

    def take_ratings(self) -> list[Rating]:
        """Return the ratings of the links that were found since the last call."""
        ratings, self._ratings = self._ratings, []
        return ratings

    def checkpoint(self) -> Mapping[str, str]:
        if self._is_saved:
            return {}
        self._is_saved, parts = True, {"tally": str(self._tally)}
        if self._tally.pages >= self._save_at:
            self._save_at = self._tally.pages * (1 + UNSAVED_SHARE)
            parts |= self._learnt()
        return parts

    def whole_state(self) -> Mapping[str, str]:
        """All its state, after it was shown stored pages. Those were not fetched in vain."""
        return {"tally": str(replace(self._tally, drought=0)), **self._learnt()}

    def _learnt(self) -> dict[str, str]:
        return {"topic": json.dumps(self._topic.state), "yields": json.dumps(self._yields.traits)}

    def on_page(self, event: PageEvent) -> None:
        job, seen = event.job, event.parsed
        if not (job.kind.is_page and event.is_final):
            return
        clues = self._clues_of(job.url, job.via, job.features)
        if target := event.redirect_target:
            self._rate(event, target, clues)
            return
        if event.status is None:
            return
        if len(self._ways) > REMEMBERED_URLS:
            self._ways.clear()
        self._ways[job.url] = _FETCHED
        is_list = job.kind is JobKind.SUBMISSION or event.verdict.reason is Reason.RESULT_LIST
        is_news = not (job.last or is_list)
        merit, relevance = self._read(job, seen, clues, is_news) if seen else (0.0, 0.0)
        if seen and not is_list:
            event.relevance = relevance
        if is_news:
            self._promises.learn(job.url, clues, merit)
            self._tally.count(bool(seen), relevance >= RELEVANT)
        self._keep_hope(job, clues, merit, relevance)
        if seen or event.candidates:
            is_fresh = relevance >= RELEVANT or job.depth == 0 or is_list
            self._rate_links(
                event, LinkFeatures(0 if is_fresh else clues.tunnel + 1, job.id, merit)
            )

    def _read(
        self, job: Job, parsed: ParsedPage, clues: LinkFeatures, is_news: bool
    ) -> tuple[float, float]:
        """The merit of a page, which its links inherit, and its relevance, which is no less."""
        topic, lexicon = self._topic, self._topic.lexicon(parsed.document.language)
        menu = [link.text for link in parsed.links if link.text and link.url in self._ways]
        bag = bag_of(
            lexicon, parsed.document, readable(job.url), menu[:MENU_LINKS], clues.is_example
        )
        if clues.is_example:
            if is_news:
                topic.learn_example(bag)
                self._save_at = 0
            return 1.0, 1.0
        merit, least = topic.relevance(lexicon, bag), topic.by_one_word(lexicon, bag)
        if is_news and bag:
            promise = promise_of(self._promises.signs(job.url, clues), clues)
            is_stranger = job.depth > 0 and self._promises.is_first_of_folder(job.url)
            topic.learn(lexicon, bag, promise if job.depth else SEED_PROMISE, is_stranger)
        return merit, round(max(merit, least), 2)

    def _keep_hope(self, job: Job, clues: LinkFeatures, merit: float, relevance: float) -> None:
        tally, self._is_saved = self._tally, False
        if job.last is None and (job.depth == 0 or clues.is_example):
            tally.drought, tally.is_searching = 0, True
        if relevance >= RELEVANT and (job.depth == 0 or not clues.is_example):  # a seed may be far
            tally.refresh(self._topic.is_strong(merit))

    def _rate_links(self, event: PageEvent, way: LinkFeatures) -> None:
        seen, ways = event.parsed, self._ways
        links = [link for link in seen.links if link.via not in WEAK] if seen else []
        around = AnchorContext(seen.document.text if seen else "", links)
        language = one_line(seen.document.language, 10) if seen else ""
        linked = {link.url for link in links}
        links += [
            Link(url, candidate.via)
            for url, candidate in event.candidates.items()
            if url not in linked
        ]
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
            self._rate(event, url, LinkFeatures(*way[:3], near is not None, False, *texts))

    def _rate(self, event: PageEvent, url: str, clues: LinkFeatures) -> None:
        candidate = event.candidates.get(url)
        if not (candidate and candidate.refusal):
            if rating := self._rating(url, candidate.kind if candidate else JobKind.PAGE, clues):
                self._ratings.append(rating)

    def _clues_of(self, url: str, via: Via, line: str) -> LinkFeatures:
        clues = (
            LinkFeatures.parse(line)
            if line
            else _UNLINKED
            if via is Via.SITEMAP
            else LinkFeatures()
        )
        return clues._replace(is_example=True) if url in self._examples else clues

    def rate(self, waiting: Waiting) -> Rating | None:
        url, kind, via, depth, barren, priority, line = waiting
        clues = self._clues_of(url, via, line)
        if not clues.is_example and kind is JobKind.PAGE and depth == 0:
            return None if priority else Rating(url, _priority(1), "", str(clues))
        return self._rating(url, kind, clues, barren > 1, priority)

    def _rating(
        self,
        url: str,
        kind: JobKind,
        clues: LinkFeatures,
        is_barren: bool = False,
        priority: float = 0,
    ) -> Rating | None:
        """None if it is near the `priority` that the URL has."""
        if clues.is_example:
            return None if priority == FIRST else Rating(url, FIRST, "", str(clues))
        signs = self._promises.signs(url, clues)
        least, reasons = _LEAST.get(kind, (0.0, ""))
        promise = max(least, promise_of(signs, clues) / (1 + is_barren))
        limit = TUNNEL_PAGES + SPOKEN_TUNNEL_PAGES * signs.speak
        limit = SEARCH_TUNNEL_PAGES if self._tally.is_searching else limit
        refusal = ""
        if clues.tunnel > limit and kind is JobKind.PAGE:
            refusal = f"the last {clues.tunnel} pages on the way to it were off the topic"
        elif priority and abs(_priority(promise) - priority) < NEAR_ENOUGH * min(promise, 0.2):
            return None
        if promise > least:
            reasons = self._promises.reasons(url, clues, signs)
        note = f"priority {promise:.2f} because {reasons}"
        return Rating(url, _priority(promise) + bool(refusal), note, str(clues), refusal)

    def cutoff(self) -> tuple[float, str] | None:
        if not (least := self._tally.least_promise):
            return None
        return 1 - least, f"finds had become so rare that a link needed a priority of {least:.2f}"


def _priority(promise: float) -> float:
    return min(0.99999, max(0.00001, round(1 - promise, 5)))
