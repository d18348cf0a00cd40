"""Suggests whole queries that complete one that is being typed."""

import re

from spinrag.search.analysis.analyzers import words_of
from spinrag.search.query.builder import QueryBuilder
from spinrag.search.query.cost import parse_within_limit
from spinrag.search.query.parser import clean_query
from spinrag.search.searcher import Searcher
from spinrag.store.db.database import Database

MIN_TYPED = 2

_UNFINISHED = re.compile(r"(?P<before>.*?(?:^|[\s\"])[+-]?)(?P<start>\w[\w.]*)", re.DOTALL)


def complete_query(db: Database, searcher: Searcher, typed: str, limit: int) -> list[str]:
    """Complete the last word of `typed` with words from the pages that match the rest."""
    match = _UNFINISHED.fullmatch(clean_query(typed).lstrip())
    if not match or len(match["start"]) < MIN_TYPED:
        return []
    before, start = match["before"], match["start"].lower()
    field, start = ("words", "".join(words_of(start))) if start.isalnum() else ("names", start)
    within = QueryBuilder(db, searcher, parse_within_limit(before)).require_all()
    typed_words = set(words_of(before))
    found = searcher.terms(field, start, within, limit + len(typed_words)) if start else []
    return [before + word for word, _ in found if word not in typed_words][:limit]
