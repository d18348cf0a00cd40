"""How likely a link is to lead to a relevant page, and why."""

import math
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import unquote

from spinrag.extensions.focus.feature_stats import UNKNOWN, FeatureStats
from spinrag.extensions.focus.link_features import LinkFeatures
from spinrag.extensions.focus.topic_model import TopicModel
from spinrag.model.text import one_line
from spinrag.model.url import split

URL_CHARACTERS = 300
FOLDER_LEVELS = 6
REMEMBERED_LINKS = 5_000
TOLD = 0.3  # the least that a sign must add to be given as a reason


class FeatureScores(NamedTuple):
    """What each adds to the log-odds. The weights were settled on `bench focus`."""

    anchor: float
    near: float
    url: float
    parent: float
    folder: float
    siblings: float
    wording: float

    @property
    def speak(self) -> bool:
        """Whether the link's own words are about the topic."""
        return self.anchor + self.near + self.url >= 1


class _Traits(NamedTuple):
    anchor: frozenset[str]
    near: frozenset[str]
    url: frozenset[str]
    folders: tuple[str, ...]
    """From the root down."""
    words: frozenset[str]
    """Of the anchor and of the last part of the URL."""


class LinkScorer:
    def __init__(self, topic: TopicModel, yields: FeatureStats) -> None:
        self._topic = topic
        self._yields = yields
        self._traits = lru_cache(REMEMBERED_LINKS)(self._traits_of)

    def learn(self, url: str, clues: LinkFeatures, relevance: float) -> None:
        traits = self._traits(url, clues.language, clues.anchor, clues.near)
        self._yields.add(
            (*traits.folders, f"#{clues.page}", *traits.words, *traits.near), relevance
        )

    def is_first_of_folder(self, url: str) -> bool:
        """The front page of a folder belongs to the one above, or each might have its own."""
        folders = _folders(url.removesuffix("/"))
        return len(folders) > 1 and folders[-1] not in self._yields.traits

    def signs(self, url: str, clues: LinkFeatures) -> FeatureScores:
        traits = self._traits(url, clues.language, clues.anchor, clues.near)
        lexicon, match = self._topic.lexicon(clues.language), self._topic.match
        yield_of, folder = self._yields.of, UNKNOWN
        for name in traits.folders:
            folder = yield_of(name, (folder + UNKNOWN) / 2)
        words = [yield_of(word, doubt=3) for word in traits.words | traits.near] or [UNKNOWN]
        # A word that one place repeats from another says little more.
        anchor, url_too = match(lexicon, traits.anchor), match(lexicon, traits.anchor | traits.url)
        near = match(lexicon, traits.near)
        near_too = match(lexicon, traits.anchor | traits.url | traits.near)
        return FeatureScores(
            anchor=3.5 * anchor,
            near=2.0 * (near_too - url_too) + 0.7 * near,
            url=2.0 * (url_too - anchor) + 0.7 * match(lexicon, traits.url),
            parent=(1.5 if clues.is_in_text else 0.8) * clues.relevance,
            folder=8.0 * (folder - UNKNOWN),
            siblings=1.5 * (yield_of(f"#{clues.page}") - UNKNOWN),
            wording=1.0 * (max(words) + min(words) - 2 * UNKNOWN),
        )

    def reasons(self, url: str, clues: LinkFeatures, signs: FeatureScores) -> str:
        def says(place: str, text: str) -> str:
            words = self._topic.telling(self._topic.lexicon(clues.language), text)
            return f'{place} says "{one_line(" ".join(words[:3]), 80)}"'

        reasons = [
            signs.anchor >= TOLD and says("its link", clues.anchor),
            signs.near >= TOLD and says("the text around its link", clues.near),
            signs.url >= TOLD and says("its URL", readable(url)),
            signs.parent >= TOLD and f"a page of relevance {clues.relevance:.1f} links to it",
            signs.folder >= TOLD and "its folder has relevant pages",
            signs.siblings >= TOLD and "the links beside it led to relevant pages",
            signs.wording >= TOLD and "links with the same words led to relevant pages",
        ]
        return "; ".join(reason for reason in reasons if reason) or "nothing ties it to the topic"

    def _traits_of(self, url: str, language: str, anchor: str, near: str) -> _Traits:
        terms = self._topic.lexicon(language).terms
        path = readable(url)
        words = terms(anchor) | terms(path.rstrip("/").rpartition("/")[2])
        return _Traits(terms(anchor), terms(near), terms(path), _folders(url), words)


def _folders(url: str) -> tuple[str, ...]:
    origin, path = split(url[:URL_CHARACTERS])
    names = path.partition("?")[0].split("/")[1:-1][:FOLDER_LEVELS]
    return tuple(accumulate((f"{name}/" for name in names), initial=f"{origin}/"))


def promise_of(signs: FeatureScores, clues: LinkFeatures) -> float:
    """A URL that no page is known to link to, such as one from a sitemap, starts lower."""
    doubt = 2.8 + 0.15 * clues.tunnel + 1.0 * (not clues.page)
    return 1 / (1 + math.exp(doubt - sum(signs)))


def readable(url: str) -> str:
    return unquote(split(url[:URL_CHARACTERS])[1])
