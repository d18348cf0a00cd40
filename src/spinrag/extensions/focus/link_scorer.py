"""Scoring how likely a link is to lead to a relevant page, and explaining the score."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

from spinrag.extensions.focus.link_features import LinkFeatures
from spinrag.extensions.focus.topic_model import TopicModel
from spinrag.model.text import one_line
from spinrag.model.url import split
from spinrag.system.bounded import BoundedCache

URL_CHARACTERS = 300
FOLDER_LEVELS = 6
REMEMBERED_LINKS = 5_000
MIN_REASON = 0.3  # A feature must add this much to be given as a reason.
MAX_FEATURES = 20_000
RECENT_PAGES = 20  # Older pages fade from a mean, since the best of a folder is fetched first.
UNKNOWN = 0.25  # This mean relevance says nothing for a link, and nothing against it.


class FeatureStats(BoundedCache[str, Sequence[float]]):
    """For each folder, linking page and word: how many pages it led to, and their relevance."""

    def __init__(self, saved: Mapping[str, Sequence[float]]) -> None:
        super().__init__(MAX_FEATURES)
        self.update(saved)

    def add(self, features: Iterable[str], relevance: float) -> None:
        for feature in features:
            pages, mean = self.get(feature, (0, 0.0))
            pages = min(pages + 1, RECENT_PAGES)
            self[feature] = (pages, round(mean + (relevance - mean) / pages, 3))

    def mean(self, feature: str, prior: float = UNKNOWN, prior_pages: float = 2) -> float:
        pages, mean = self.get(feature, (0, 0.0))
        return (pages * mean + prior_pages * prior) / (pages + prior_pages)


class FeatureScores(NamedTuple):
    """What each feature adds to a link's log-odds. The weights were tuned on `bench focus`."""

    anchor: float
    near: float
    url: float
    parent: float
    folder: float
    siblings: float
    wording: float

    @property
    def is_on_topic(self) -> bool:
        """Return whether the link's own words are clearly about the topic."""
        return self.anchor + self.near + self.url >= 1

    @property
    def has_topic_words(self) -> bool:
        return max(self.anchor, self.near, self.url) >= MIN_REASON


class _LinkTerms(NamedTuple):
    anchor: frozenset[str]
    near: frozenset[str]
    url: frozenset[str]
    folders: tuple[str, ...]
    """These go from the root down."""
    words: frozenset[str]
    """These are the terms of the anchor text and of the last part of the URL."""


class LinkScorer:
    def __init__(self, topic: TopicModel, feature_stats: FeatureStats) -> None:
        self._topic = topic
        self._feature_stats = feature_stats
        self._link_terms = lru_cache(REMEMBERED_LINKS)(self._extract_terms)

    def learn(self, url: str, features: LinkFeatures, relevance: float) -> None:
        link = self._link_terms(url, features.language, features.anchor, features.near)
        keys = (*link.folders, f"#{features.page}", *link.words, *link.near)
        self._feature_stats.add(keys, relevance)

    def is_first_of_folder(self, url: str) -> bool:
        """Return whether a URL's folder is new. An index page belongs to the parent folder."""
        folders = _folders(url.removesuffix("/"))
        return len(folders) > 1 and folders[-1] not in self._feature_stats

    def feature_scores(self, url: str, features: LinkFeatures) -> FeatureScores:
        link = self._link_terms(url, features.language, features.anchor, features.near)
        extractor, match = self._topic.extractor(features.language), self._topic.match
        mean_of, folder = self._feature_stats.mean, UNKNOWN
        for name in link.folders:
            folder = mean_of(name, (folder + UNKNOWN) / 2)
        words = [mean_of(word, prior_pages=3) for word in link.words | link.near] or [UNKNOWN]
        # A word that one place repeats from another says little more.
        anchor, url_too = match(extractor, link.anchor), match(extractor, link.anchor | link.url)
        near = match(extractor, link.near)
        near_too = match(extractor, link.anchor | link.url | link.near)
        return FeatureScores(
            anchor=3.5 * anchor,
            near=2.0 * (near_too - url_too) + 0.7 * near,
            url=2.0 * (url_too - anchor) + 0.7 * match(extractor, link.url),
            parent=(1.5 if features.is_in_text else 0.8) * features.relevance,
            folder=8.0 * (folder - UNKNOWN),
            siblings=1.5 * (mean_of(f"#{features.page}") - UNKNOWN),
            wording=1.0 * (max(words) + min(words) - 2 * UNKNOWN),
        )

    def explain(self, url: str, features: LinkFeatures, scores: FeatureScores) -> str:
        def says(place: str, text: str) -> str:
            words = self._topic.matching_words(self._topic.extractor(features.language), text)
            return f'{place} says "{one_line(" ".join(words[:3]), 80)}"'

        reasons = [
            scores.anchor >= MIN_REASON and says("its link", features.anchor),
            scores.near >= MIN_REASON and says("the text around its link", features.near),
            scores.url >= MIN_REASON and says("its URL", decoded_path(url)),
            scores.parent >= MIN_REASON
            and f"a page of relevance {features.relevance:.1f} links to it",
            scores.folder >= MIN_REASON and "its folder has relevant pages",
            scores.siblings >= MIN_REASON and "the links beside it led to relevant pages",
            scores.wording >= MIN_REASON and "links with the same words led to relevant pages",
        ]
        return (
            "; ".join(reason for reason in reasons if reason) or "nothing relates it to the topic"
        )

    def _extract_terms(self, url: str, language: str, anchor: str, near: str) -> _LinkTerms:
        terms = self._topic.extractor(language).terms
        path = decoded_path(url)
        words = terms(anchor) | terms(path.rstrip("/").rpartition("/")[2])
        return _LinkTerms(terms(anchor), terms(near), terms(path), _folders(url), words)


def _folders(url: str) -> tuple[str, ...]:
    origin, path = split(url[:URL_CHARACTERS])
    names = path.partition("?")[0].split("/")[1:-1][:FOLDER_LEVELS]
    return tuple(accumulate((f"{name}/" for name in names), initial=f"{origin}/"))


def link_score(scores: FeatureScores, features: LinkFeatures) -> float:
    """Return a score from 0 to 1. A URL without a linking page, as in a sitemap, starts lower."""
    bias = 2.8 + 0.15 * features.tunnel + 1.0 * (not features.page)
    return 1 / (1 + math.exp(bias - sum(scores)))


def decoded_path(url: str) -> str:
    return unquote(split(url[:URL_CHARACTERS])[1])
