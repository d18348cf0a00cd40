"""Gives short names to the constructors of tantivy's queries."""

from collections.abc import Iterable

from tantivy import Occur, Query

from spinrag.search.index.schema import SCHEMA

MATCH_NONE = Query.empty_query()


def any_of(queries: Iterable[Query], minimum: int = 1) -> Query:
    """Match at least `minimum` of the queries. The score is the sum of those that match."""
    parts = [(Occur.Should, query) for query in queries]
    return parts[0][1] if len(parts) == 1 else Query.boolean_query(parts, minimum)


def dis_max(queries: Iterable[Query], tie_breaker: float = 0.0) -> Query:
    """Match any query. The score is the highest, plus the share `tie_breaker` of the rest."""
    return Query.disjunction_max_query([*queries], tie_breaker)


def all_of(
    must: Iterable[Query], should: Iterable[Query] = (), must_not: Iterable[Query] = ()
) -> Query:
    """Build a Boolean query, in which the `should` clauses only add to the score."""
    groups = ((Occur.Must, must), (Occur.Should, should), (Occur.MustNot, must_not))
    return Query.boolean_query([(occur, query) for occur, group in groups for query in group])


def boost(query: Query, weight: float) -> Query:
    return query if weight == 1 else Query.boost_query(query, weight)


def constant(query: Query, score: float) -> Query:
    """Give every match of the query the same score."""
    return Query.const_score_query(query, score)


def term(field: str, value: str | int) -> Query:
    return Query.term_query(SCHEMA, field, value, "freq")


def phrase(field: str, words: list[str], slop: int = 0) -> Query:
    if len(words) < 2:  # tantivy would panic
        return term(field, words[0]) if words else MATCH_NONE
    return Query.phrase_query(SCHEMA, field, [*words], slop)


def term_set(field: str, values: Iterable[str] | Iterable[int]) -> Query:
    """Match the pages that have any of these terms, with a score of 0."""
    return constant(Query.term_set_query(SCHEMA, field, [*values]), 0)
