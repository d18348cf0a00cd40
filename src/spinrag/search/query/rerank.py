"""From BM25's order to the order of the hits.

Every factor here is 1 or more, and applies to a fixed number of the best matches. So a longer list
starts as a shorter one does, and paging shows each hit once.
"""

from dataclasses import dataclass
from functools import cache, partial

from tantivy import Query

from spinrag.model.language import is_misfiled
from spinrag.search.analysis.analyzers import prepared, stemmer
from spinrag.search.analysis.identifiers import humps_of
from spinrag.search.index.schema import ids_of
from spinrag.search.index.searcher import IndexSearcher
from spinrag.search.signals.static_scores import StaticScores, standings
from spinrag.store.db.database import Database
from spinrag.store.read import urls

WINDOW = 200  # matches that get their PageRank
COUNTED_MATCHES = 1000  # up to so many, the total leaves out every near-copy
PAGERANK_POWER = 0.03  # more lets tables of contents outrank what they list

TITLES = 30  # of the best matches, that are held against the query
LANGUAGES = 100  # of the best matches, that count; a manual may come in dozens
TITLE_FACTOR = 1.3  # for a title that is the query, and no more
LANGUAGE_FACTOR = 1.1  # for a page in the language of the query
WELL_FILED_FACTOR = 1.3  # for all but untranslated pages in the folder of another language


@dataclass(slots=True)
class Ranked:
    id: int
    score: float
    copies: int = 0


class Reranker:
    def __init__(
        self, db: Database, reader: IndexSearcher, words: list[str], language: str
    ) -> None:
        self._db = db
        self._reader = reader
        self._language = language
        self._asked = cache(partial(_stems, " ".join(words)))
        self._rarity = cache(lambda stem: reader.idf(reader.pages("title", stem)))

    def best(self, query: Query, wanted: int) -> tuple[int, list[Ranked]]:
        """How many hits there are, and the best of them: `wanted` or more, if there are so many."""
        room = WINDOW
        with standings(self._reader.path) as table:
            while True:
                matches, hits = self._reader.best(query, room)
                if room < matches <= COUNTED_MATCHES:
                    matches, hits = self._reader.best(query, room := matches)
                scores = (score or 1 for score, _ in hits)  # a bare filter scores 0
                scored = dict(zip(ids_of(self._reader.searcher, hits), scores, strict=True))
                pages = collapsed(self._in_order(scored, table), table)
                if room >= matches or len(pages) >= wanted:
                    return matches - len(hits) + len(pages), pages
                room = max(2 * room, 2 * wanted, COUNTED_MATCHES)

    def _in_order(self, scored: dict[int, float], table: StaticScores) -> list[Ranked]:
        ids = list(scored)
        best = set(ids[:TITLES])
        looks = LANGUAGES if self._reader.is_multilingual else TITLES
        for id, (url, title, language) in urls.titles(self._db, ids[:looks]).items():
            scored[id] *= LANGUAGE_FACTOR if language in (self._language, "") else 1
            scored[id] *= 1 if is_misfiled(url, language) else WELL_FILED_FACTOR
            scored[id] *= 1 + (TITLE_FACTOR - 1) * self._fit(title, language) if id in best else 1
        for id in ids[:WINDOW]:
            scored[id] *= table[id].pagerank ** PAGERANK_POWER
        ids[:WINDOW] = sorted(ids[:WINDOW], key=lambda id: (-scored[id], id))
        return [Ranked(id, scored[id]) for id in ids]

    def _fit(self, title: str, language: str) -> float:
        """From 0 to 1. What all titles share, such as the name of the site, hardly counts."""
        asked, best = self._asked(language), 0.0
        for spelling in {title, " ".join(humps_of(title))}:
            said = {stem for stem in _stems(spelling, language) if stem in asked or stem.isalpha()}
            if both := self._worth(asked & said):
                best = max(best, both / self._worth(asked) * (both / self._worth(said)) ** 2)
        return best

    def _worth(self, stems: set[str]) -> float:
        return sum(map(self._rarity, sorted(stems)))


def _stems(text: str, language: str) -> set[str]:
    return set(stemmer(language).analyze(prepared(text)))


def collapsed(pages: list[Ranked], table: StaticScores) -> list[Ranked]:
    """Of each group of near-copies, the best."""
    groups: dict[int, Ranked] = {}
    for page in pages:
        first = groups.setdefault(table[page.id].original or page.id, page)
        first.copies += first is not page
    return list(groups.values())
