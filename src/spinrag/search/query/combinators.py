"""Short names for putting tantivy's queries together."""

from collections.abc import Iterable

from tantivy import Occur, Query

from spinrag.search.index.schema import SCHEMA

NOTHING = Query.empty_query()


def any_of(queries: Iterable[Query], least: int = 1) -> Query:
    """The score is the sum of those that match."""
    parts = [(Occur.Should, query) for query in queries]
    return parts[0][1] if len(parts) == 1 else Query.boolean_query(parts, least)


def best_of(queries: Iterable[Query], others: float = 0.0) -> Query:
    """The score is the highest, and that share of the `others`."""
    return Query.disjunction_max_query([*queries], others)


def all_of(
    musts: Iterable[Query], bonuses: Iterable[Query] = (), barred: Iterable[Query] = ()
) -> Query:
    kinds = ((Occur.Must, musts), (Occur.Should, bonuses), (Occur.MustNot, barred))
    return Query.boolean_query([(occur, query) for occur, some in kinds for query in some])


def weighed(query: Query, weight: float) -> Query:
    return query if weight == 1 else Query.boost_query(query, weight)


def flat(query: Query, score: float) -> Query:
    return Query.const_score_query(query, score)


def term(field: str, value: str | int) -> Query:
    return Query.term_query(SCHEMA, field, value, "freq")


def phrase(field: str, words: list[str], slop: int = 0) -> Query:
    if len(words) < 2:  # tantivy would panic
        return term(field, words[0]) if words else NOTHING
    return Query.phrase_query(SCHEMA, field, [*words], slop)


def one_of(field: str, values: Iterable[str] | Iterable[int]) -> Query:
    return flat(Query.term_set_query(SCHEMA, field, [*values]), 0)
