"""Word statistics. They count a page's own text, as it is written, without its boilerplate."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from itertools import islice, pairwise

from tantivy import Query

from spinrag.model.document import Document
from spinrag.model.errors import SpinragError
from spinrag.search.analysis.analyzers import AS_WRITTEN, prepared, words_of
from spinrag.search.analysis.stopwords import is_stop_word
from spinrag.search.index.facets import tag_for
from spinrag.search.index.indexer import with_index
from spinrag.search.index.schema import ids_of
from spinrag.search.index.searcher import IndexSearcher
from spinrag.search.query.combinators import all_of, one_of, phrase
from spinrag.search.query.parser import cleaned
from spinrag.store.db.database import Database
from spinrag.store.derived import boilerplate
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls

MAX_VOCABULARY = 500_000  # past this, the rarer half is forgotten
CANDIDATES = 5000  # of the commonest words, among which the most telling are sought

_HIRAGANA = re.compile("[\u3041-\u309f]")  # the endings and particles of Japanese


@dataclass(frozen=True, slots=True)
class WordCount:
    word: str
    count: int
    pages: int
    score: float
    """How telling it is: its count, weighed down by the pages that it does not set apart."""


@dataclass(frozen=True, slots=True)
class Vocabulary:
    pages: int
    words: int
    """In all, stop words included."""
    commonest: tuple[WordCount, ...]
    telling: tuple[WordCount, ...]


@dataclass(frozen=True, slots=True)
class WordPlace:
    url: str
    title: str
    count: int


@dataclass(frozen=True, slots=True)
class Usage:
    word: str
    count: int
    pages: int
    where: tuple[WordPlace, ...]
    """The pages that use it most."""


def words_on(db: Database, url: str, page: Document) -> list[str]:
    text = boilerplate.own_text(page, boilerplate.lines_for(db, url))
    return AS_WRITTEN.analyze(prepared(text, _in_pairs))


def _in_pairs(run: str) -> str:
    """Without a dictionary, two characters are the nearest thing to a word."""
    return " ".join(map("".join, pairwise(run))) or run


def idf(pages: int, having: int) -> float:
    """The inverse document frequency, smoothed so that a word on every page keeps some weight."""
    return math.log((1 + max(pages, having)) / max(having, 1))


def statistics(
    folder: CollectionLocation, db: Database, word: str | None, site: str | None, limit: int
) -> Vocabulary | Usage:
    def count(reader: IndexSearcher) -> Vocabulary | Usage:
        if site and not reader.count(_within(site)):
            known = ", ".join(name for name, _ in reader.tally("origin:")[:5])
            raise SpinragError(f"no page of {site} is indexed; the largest sites are {known}")
        if word is None:
            return _vocabulary(db, reader, site, limit)
        return _usage(db, reader, word, site, limit)

    empty = Vocabulary(0, 0, (), ()) if word is None else Usage(word, 0, 0, ())
    return with_index(folder, db, count) or empty


def _vocabulary(db: Database, reader: IndexSearcher, site: str | None, limit: int) -> Vocabulary:
    counts: Counter[str] = Counter()
    pages_with: Counter[str] = Counter()
    languages: Counter[str] = Counter()
    total = 0
    for url, page in _pages(db, reader, _within(site)):
        words = words_on(db, url, page)
        total += len(words)
        languages[page.language] += 1
        counts.update(words)
        pages_with.update(set(words))
        if len(counts) > MAX_VOCABULARY:
            counts = Counter(dict(counts.most_common(MAX_VOCABULARY // 2)))
            pages_with = Counter({word: pages_with[word] for word in counts})
    pages = languages.total()
    elsewhere = reader.searcher.num_docs - pages if site else 0
    spoken = [language for language, n in languages.items() if n >= pages / 20]

    def counted(word: str, count: int) -> WordCount:
        rarity = idf(pages, pages_with[word])
        if elsewhere:  # a site's telling words are those that the other sites lack
            others = reader.pages_with(*words_of(word)) - pages_with[word]
            rarity = idf(elsewhere, max(0, others) + 1) ** 2
        return WordCount(word, count, pages_with[word], round(count * rarity, 2))

    found = (counted(*item) for item in counts.most_common() if _says_something(item[0], spoken))
    commonest = list(islice(found, max(limit, CANDIDATES)))
    telling = nlargest(limit, commonest, key=lambda word: word.score)
    return Vocabulary(pages, total, tuple(commonest[:limit]), tuple(telling))


def _usage(db: Database, reader: IndexSearcher, word: str, site: str | None, limit: int) -> Usage:
    """Of a word, or of several side by side, whatever their case and accents."""
    wanted = words_of(cleaned(word))
    places = []
    for url, page in _pages(db, reader, all_of([_within(site), phrase("words", wanted)])):
        words = words_of(boilerplate.own_text(page, boilerplate.lines_for(db, url)))
        runs = zip(*(words[start:] for start in range(len(wanted))), strict=False)
        if count := sum(map(tuple(wanted).__eq__, runs)):
            places.append(WordPlace(url, page.title, count))
    most = nlargest(limit, places, key=lambda place: place.count)
    return Usage(word, sum(place.count for place in places), len(places), tuple(most))


def _within(site: str | None) -> Query:
    return one_of("tags", [tag_for("site", cleaned(site))]) if site else Query.all_query()


def _pages(db: Database, reader: IndexSearcher, query: Query) -> Iterator[tuple[str, Document]]:
    ids = sorted(ids_of(reader.searcher, reader.best(query, reader.searcher.num_docs)[1]))
    for start in range(0, len(ids), urls.PAGE_ROWS):
        for entry, page in urls.searchable(db, ids[start : start + urls.PAGE_ROWS]):
            yield entry.url, page


def _says_something(word: str, languages: list[str]) -> bool:
    is_word = len(word) > 1 and any(map(str.isalpha, word)) and not _HIRAGANA.search(word)
    return is_word and not any(is_stop_word(word, language) for language in languages)
