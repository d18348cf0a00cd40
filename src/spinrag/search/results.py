"""Answering a query."""

from dataclasses import dataclass

import tantivy
from tantivy import Occur, Query

from spinrag.model.text import printable
from spinrag.search.index import (
    ANALYZER,
    FIELD_WEIGHTS,
    SCHEMA,
    Cursor,
    DamagedIndexError,
    damage_detected,
    open_index,
)
from spinrag.search.indexer import DAMAGED, bring_up_to_date, log, rebuild
from spinrag.search.snippets import Snippets, Span
from spinrag.store import catalog
from spinrag.store.database import Database
from spinrag.store.folder import Folder

MAX_QUERY_WORDS = 64


@dataclass(frozen=True, slots=True)
class Hit:
    url: str
    title: str
    snippet: str
    """Plain text."""
    score: float
    highlights: tuple[Span, ...]
    """Start and end, in characters, of each word of the query in `snippet`."""


@dataclass(frozen=True, slots=True)
class Results:
    total: int
    hits: tuple[Hit, ...]


def search(folder: Folder, db: Database, text: str, limit: int, offset: int) -> Results:
    """The pages that have all the words, or else those that have any, the best first by BM25."""
    bring_up_to_date(folder, db)
    words = list(dict.fromkeys(ANALYZER.analyze(printable(text))))[:MAX_QUERY_WORDS]
    if not words or Cursor(folder.index).read() is None:
        return Results(0, ())
    try:
        with damage_detected():
            return _search(folder, db, words, limit, offset)
    except DamagedIndexError:
        log.warning(DAMAGED)
    rebuild(folder)
    return _search(folder, db, words, limit, offset)


def _search(folder: Folder, db: Database, words: list[str], limit: int, offset: int) -> Results:
    searcher = open_index(folder.index).searcher()
    wanted = min(offset + limit, searcher.num_docs) or 1  # tantivy reserves room for that many
    for occur in (Occur.Must, Occur.Should):
        query = Query.boolean_query([(occur, _anywhere(word)) for word in words])
        found = searcher.search(query, wanted)
        if total := found.count:  # type: ignore[attr-defined]
            break
    return Results(total, _hits(db, searcher, query, found.hits[offset : offset + limit]))


def _anywhere(word: str) -> Query:
    return Query.boolean_query(
        [
            (Occur.Should, Query.boost_query(Query.term_query(SCHEMA, field, word), weight))
            for field, weight in FIELD_WEIGHTS.items()
        ]
    )


def _hits(
    db: Database,
    searcher: tantivy.Searcher,
    query: Query,
    scored: list[tuple[float, tantivy.DocAddress]],
) -> tuple[Hit, ...]:
    snippets = Snippets(searcher, query, SCHEMA)
    ids = searcher.fast_field_values("id", [address for _, address in scored])
    hits = []
    for (score, _), id in zip(scored, ids, strict=True):
        entry = catalog.by_id(db, int(id or 0))
        if entry and entry.digest:  # else it left search a moment ago
            page = catalog.document(db, entry.digest)
            snippet, spans = snippets.of(page.text, page.description, entry.snippet_limit)
            hits.append(Hit(entry.url, page.title, snippet, round(score, 4), spans))
    return tuple(hits)
