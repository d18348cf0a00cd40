"""Scoring the relevance of each page that is read, and rating the links on it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from spinrag.crawl.extension import PageEvent
from spinrag.extensions.focus.harvest_rate import HarvestStats, PageCount
from spinrag.extensions.focus.link_features import ANCHOR_CHARACTERS, AnchorContext, LinkFeatures
from spinrag.extensions.focus.link_scorer import FeatureStats, LinkScorer, decoded_path, link_score
from spinrag.extensions.focus.topic_model import RELEVANT, TermVector, TopicModel, term_vector
from spinrag.model.document import Link
from spinrag.model.job import FIRST, WEAK, Job, JobKind, Via
from spinrag.model.options import Options
from spinrag.model.text import one_line
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason
from spinrag.model.visit import ParsedPage
from spinrag.system.bounded import BoundedCache

TUNNEL_PAGES = 3  # Tunnelling stops after this many off-topic pages in a row,
EXTRA_TUNNEL_PAGES = 2  # or this many more if the link's own words are on the topic,
SEARCH_TUNNEL_PAGES = 12  # or this many before the first relevant page, or on an unexplored host.
MIN_CHANGE = 0.1  # A score that changes by less than this share is not worth a write.
REMEMBERED_URLS = 100_000
SEED_SCORE = 0.8  # A front page touches on every subject, so it is a poor off-topic sample.
UNSAVED_SHARE = 0.05  # Saving the models is slow, so a kill may lose this share of them.

_MIN_SCORES = {
    JobKind.SITEMAP: (0.15, "it is a sitemap"),
    JobKind.SUBMISSION: (0.5, "it is a result page of a form"),
}
_UNLINKED = LinkFeatures(tunnel=TUNNEL_PAGES)  # A sitemap entry starts no tunnel.
_FETCHED = (0, -1, 2.0)  # No link is better than this one.


class Rating(NamedTuple):
    """The place that a focused crawl gives a URL in the queue."""

    url: str
    priority: float
    """This is above 0, and at most 1 unless the URL is refused. An example has FIRST."""
    note: str
    features: str
    """These are the `LinkFeatures`, which are all that is needed to rate the URL again."""
    refusal: str = ""
    """This is the reason why the URL is given up, if it is."""


class QueuedUrl(NamedTuple):
    """A queued URL that is to be rated, for the first time if it has no features."""

    url: str
    kind: JobKind
    via: Via
    depth: int
    unproductive: int
    priority: float
    features: str


class TrainingSample(NamedTuple):
    """What the first visit to a URL teaches the models. Workers share it as a JSON array."""

    url: str
    features: str
    """These are the `LinkFeatures` of the link that led to it."""
    relevance: float
    language: str
    vector: TermVector
    is_seed: bool


@dataclass(slots=True)
class ScoringResults:
    """What scoring has produced since the last commit."""

    ratings: list[Rating] = field(default_factory=list)
    samples: list[TrainingSample] = field(default_factory=list)
    counts: list[PageCount] = field(default_factory=list)


class PageScorer:
    def __init__(self, options: Options, saved: Mapping[str, str]) -> None:
        self._results = ScoringResults()
        self._stats = HarvestStats.parse(saved.get("tally"))
        self._topic = TopicModel(options.topic or "", json.loads(saved.get("topic", "{}")))
        self._feature_stats = FeatureStats(json.loads(saved.get("yields", "{}")))
        self._link_scorer = LinkScorer(self._topic, self._feature_stats)
        self._examples = frozenset(options.like)
        self._best_links = BoundedCache[str, tuple[int, int, float]](REMEMBERED_URLS)
        """Each URL has the anchor hash, tunnel length and page relevance of its best link."""
        self._is_saved = True
        self._save_at = 0.0

    def take_results(self) -> ScoringResults:
        results, self._results = self._results, ScoringResults()
        return results

    def catch_up(self, harvest: HarvestStats, samples: Iterable[TrainingSample]) -> None:
        """Take in the harvest of all workers at the last commit, and the others' samples."""
        for count in self._results.counts:
            harvest.add(count)
        self._stats = harvest
        for sample in samples:
            self._train(sample)

    def models_to_save(self) -> Mapping[str, str]:
        """Return the models if they have learnt enough since they were last saved."""
        if self._is_saved or self._stats.pages < self._save_at:
            return {}
        self._is_saved, self._save_at = True, self._stats.pages * (1 + UNSAVED_SHARE)
        return self._models()

    def whole_state(self) -> Mapping[str, str]:
        """Return all the state after scoring stored pages, which make no off-topic streak."""
        return {"tally": str(replace(self._stats, off_topic_streak=0)), **self._models()}

    def _models(self) -> dict[str, str]:
        return {"topic": json.dumps(self._topic.state), "yields": json.dumps(self._feature_stats)}

    def on_page(self, event: PageEvent) -> None:
        job, parsed = event.job, event.parsed
        if not (job.kind.is_page and event.is_final):
            return
        features = self._features_of(job.url, job.via, job.features)
        if target := event.redirect_target:
            self._rate_link(event, target, features)
            return
        if event.status is None:
            return
        self._best_links[job.url] = _FETCHED
        is_list = job.kind is JobKind.SUBMISSION or event.verdict.reason is Reason.RESULT_LIST
        is_first_visit = not (job.last or is_list)
        vector = self._vector_of(job, parsed, features) if parsed else {}
        language = parsed.document.language if parsed else ""
        inherited, relevance = self._score(vector, language, features) if parsed else (0.0, 0.0)
        if parsed and not is_list:
            event.relevance = relevance
        if is_first_visit:
            line, is_seed = str(features), job.depth == 0
            self._train(
                sample := TrainingSample(job.url, line, inherited, language, vector, is_seed)
            )
            self._results.samples.append(sample)
        count = PageCount(
            host=host_of(job.url),
            is_seed=job.depth == 0,
            is_first_visit=is_first_visit,
            is_page=bool(parsed),
            is_relevant=relevance >= RELEVANT,
            starts_search=job.last is None and (job.depth == 0 or features.is_example),
            # An example does not end the search for the topic, since the seeds may be far from it.
            shortens_streak=relevance >= RELEVANT and (job.depth == 0 or not features.is_example),
            is_strong=self._topic.is_strong(inherited),
        )
        self._stats.add(count)
        self._results.counts.append(count)
        if parsed or event.candidates:
            ends_tunnel = relevance >= RELEVANT or job.depth == 0 or is_list
            tunnel = 0 if ends_tunnel else features.tunnel + 1
            self._rate_links(event, LinkFeatures(tunnel, job.id, inherited))

    def _vector_of(self, job: Job, parsed: ParsedPage, features: LinkFeatures) -> TermVector:
        extractor, path = self._topic.extractor(parsed.document.language), decoded_path(job.url)
        menu = [link.text for link in parsed.links if link.text and link.url in self._best_links]
        return term_vector(extractor, parsed.document, path, menu, features.is_example)

    def _score(
        self, vector: TermVector, language: str, features: LinkFeatures
    ) -> tuple[float, float]:
        """Return the score that a page's links inherit, and its relevance, which is no lower."""
        if features.is_example:
            return 1.0, 1.0
        extractor = self._topic.extractor(language)
        inherited = self._topic.relevance(extractor, vector)
        minimum = self._topic.one_word_relevance(extractor, vector)
        return inherited, round(max(inherited, minimum), 2)

    def _train(self, sample: TrainingSample) -> None:
        url, features, links = sample.url, LinkFeatures.parse(sample.features), self._link_scorer
        if sample.vector and features.is_example:
            self._topic.learn_example(sample.vector)
            self._save_at = 0
        elif sample.vector:
            score = link_score(links.feature_scores(url, features), features)
            self._topic.learn(
                self._topic.extractor(sample.language),
                sample.vector,
                SEED_SCORE if sample.is_seed else score,
                is_new_folder=not sample.is_seed and links.is_first_of_folder(url),
            )
        links.learn(url, features, sample.relevance)
        self._is_saved = False

    def _rate_links(self, event: PageEvent, source: LinkFeatures) -> None:
        parsed, best_links = event.parsed, self._best_links
        links = [link for link in parsed.links if link.via not in WEAK] if parsed else []
        context = AnchorContext(parsed.document.whole_text if parsed else "", links)
        language = one_line(parsed.document.language, 10) if parsed else ""
        linked = {link.url for link in links}
        links += [Link(url, new.via) for url, new in event.candidates.items() if url not in linked]
        for url, _, anchor in links:
            near = context.near(anchor) if context.is_shared(anchor) else None
            anchor_hash, known = hash(anchor), best_links.get(url)
            if known is _FETCHED:
                continue
            if known and known[0] == anchor_hash and known[1] <= source.tunnel:
                if known[2] > source.relevance - 0.2:
                    continue
            best_links[url] = (anchor_hash, source.tunnel, source.relevance)
            near = near if context.is_shared(anchor) else context.near(anchor)
            text, is_in_text = one_line(anchor, ANCHOR_CHARACTERS), near is not None
            features = LinkFeatures(*source[:3], is_in_text, False, language, text, near or "")
            self._rate_link(event, url, features)

    def _rate_link(self, event: PageEvent, url: str, features: LinkFeatures) -> None:
        candidate = event.candidates.get(url)
        kind = candidate.kind if candidate else JobKind.PAGE
        if not (candidate and candidate.refusal):
            if rating := self._make_rating(url, kind, features):
                self._results.ratings.append(rating)

    def _features_of(self, url: str, via: Via, line: str) -> LinkFeatures:
        default = _UNLINKED if via is Via.SITEMAP else LinkFeatures()
        features = LinkFeatures.parse(line) if line else default
        return features._replace(is_example=True) if url in self._examples else features

    def rate(self, queued: QueuedUrl) -> Rating | None:
        url, kind, via, depth, unproductive, priority, line = queued
        features = self._features_of(url, via, line)
        if not features.is_example and kind is JobKind.PAGE and depth == 0:
            return None if priority else Rating(url, _priority(1), "", str(features))
        return self._make_rating(url, kind, features, unproductive > 1, priority)

    def _make_rating(
        self,
        url: str,
        kind: JobKind,
        features: LinkFeatures,
        is_unproductive: bool = False,
        priority: float = 0,
    ) -> Rating | None:
        """Rate a URL. Return None if the rating is close to the `priority` that it has."""
        if features.is_example:
            return None if priority == FIRST else Rating(url, FIRST, "", str(features))
        scores = self._link_scorer.feature_scores(url, features)
        minimum, reasons = _MIN_SCORES.get(kind, (0.0, ""))
        score = max(minimum, link_score(scores, features) / (1 + is_unproductive))
        limit = TUNNEL_PAGES + EXTRA_TUNNEL_PAGES * scores.is_on_topic
        stats = self._stats
        if features.tunnel > limit and (stats.is_searching or stats.is_unexplored(host_of(url))):
            limit = SEARCH_TUNNEL_PAGES
        refusal = ""
        if features.tunnel > limit and kind is JobKind.PAGE:
            refusal = f"the last {features.tunnel} pages on the way to it were off the topic"
        elif priority and abs(_priority(score) - priority) < MIN_CHANGE * min(score, 0.2):
            return None
        if score > minimum:
            reasons = self._link_scorer.explain(url, features, scores)
        note = f"priority {score:.2f} because {reasons}"
        return Rating(url, _priority(score) + bool(refusal), note, str(features), refusal)

    def hosts_to_explore(self, hosts: Iterable[str]) -> list[str]:
        return list(filter(self._stats.should_explore, hosts))

    def cutoff(self) -> tuple[float, str] | None:
        """Return the priority above which URLs are given up, and the reason, if there is one."""
        if not (minimum := self._stats.min_link_score):
            return None
        detail = f"relevant pages had become so rare that a link needed a priority of {minimum:.2f}"
        return 1 - minimum, detail


def _priority(score: float) -> float:
    return min(0.99999, max(0.00001, round(1 - score, 5)))
