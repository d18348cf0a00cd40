"""Limits what one query may cost.

tantivy cannot be interrupted, so the cost is estimated from the text of the query before any work
is done. A query therefore gets the same cost on every machine, and in every collection. The
weights were measured: a point is about a millisecond on a few thousand pages.
"""

from spinrag.model.errors import UsageError
from spinrag.search.analysis.analyzers import words_of
from spinrag.search.analysis.identifiers import split_camel_case
from spinrag.search.query import parser
from spinrag.search.query.filename_queries import patterns_in
from spinrag.search.query.parser import MAX_TERMS, Clause, Occur, QueryTerm
from spinrag.search.query.regex_size import regex_size
from spinrag.search.query.term_queries import MAX_PARTS, split_tokens

MAX_COST = 500
MAX_PLAIN_COST = 250  # plain words past this are ignored, so that no question is ever refused
MAX_OFFSET = 100_000  # all the hits that are skipped have to be ranked

DATE_COST = 10  # it reads the date of every page
LINK_COST = 20
NAME_COST = 20  # it reads every file name
PHRASE_COST = 3  # this is added to the cost of its words
PREFIX_COST = 20
PHRASE_PREFIX_COST = 150  # it reads the positions of every word with that prefix
LATE_WORDS_PER_POINT = 10  # the words of a phrase past the 64th must match, but do not rank


def parse_within_limit(query: str) -> list[Clause]:
    """Parse a query, and raise UsageError if it would cost too much."""
    clauses = parser.parse(query)
    if (cost := cost_of(clauses)) > MAX_COST:
        raise UsageError(
            f"this query is too expensive: it costs {cost:,} points, and the limit is {MAX_COST}."
            " Use fewer or simpler name: patterns, fewer words that end in *, or fewer operators"
        )
    return clauses


def cost_of(clauses: list[Clause]) -> int:
    plain: list[str] = []
    cost = 0
    for occur, terms in clauses:
        for term in terms:
            if occur is Occur.SHOULD and term.is_plain:
                plain += split_tokens(term.text)
            else:
                cost += _term_cost(term)
    return cost + sum(map(_word_cost, within_plain_limit(plain)))


def within_plain_limit(tokens: list[str]) -> list[str]:
    """Return those of the plain words of a query that are searched for."""
    cost = 0
    for number, token in enumerate(tokens[:MAX_TERMS]):
        cost += _word_cost(token)
        if cost > MAX_PLAIN_COST:
            return tokens[:number]
    return tokens[:MAX_TERMS]


def _word_cost(token: str) -> int:
    """Count each part of a compound or an identifier, and each character of an unspaced script."""
    parts = len(words_of(token))
    return min(parts, MAX_PARTS) if parts > 1 else max(1, len(split_camel_case(token)))


def _term_cost(term: QueryTerm) -> int:
    if term.operator in parser.TEXT_OPERATORS:
        return _text_cost(term)
    if term.operator in parser.FILTERS or term.is_exact_name:
        return 1
    if term.operator == "name":
        return NAME_COST + len(term.text) + sum(map(regex_size, patterns_in(term.text)))
    return LINK_COST if term.operator == "link" else DATE_COST


def _text_cost(term: QueryTerm) -> int:
    words = len(words_of(term.text))
    if term.is_prefix:
        return PREFIX_COST if words == 1 else PHRASE_PREFIX_COST + words
    ranking = sum(map(_word_cost, split_tokens(term.text)[:MAX_TERMS]))
    late_words = max(0, words - ranking)
    return PHRASE_COST * term.is_phrase + ranking + late_words // LATE_WORDS_PER_POINT
