"""Builds the query tree for the parsed clauses of a query, scored by BM25."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from spinrag.model.errors import UsageError
from spinrag.search.analysis.analyzers import words_of
from spinrag.search.analysis.stopwords import guess_language
from spinrag.search.index.facets import tag_for, tags_for
from spinrag.search.query import combinators, parser, term_queries
from spinrag.search.query.combinators import (
    MATCH_ALL,
    MATCH_NONE,
    NumberRange,
    Prefix,
    Query,
    all_of,
    any_of,
    boost,
    constant,
    term_set,
)
from spinrag.search.query.cost import within_plain_limit
from spinrag.search.query.exact_names import definition_boosts, is_defined, names_in
from spinrag.search.query.filename_queries import filename_query
from spinrag.search.query.list_queries import LISTING, unwanted_lists
from spinrag.search.query.parser import MAX_TERMS, Clause, Occur, QueryTerm
from spinrag.search.query.term_queries import FieldBoosts, TermQueryFactory, split_tokens
from spinrag.search.searcher import Searcher
from spinrag.store.db.database import Database
from spinrag.store.derived import link_graph
from spinrag.store.read import urls

PAIR_WEIGHT = 0.1  # this is added for two words of the query side by side
NEAR_WEIGHT = 0.05  # this is added for two words within NEAR_WORDS of each other
NEAR_WORDS = 10
MAX_PAIRS = 16
COMMON_PAGES = 2000  # pairs of words on more pages (and on a third of all) are slow and useless
FULL_PHRASE_WEIGHTS = {"title_words": (1.0, 2), "heading_words": (1.0, 2), "words": (0.8, 4)}
"""Each field has a weight for the whole query as a phrase, and the fewest words that earn it."""
HEADING_WEIGHT = 2.0  # this makes up for the title and the first sentences of other pages
MIN_HEADING_WORDS, MAX_HEADING_WORDS = 3, 12
ANCHOR_WEIGHT = 0.2
MAX_ANCHOR_HITS = 50  # so many of the best matches by anchor text get a score for it

_FIELDS = {"title": term_queries.TITLE, "inurl": term_queries.URL}


class QueryBuilder:
    """Builds the queries for one parsed query."""

    def __init__(self, db: Database, searcher: Searcher, clauses: list[Clause]) -> None:
        self._db = db
        self._searcher = searcher
        self.clauses = clauses
        optional = [term for clause in self._clauses_with(Occur.SHOULD) for term in clause.terms]
        self._prefixes = [term for term in optional if term.is_prefix]
        self.tokens = [t for term in optional if term.is_plain for t in split_tokens(term.text)]
        """The optional plain words of the query, as they were typed."""
        if len(self.tokens) > 1:  # in a sentence, hyphenated words count as separate words
            self.tokens = [part for token in self.tokens for part in _split_hyphens(token)]
        self.tokens = within_plain_limit(self.tokens)
        self.language, stops = guess_language(self.tokens, searcher.languages)
        content_words = [token for token in self.tokens if token not in stops]
        self._skips_stop_words = len(self.tokens) > 1 and bool(content_words)
        self._is_selective = bool(content_words or self._prefixes or self._clauses_with(Occur.MUST))
        self._repeats = Counter(content_words or self.tokens)
        self.content_words = list(self._repeats)
        """The distinct words that are not stop words, or all words if there are no others."""
        wanted = [t for c in clauses if c.occur is not Occur.MUST_NOT for t in c.terms]
        self._text = " ".join(term.text for term in wanted if not term.operator)
        words = " ".join(term.text for term in wanted if not (term.operator or term.is_prefix))
        self.names = [name for name in names_in(words) if is_defined(searcher, name)]
        versions = {term.text.lower() for term in wanted if term.operator == "version"}
        self.named_versions = versions or {token for token in self.tokens if not token.isalpha()}
        self.asks_for_lists = any(
            term.operator == "type" and tag_for("type", term.text) == LISTING for term in wanted
        )

    def query(self, fields: FieldBoosts = term_queries.PAGE) -> Query:
        """Return the query that decides which pages match. It scores only single words."""
        required = self._clauses_with(Occur.MUST)
        must, must_not = self._conditions(fields)
        should: list[Query] = []
        if alternatives := self._optional_queries(fields):
            optional = any_of([*alternatives, *self._anchor_queries()])
            # Beside +word or a phrase, other words only rank. Beside a filter, one must match.
            only_ranks = any(not term.operator for clause in required for term in clause.terms)
            (should if only_ranks else must).append(optional)
        return all_of(must, should, must_not) if must else MATCH_NONE

    def with_boosts(self, query: Query, fields: FieldBoosts) -> Query:
        """Add the scores for phrases, headings and definitions. Counting is quicker without."""
        phrases = [*self._proximity_boosts(fields), *self._full_phrase_boost()]
        definitions = definition_boosts(self._searcher, self.names)
        return all_of([query], [*phrases, *self._heading_boost(), *definitions])

    def without_filters(self) -> "QueryBuilder":
        """Return the builder for the same query without site:, lang: and the like."""
        rest = [one for one in self.clauses if one.terms[0].operator not in parser.FILTERS]
        return QueryBuilder(self._db, self._searcher, rest)

    def restrict(self, query: Query) -> Query:
        """Match the pages of `query` that pass the operators, the phrases and the filters."""
        must, must_not = self._conditions(term_queries.PAGE)
        return all_of([query, *must], must_not=must_not)

    def _conditions(self, fields: FieldBoosts) -> tuple[list[Query], list[Query]]:
        """Return the queries that a page must match, and those that it must not."""
        required = self._clauses_with(Occur.MUST)
        must = [any_of(self._term_query(t, fields) for t in clause.terms) for clause in required]
        excluded = [term for clause in self._clauses_with(Occur.MUST_NOT) for term in clause.terms]
        must_not = [self._term_query(term, fields) for term in excluded]
        if self._text and fields is term_queries.PAGE and not self.asks_for_lists:
            words = self.content_words or split_tokens(self._text)[:MAX_TERMS]
            must_not += unwanted_lists(self._searcher, self._text, words)
        return must, must_not

    def require_all(self) -> Query | None:
        """Match the pages that have all the words. Return None if all are stop words."""
        if not self._is_selective:
            return None
        factory = TermQueryFactory(self._searcher, term_queries.PAGE)
        return all_of([self.query(), *map(factory.token, self.content_words)])

    def _clauses_with(self, occur: Occur) -> list[Clause]:
        return [clause for clause in self.clauses if clause.occur is occur]

    def _optional_queries(self, fields: FieldBoosts) -> list[Query]:
        factory = TermQueryFactory(self._searcher, fields)
        queries = [
            boost(query, repeats)
            for token, repeats in self._repeats.items()
            for query in factory.alternatives(token, self._skips_stop_words) or [MATCH_NONE]
        ]
        return queries + [factory.prefix(words_of(term.text)) for term in self._prefixes]

    def _proximity_boosts(self, fields: FieldBoosts) -> Iterator[Query]:
        """Yield proximity boosts for each two content words, with the stop words between."""
        factory = TermQueryFactory(self._searcher, fields)
        positions = [n for n, token in enumerate(self.tokens) if token in self.content_words]
        common = max(COMMON_PAGES, self._searcher.num_docs / 3)
        for start, end in pairwise(positions[: MAX_PAIRS + 1]):
            first, *between, last = map(words_of, self.tokens[start : end + 1])
            words = [first[-1], *(word for stop in between for word in stop), last[0]]
            if min(self._searcher.doc_freq("words", word) for word in words) > common:
                continue
            yield boost(factory.phrase(words), PAIR_WEIGHT)
            yield boost(factory.phrase([first[-1], last[0]], NEAR_WORDS), NEAR_WEIGHT)

    def _full_phrase_boost(self) -> Iterator[Query]:
        """Yield a boost for the whole query as a phrase, such as a heading or a pasted error."""
        words = words_of(" ".join(self.tokens))[:MAX_TERMS]
        if len(words) > 1:
            idf = sum(self._searcher.idf(self._searcher.doc_freq("words", word)) for word in words)
            yield combinators.dis_max(
                constant(combinators.phrase(field, words), weight * idf)
                for field, (weight, min_words) in FULL_PHRASE_WEIGHTS.items()
                if len(words) >= min_words
            )

    def _heading_boost(self) -> Iterator[Query]:
        """Yield a boost for a title or a heading with all the words, such as one in a long FAQ."""
        words = words_of(" ".join(self.content_words))
        if MIN_HEADING_WORDS <= len(words) <= MAX_HEADING_WORDS:
            idf = sum(self._searcher.idf(self._searcher.doc_freq("words", word)) for word in words)
            fields, slop = ("title_words", "heading_words"), len(words) + 1  # for the stop words
            in_heading = any_of(combinators.phrase(field, words, slop) for field in fields)
            yield constant(in_heading, HEADING_WEIGHT * idf)

    def _anchor_queries(self) -> Iterator[Query]:
        """Search the anchor text, and yield each page's score there as a query."""
        if not self._searcher.uses_anchors:
            return
        if optional := self._optional_queries(term_queries.ANCHORS):
            query = all_of([any_of(optional)], self._proximity_boosts(term_queries.ANCHORS))
            for id, score in self._searcher.anchor_scores(query, MAX_ANCHOR_HITS).items():
                yield constant(combinators.term("id", id), ANCHOR_WEIGHT * score)

    def _term_query(self, term: QueryTerm, fields: FieldBoosts) -> Query:
        if term.operator in parser.TEXT_OPERATORS:
            return self._text_query(term, _FIELDS.get(term.operator, fields))
        if term.operator == "name":
            return filename_query(term.text, term.is_exact_name)
        if term.operator == "version" and term.text.lower() == parser.NO_VERSION:
            versioned = Prefix("tags", "version:")
            return constant(all_of([MATCH_ALL], must_not=[versioned]), 0)
        if term.operator in parser.FILTERS:
            return term_set("tags", tags_for(term.operator, term.text))
        if day := term.operator != "link" and parser.parse_day(term.text):
            ordinal = day.toordinal()
            bounds = (ordinal, None) if term.operator == "after" else (0, ordinal - 1)
            return constant(NumberRange("day", *bounds), 0)
        with suppress(UsageError):
            if record := urls.by_typed_url(self._db, term.text):
                ids, _ = link_graph.pages_linking_to(self._db, record, self._searcher.public)
                return term_set("id", ids)
        return MATCH_NONE

    def _text_query(self, term: QueryTerm, fields: FieldBoosts) -> Query:
        factory, words = TermQueryFactory(self._searcher, fields), words_of(term.text)
        if term.is_prefix:
            return factory.prefix(words)
        tokens = split_tokens(term.text)[:MAX_TERMS]
        if term.is_phrase or (term.operator == "inurl" and len(words) > 1):
            names = [factory.token(t) for t in tokens if t.endswith(term_queries.NAME_SUFFIXES)]
            return all_of([factory.phrase(words), *names], map(factory.token, tokens))
        return all_of(map(factory.exact_token, tokens))


def _split_hyphens(token: str) -> list[str]:
    parts = token.split("-")
    are_words = len(parts) > 1 and all(p.isalpha() and len(p) > 1 and words_of(p) for p in parts)
    return parts if are_words else [token]
