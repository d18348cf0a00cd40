"""The record of a query's matches in their order."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from spinrag.search.query.combinators import Query
from spinrag.search.query.rerank import RankedPage


@dataclass(frozen=True, slots=True)
class Ranking:
    """The query that matches, the number of pages that it matches, and the best hits."""

    query: Query
    matches: int
    pages: list[RankedPage]
    passages: Mapping[int, int] = field(default_factory=dict)
    """For each page that is close in meaning, this is where its closest passage starts."""
    notice: str | None = None
