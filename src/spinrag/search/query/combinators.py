"""The tree of a query, which each search engine translates into its own form."""

from collections.abc import Iterable
from typing import TypeAlias

from spinrag.model.records import record


@record
class Term:
    """Matches one term, and scores it by BM25."""

    field: str
    value: str | int


@record
class TermSet:
    """Matches any of the terms, with a score of 0."""

    field: str
    values: tuple[str | int, ...]


@record
class Phrase:
    """Matches two or more words in this order, or at most `slop` moves away from that."""

    field: str
    words: tuple[str, ...]
    slop: int


@record
class PhrasePrefix:
    """Matches a phrase whose last word is a prefix."""

    field: str
    words: tuple[str, ...]


@record
class Prefix:
    """Matches the terms that start so."""

    field: str
    start: str


@record
class Regex:
    """Matches the terms that fit a regular expression as a whole. The syntax is tantivy's."""

    field: str
    pattern: str


@record
class NumberRange:
    """Matches the numbers from `first` to `last`, both included. None sets no upper limit."""

    field: str
    first: int
    last: int | None


@record
class MatchAll:
    """Matches every page."""


@record
class Boolean:
    """A Boolean query, as in Lucene. It matches nothing if it has neither `must` nor `should`."""

    must: tuple["Query", ...] = ()
    should: tuple["Query", ...] = ()
    must_not: tuple["Query", ...] = ()
    minimum: int = 0
    """So many of the `should` queries have to match."""


@record
class DisMax:
    """Matches any query. The score is the highest, plus the share `tie_breaker` of the rest."""

    queries: tuple["Query", ...]
    tie_breaker: float


@record
class Boosted:
    """Multiplies the scores of a query."""

    query: "Query"
    weight: float


@record
class ConstantScore:
    """Gives every match of a query the same score."""

    query: "Query"
    score: float


Query: TypeAlias = (
    Term
    | TermSet
    | Phrase
    | PhrasePrefix
    | Prefix
    | Regex
    | NumberRange
    | MatchAll
    | Boolean
    | DisMax
    | Boosted
    | ConstantScore
)

MATCH_ALL = MatchAll()
MATCH_NONE = Boolean()


def any_of(queries: Iterable[Query], minimum: int = 1) -> Query:
    """Match at least `minimum` of the queries. The score is the sum of those that match."""
    parts = tuple(queries)
    return parts[0] if len(parts) == 1 else Boolean(should=parts, minimum=minimum)


def dis_max(queries: Iterable[Query], tie_breaker: float = 0.0) -> Query:
    return DisMax(tuple(queries), tie_breaker)


def all_of(
    must: Iterable[Query], should: Iterable[Query] = (), must_not: Iterable[Query] = ()
) -> Query:
    """Build a Boolean query, in which the `should` clauses only add to the score."""
    required = tuple(must)
    return Boolean(required, tuple(should), tuple(must_not), minimum=0 if required else 1)


def boost(query: Query, weight: float) -> Query:
    return query if weight == 1 else Boosted(query, weight)


def constant(query: Query, score: float) -> Query:
    return ConstantScore(query, score)


def term(field: str, value: str | int) -> Term:
    return Term(field, value)


def phrase(field: str, words: list[str], slop: int = 0) -> Query:
    if len(words) < 2:
        return term(field, words[0]) if words else MATCH_NONE
    return Phrase(field, tuple(words), slop)


def term_set(field: str, values: Iterable[str] | Iterable[int]) -> Query:
    return TermSet(field, tuple(values))
