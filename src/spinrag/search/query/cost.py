"""The limit on what one query may cost.

tantivy cannot be interrupted, so the cost is estimated from the text of the query before any work
is done. A query therefore gets the same verdict on every machine, and in every collection. The
weights were measured: a point is about a millisecond on a few thousand pages.
"""

from spinrag.model.errors import UsageError
from spinrag.search.analysis.analyzers import words_of
from spinrag.search.analysis.identifiers import humps_of
from spinrag.search.query.filename_queries import patterns_in
from spinrag.search.query.parser import (
    FILTERS,
    MAX_ITEMS,
    TEXT_OPERATORS,
    Clause,
    Occur,
    QueryTerm,
    parse,
)
from spinrag.search.query.regex_size import regex_size
from spinrag.search.query.term_queries import MAX_PARTS, pieces_of

MAX_COST = 500
MAX_PLAIN_COST = 250  # plain words past this are ignored, so that no question is ever refused
MAX_OFFSET = 100_000  # all the hits that are skipped have to be ranked

DATE_COST = 10  # it reads the date of every page
LINK_COST = 20
NAME_COST = 20  # it reads every file name
PHRASE_COST = 3  # beside its words
PREFIX_COST = 20
PHRASE_PREFIX_COST = 150  # it reads the positions of every word that starts so
LATE_WORDS_PER_POINT = 10  # the words of a phrase past the 64th must match, but do not rank


def parse_within_limit(query: str) -> list[Clause]:
    """Parse a query, and raise UsageError if it would cost too much."""
    clauses = parse(query)
    if (cost := cost_of(clauses)) > MAX_COST:
        raise UsageError(
            f"this query is too expensive: it costs {cost:,} points, and the limit is {MAX_COST}."
            " Use fewer or simpler name: patterns, fewer words that end in *, or fewer operators"
        )
    return clauses


def cost_of(clauses: list[Clause]) -> int:
    plain: list[str] = []
    cost = 0
    for need, items in clauses:
        for item in items:
            if need is Occur.WANTED and item.is_plain:
                plain += pieces_of(item.text)
            else:
                cost += _item_cost(item)
    return cost + sum(map(_word_cost, within_plain_limit(plain)))


def within_plain_limit(pieces: list[str]) -> list[str]:
    """Return those of the plain words of a query that are searched for."""
    cost = 0
    for number, piece in enumerate(pieces[:MAX_ITEMS]):
        cost += _word_cost(piece)
        if cost > MAX_PLAIN_COST:
            return pieces[:number]
    return pieces[:MAX_ITEMS]


def _word_cost(piece: str) -> int:
    """Count each part of a compound or an identifier, and each character of an unspaced script."""
    parts = len(words_of(piece))
    return min(parts, MAX_PARTS) if parts > 1 else max(1, len(humps_of(piece)))


def _item_cost(item: QueryTerm) -> int:
    if item.operator in TEXT_OPERATORS:
        return _text_cost(item)
    if item.operator in FILTERS or item.is_exact_name:
        return 1
    if item.operator == "name":
        return NAME_COST + len(item.text) + sum(map(regex_size, patterns_in(item.text)))
    return LINK_COST if item.operator == "link" else DATE_COST


def _text_cost(item: QueryTerm) -> int:
    words = len(words_of(item.text))
    if item.is_prefix:
        return PREFIX_COST if words == 1 else PHRASE_PREFIX_COST + words
    ranking = sum(map(_word_cost, pieces_of(item.text)[:MAX_ITEMS]))
    late_words = max(0, words - ranking)
    return PHRASE_COST * item.is_phrase + ranking + late_words // LATE_WORDS_PER_POINT
