"""The pages that belong together with one: they share its telling words."""

import math
from collections import Counter
from heapq import nlargest

from tantivy import DocAddress

from spinrag.model.document import Document
from spinrag.model.errors import SpinragError
from spinrag.model.url import parse_url, site_of
from spinrag.search.analysis.analyzers import prepared, stemmer, words_of
from spinrag.search.analysis.stopwords import is_stop_word
from spinrag.search.index.indexer import with_index
from spinrag.search.index.schema import ids_of
from spinrag.search.index.searcher import IndexSearcher
from spinrag.search.query.combinators import any_of, term, weighed
from spinrag.search.query.rerank import Ranked, collapsed
from spinrag.search.search import Results, hits_on
from spinrag.search.signals.near_duplicates import MinHash
from spinrag.search.signals.static_scores import standings
from spinrag.store.db.database import Database
from spinrag.store.derived import boilerplate, link_graph
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.store.read.redirects import original_of, redirect_chain
from spinrag.store.read.urls import UrlRecord

READ_CHARACTERS = 100_000
CANDIDATES = 400  # of its commonest words, among which the most telling are sought
WORDS = 30
TITLE_REPEATS = 3
WINDOW = 200  # matches that are looked at, unless more are wanted
USUAL_WORDS = 1_000
LENGTH_POWER = 0.25  # against far longer pages: an index or a table of contents has every word
LINK_FACTOR = 1.3  # for two pages that link to each other; one way, it may be a menu
MAX_SOURCES = 5_000


def similar(
    folder: CollectionLocation, db: Database, url: str, limit: int, public: bool
) -> Results:
    hidden = folder.hidden_sites(db) if folder.hidden_sites else frozenset()
    entry, page = _indexed(db, url, public, hidden)

    def task(reader: IndexSearcher) -> Results:
        pages = _ranked(db, reader, entry, page, max(WINDOW, 2 * limit))[:limit]
        hits = tuple(hits_on(db, pages, [], public))
        return Results(len(hits), hits)

    return with_index(folder, db, task, public) or Results(0, ())


def _indexed(
    db: Database, text: str, public: bool, hidden: frozenset[str]
) -> tuple[UrlRecord, Document]:
    """The page that a URL leads to, or is a copy of."""
    named = urls.by_typed_url(db, text)
    hops = list(redirect_chain(db, named))
    if hops and (original := original_of(db, hops[-1])):
        hops.append(original)
    if hops and not (
        public and any(hop.credentialed or site_of(hop.url) in hidden for hop in hops)
    ):
        if found := urls.found(db, [hops[-1].id]):
            return found[hops[-1].id]
    if public:  # one answer for all, or it would tell which private pages there are
        raise SpinragError(f"{parse_url(text)} is not among the indexed pages")
    fault = (
        f"{named.url} is not indexed" if named else f"{parse_url(text)} is not in this collection"
    )
    raise SpinragError(f"{fault}; `spinrag why` says more")


def _ranked(
    db: Database, reader: IndexSearcher, entry: UrlRecord, page: Document, room: int
) -> list[Ranked]:
    stems = _stems_on(db, entry, page)
    with standings(reader.path) as table:
        group = table[entry.id].original or entry.id
        scores = _matches(reader, stems, 1, room)
        own = {id for id in scores if group in (id, table[id].original)}
        if len(own) > 1:  # its most telling words may be those that only its copies share
            scores = _matches(reader, stems, len(own), room + len(own))
        for id in _neighbours(db, entry, reader.public) & scores.keys():
            scores[id] *= LINK_FACTOR
        others = (id for id in scores if group not in (id, table[id].original))
        best = sorted(others, key=lambda id: (-scores[id], id))
        return collapsed([Ranked(id, scores[id]) for id in best], table)


def _stems_on(db: Database, entry: UrlRecord, page: Document) -> Counter[str]:
    text = boilerplate.own_text(page, boilerplate.lines_for(db, entry.url))[:READ_CHARACTERS]
    text = prepared(f"{page.title}\n" * TITLE_REPEATS + text)
    analyze = stemmer(page.language).analyze
    stops = (word for word in set(words_of(text)) if is_stop_word(word, page.language or "en"))
    idle = set(analyze(" ".join(stops)))
    return Counter(stem for stem in analyze(text) if stem not in idle and not stem.isdecimal())


def _matches(reader: IndexSearcher, stems: Counter[str], own: int, room: int) -> dict[int, float]:
    """By the most telling of the stems that more than `own` pages have."""
    stress = {stem: 1 + math.log(count) for stem, count in stems.most_common(CANDIDATES)}
    shared = [stem for stem in stress if reader.pages("text", stem) > own]
    telling = nlargest(WORDS, shared, key=lambda s: stress[s] * reader.idf(reader.pages("text", s)))
    if not telling:
        return {}
    parts = (weighed(term(field, s), stress[s]) for s in telling for field in ("text", "title"))
    _, hits = reader.best(any_of(parts), room)
    usual = max(USUAL_WORDS, stems.total())
    scores = (
        score * min(1, usual / max(1, _length(reader, address))) ** LENGTH_POWER
        for score, address in hits
    )
    return dict(zip(ids_of(reader.searcher, hits), scores, strict=True))


def _length(reader: IndexSearcher, address: DocAddress) -> int:
    sketch = reader.searcher.doc(address).get_first("sketch")
    return MinHash.unpacked(bytes(sketch)).words if sketch else 0


def _neighbours(db: Database, entry: UrlRecord, public: bool) -> set[int]:
    """The pages that it links to, and that link back."""
    targets = {link.url for link in urls.links(db, entry.id)}
    sources = urls.titles(db, link_graph.pages_linking_to(db, entry, public)[0][:MAX_SOURCES])
    return {id for id, (url, _, _) in sources.items() if url in targets}
