"""From the clauses of a query to the pages that match them, scored by BM25."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from tantivy import FieldType, Query

from spinrag.model.errors import UsageError
from spinrag.search.analysis.analyzers import words_of
from spinrag.search.analysis.stopwords import language_of
from spinrag.search.index.facets import tag_for
from spinrag.search.index.schema import SCHEMA, ids_of
from spinrag.search.index.searcher import IndexSearcher
from spinrag.search.query import term_queries
from spinrag.search.query.combinators import (
    NOTHING,
    all_of,
    any_of,
    best_of,
    flat,
    one_of,
    phrase,
    term,
    weighed,
)
from spinrag.search.query.cost import within_plain_limit
from spinrag.search.query.filename_queries import by_name
from spinrag.search.query.parser import (
    FILTERS,
    MAX_ITEMS,
    TEXT_OPERATORS,
    Clause,
    Occur,
    QueryTerm,
    day_in,
)
from spinrag.search.query.term_queries import SIGNS, Fields, Terms, pieces_of
from spinrag.store.db.database import Database
from spinrag.store.derived import link_graph
from spinrag.store.read import urls

PAIR_WEIGHT = 0.1  # on top, for two words of the query side by side
NEAR_WEIGHT = 0.05  # and for two that are near each other
NEAR_WORDS = 10
MAX_PAIRS = 16
COMMON_PAGES = 2000  # or a third of all, if more: a pair of such words is slow, and says little
WHOLE_WEIGHTS = {"title_words": (1.0, 2), "heading_words": (1.0, 2), "words": (0.8, 4)}
"""For the whole query as a phrase, if it has so many words."""
ANCHOR_WEIGHT = 0.2
ANCHORED_PAGES = 50  # the best by their anchor text get its score

_FIELDS = {"title": term_queries.TITLE, "inurl": term_queries.URL}


class QueryBuilder:
    def __init__(self, db: Database, reader: IndexSearcher, clauses: list[Clause]) -> None:
        self._db = db
        self._reader = reader
        self._clauses = clauses
        wanted = [item for clause in self._with(Occur.WANTED) for item in clause.items]
        self._prefixes = [item for item in wanted if item.is_prefix]
        self.pieces = [p for item in wanted if item.is_plain for p in pieces_of(item.text)]
        """The words that are wanted, as they were typed."""
        if len(self.pieces) > 1:  # in a sentence, a hyphen hardly binds
            self.pieces = [part for piece in self.pieces for part in _unhyphenated(piece)]
        self.pieces = within_plain_limit(self.pieces)
        self.language, stops = language_of(self.pieces, reader.languages)
        telling = [piece for piece in self.pieces if piece not in stops]
        self._may_stop = len(self.pieces) > 1 and bool(telling)
        self._narrows = bool(telling or self._prefixes or self._with(Occur.REQUIRED))
        self.telling = list(dict.fromkeys(telling or self.pieces))
        """Those that say something, each once."""

    def query(self, fields: Fields = term_queries.PAGE) -> Query:
        required = self._with(Occur.REQUIRED)
        musts = [any_of(self._item(item, fields) for item in clause.items) for clause in required]
        unwanted = [item for clause in self._with(Occur.BARRED) for item in clause.items]
        barred = [self._item(item, term_queries.PAGE) for item in unwanted]
        if fields is not term_queries.PAGE:
            barred += [self._item(item, fields) for item in unwanted]
        bonuses = [*self._pairs(Terms(self._reader, fields)), *self._whole(fields)]
        if wanted := self._wanted(fields):
            wanted = any_of([wanted, *self._anchored()])
            # Beside +word or a phrase, other words only rank. Beside a filter, one must match.
            only_ranks = any(not item.operator for clause in required for item in clause.items)
            (bonuses if only_ranks else musts).append(wanted)
        return all_of(musts, bonuses, barred) if musts else NOTHING

    def narrowest(self) -> Query | None:
        """The pages that have all the words. None if those are only stop words."""
        if not self._narrows:
            return None
        where = Terms(self._reader, term_queries.PAGE)
        return all_of([self.query(), *map(where.piece, self.telling)])

    def _with(self, need: Occur) -> list[Clause]:
        return [clause for clause in self._clauses if clause.need is need]

    def _wanted(self, fields: Fields) -> Query | None:
        where = Terms(self._reader, fields)
        queries = [where.piece(piece, self._may_stop) for piece in self.telling]
        queries += [where.prefix(words_of(item.text)) for item in self._prefixes]
        return any_of(queries) if queries else None

    def _pairs(self, where: Terms) -> Iterator[Query]:
        """Each two telling words, with what was typed between them."""
        places = [place for place, piece in enumerate(self.pieces) if piece in self.telling]
        common = max(COMMON_PAGES, self._reader.searcher.num_docs / 3)
        for start, end in pairwise(places[: MAX_PAIRS + 1]):
            first, *between, last = map(words_of, self.pieces[start : end + 1])
            words = [first[-1], *(word for some in between for word in some), last[0]]
            if min(self._reader.pages("words", word) for word in words) > common:
                continue
            yield weighed(where.phrase(words), PAIR_WEIGHT)
            yield weighed(where.phrase([first[-1], last[0]], NEAR_WORDS), NEAR_WEIGHT)

    def _whole(self, fields: Fields) -> Iterator[Query]:
        """For a question that is a heading, or a message that was pasted: stop words and all."""
        words = words_of(" ".join(self.pieces))[:MAX_ITEMS]
        if len(words) > 1 and fields is term_queries.PAGE:
            idf = sum(self._reader.idf(self._reader.pages("words", word)) for word in words)
            yield best_of(
                flat(phrase(field, words), weight * idf)
                for field, (weight, least) in WHOLE_WEIGHTS.items()
                if len(words) >= least
            )

    def _anchored(self) -> Iterator[Query]:
        """Anchor text has an index of its own, whose scores are carried over page by page."""
        anchors, wanted = self._reader.anchors, self._wanted(term_queries.ANCHORS)
        if anchors and wanted:
            query = all_of([wanted], self._pairs(Terms(self._reader, term_queries.ANCHORS)))
            hits = anchors.search(query, ANCHORED_PAGES, count=False).hits
            for (score, _), id in zip(hits, ids_of(anchors, hits), strict=True):
                yield flat(term("id", id), ANCHOR_WEIGHT * score)

    def _item(self, item: QueryTerm, fields: Fields) -> Query:
        if item.operator in TEXT_OPERATORS:
            return self._text(item, _FIELDS.get(item.operator, fields))
        if item.operator == "name":
            return by_name(item.text, item.is_exact_name)
        if item.operator in FILTERS:
            return one_of("tags", [tag_for(item.operator, item.text)])
        if day := item.operator != "link" and day_in(item.text):
            bounds = (
                (day.toordinal(), None) if item.operator == "after" else (0, day.toordinal() - 1)
            )
            return flat(Query.range_query(SCHEMA, "day", FieldType.Integer, *bounds), 0)
        with suppress(UsageError):
            if entry := urls.by_typed_url(self._db, item.text):
                ids, _ = link_graph.pages_linking_to(self._db, entry, self._reader.public)
                return one_of("id", ids)
        return NOTHING

    def _text(self, item: QueryTerm, fields: Fields) -> Query:
        where, words = Terms(self._reader, fields), words_of(item.text)
        if item.is_prefix:
            return where.prefix(words)
        pieces = pieces_of(item.text)[:MAX_ITEMS]
        if item.is_phrase or (item.operator == "inurl" and len(words) > 1):
            signed = [where.piece(piece) for piece in pieces if piece.endswith(SIGNS)]
            return all_of([where.phrase(words), *signed], map(where.piece, pieces))
        return all_of(map(where.demand, pieces))


def _unhyphenated(piece: str) -> list[str]:
    parts = piece.split("-")
    are_words = len(parts) > 1 and all(p.isalpha() and len(p) > 1 and words_of(p) for p in parts)
    return parts if are_words else [piece]
