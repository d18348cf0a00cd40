"""Compute word statistics. They count words as written, and leave out boilerplate."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import islice, pairwise

from spinrag.model.document import Document
from spinrag.model.errors import SpinragError
from spinrag.search.analysis.analyzers import UNFOLDED_WORDS, prepare_text, words_of
from spinrag.search.analysis.stopwords import is_stop_word
from spinrag.search.engines import with_searcher
from spinrag.search.index.facets import tag_for
from spinrag.search.query.combinators import MATCH_ALL, Query, all_of, phrase, term, term_set
from spinrag.search.query.parser import clean_query
from spinrag.search.searcher import Searcher
from spinrag.store.db.database import Database
from spinrag.store.derived import boilerplate
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls

MAX_VOCABULARY = 500_000  # past this, the rarer half is forgotten
CANDIDATES = 5000  # the most distinctive words are chosen from this many of the commonest

_HIRAGANA = re.compile("[\u3041-\u309f]")  # the endings and particles of Japanese
_NAME_SUFFIX = re.compile(r"(?<=[a-zA-Z])(\+\+(?![+a-zA-Z_])|#(?![#\w]))")  # as in C++20 and C#


@dataclass(frozen=True, slots=True)
class WordCount:
    """How often a word occurs, and on how many pages."""

    word: str
    count: int
    pages: int
    score: float
    """How distinctive the word is: its count, weighted by inverse document frequency."""


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """The commonest words of a site or collection, and the most distinctive ones (`telling`)."""

    pages: int
    words: int
    """The total number of words, including stop words."""
    commonest: tuple[WordCount, ...]
    telling: tuple[WordCount, ...]


@dataclass(frozen=True, slots=True)
class WordPlace:
    """A page that uses a word, and how often it does."""

    url: str
    title: str
    count: int


@dataclass(frozen=True, slots=True)
class WordUsage:
    """How often one word occurs. `where` lists the pages that use it most."""

    word: str
    count: int
    pages: int
    where: tuple[WordPlace, ...]


def words_on(db: Database, url: str, page: Document) -> list[str]:
    text = boilerplate.for_url(db, url).strip(page)
    return _split(text, lambda part: UNFOLDED_WORDS.analyze(prepare_text(part, _bigrams)))


def _split(text: str, analyze: Callable[[str], list[str]] = words_of) -> list[str]:
    """Split text into words. Unlike those in the index, C++ and C# keep their signs."""
    first, *rest = _NAME_SUFFIX.split(text)
    words = analyze(first)
    for suffix, part in zip(rest[::2], rest[1::2], strict=True):
        words[-1:] = [word + suffix for word in words[-1:]]
        words += analyze(part)
    return words


def pages_with_word(index: Searcher, word: str) -> int:
    """Count the pages that have one of the words that `words_on` gives."""
    if _NAME_SUFFIX.search(word):
        return index.count(term("names", word))
    return index.count_phrase(*words_of(word))


def _bigrams(run: str) -> str:
    """Split unspaced text into pairs of characters, which approximate its words."""
    return " ".join(map("".join, pairwise(run))) or run


def idf(pages: int, with_word: int) -> float:
    """Return the inverse document frequency, smoothed so that no word has zero weight."""
    return math.log((1 + max(pages, with_word)) / max(with_word, 1))


def word_statistics(
    location: CollectionLocation, db: Database, word: str | None, site: str | None, limit: int
) -> Vocabulary | WordUsage:
    def count(index: Searcher) -> Vocabulary | WordUsage:
        if site and not index.count(_site_query(site)):
            known = ", ".join(name for name, _ in index.count_tags("origin:")[:5])
            raise SpinragError(f"no page of {site} is indexed; the largest sites are {known}")
        if word is None:
            return _vocabulary(db, index, site, limit)
        return _usage(db, index, word, site, limit)

    empty = Vocabulary(0, 0, (), ()) if word is None else WordUsage(word, 0, 0, ())
    return with_searcher(location, db, count) or empty


def _vocabulary(db: Database, index: Searcher, site: str | None, limit: int) -> Vocabulary:
    counts: Counter[str] = Counter()
    pages_with: Counter[str] = Counter()
    languages: Counter[str] = Counter()
    total = 0
    for url, page in _matching_pages(db, index, _site_query(site)):
        words = words_on(db, url, page)
        total += len(words)
        languages[page.language] += 1
        counts.update(words)
        pages_with.update(set(words))
        if len(counts) > MAX_VOCABULARY:
            counts = Counter(dict(counts.most_common(MAX_VOCABULARY // 2)))
            pages_with = Counter({word: pages_with[word] for word in counts})
    pages = languages.total()
    elsewhere = index.num_docs - pages if site else 0
    main_languages = [language for language, n in languages.items() if n >= pages / 20]

    def score_word(word: str, count: int) -> WordCount:
        rarity = idf(pages, pages_with[word])
        if elsewhere:  # a site's distinctive words are those that the other sites lack
            others = pages_with_word(index, word) - pages_with[word]
            rarity = idf(elsewhere, max(0, others) + 1) ** 2
        return WordCount(word, count, pages_with[word], round(count * rarity, 2))

    if elsewhere:
        index.prefetch_words(
            w for word, _ in counts.most_common(CANDIDATES) for w in words_of(word)
        )
    found = (
        score_word(*item)
        for item in counts.most_common()
        if _is_content_word(item[0], main_languages)
    )
    commonest = list(islice(found, max(limit, CANDIDATES)))
    telling = nlargest(limit, commonest, key=lambda word: word.score)
    return Vocabulary(pages, total, tuple(commonest[:limit]), tuple(telling))


def _usage(db: Database, index: Searcher, word: str, site: str | None, limit: int) -> WordUsage:
    """Count a word or a phrase, ignoring case and accents."""
    text = clean_query(word)
    wanted, places = _split(text), []
    candidates = all_of([_site_query(site), phrase("words", words_of(text))])
    for url, page in _matching_pages(db, index, candidates):
        words = _split(boilerplate.for_url(db, url).strip(page))
        runs = zip(*(words[start:] for start in range(len(wanted))), strict=False)
        if count := sum(map(tuple(wanted).__eq__, runs)):
            places.append(WordPlace(url, page.title, count))
    most = nlargest(limit, places, key=lambda place: place.count)
    return WordUsage(word, sum(place.count for place in places), len(places), tuple(most))


def _site_query(site: str | None) -> Query:
    return term_set("tags", [tag_for("site", clean_query(site))]) if site else MATCH_ALL


def _matching_pages(db: Database, index: Searcher, query: Query) -> Iterator[tuple[str, Document]]:
    ids = sorted(index.top_pages(query, index.num_docs).scores)
    for start in range(0, len(ids), urls.PAGE_ROWS):
        for entry, page in urls.searchable(db, ids[start : start + urls.PAGE_ROWS]):
            yield entry.url, page


def _is_content_word(word: str, languages: list[str]) -> bool:
    is_word = len(word) > 1 and any(map(str.isalpha, word)) and not _HIRAGANA.search(word)
    return is_word and not any(is_stop_word(word, language) for language in languages)
