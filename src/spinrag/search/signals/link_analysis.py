"""Working out every page's standing, a page at a time. What must wait lies in scratch files."""

import math
from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile

import tantivy

from spinrag.search.analysis.analyzers import prepared, words_of
from spinrag.search.analysis.stem_cache import stems_of
from spinrag.search.index.facets import UNREAD
from spinrag.search.index.schema import ANCHORS, HEAP_BYTES, SCHEMA, ids_of, open_index
from spinrag.search.query.combinators import all_of, term
from spinrag.search.signals import near_duplicates
from spinrag.search.signals.pagerank import Graph, pagerank
from spinrag.search.signals.static_scores import StaticScore, made_from, write_standings
from spinrag.store.db.database import Database
from spinrag.store.derived import link_graph
from spinrag.store.read import scans

MAX_ANCHORS = 12  # different texts for one page
MAX_REPEATS = 4  # of one text: a menu on every page is one opinion, not thousands
STRETCH_IDS = 50_000  # whose sketches are looked up at once

_POINTERS = frozenset(  # links in these words alone show the way, on however few pages
    """
    back click continue details here learn link more next page prev previous read see this top up
    hier klik lees meer naar pagina terug verder volgende vorige mehr weiter zuruck ici precedent
    suivant anterior siguiente
    """.split()
)


def link_pass(draft: Path, db: Database) -> None:
    """Write the anchor text and the standings into the draft of an index that has its pages."""
    stamp = made_from(db)
    link_graph.invert(db)
    size = 1 + scans.last_visited(db)
    with TemporaryFile(dir=draft) as links, TemporaryFile(dir=draft) as sketches:
        graph = Graph(links, size)
        _write_anchors(draft / ANCHORS, _gathered(db, graph))
        searcher, originals = open_index(draft).searcher(), array("I", [0]) * size
        for id, original in near_duplicates.originals(
            _sketches(searcher, size), searcher.num_docs, sketches
        ):
            originals[id] = original
        rows = ((id, StaticScore(rank, originals[id])) for id, rank in pagerank(graph))
        write_standings(draft, stamp, size, rows)


def _gathered(db: Database, graph: Graph) -> Iterator[tuple[scans.Label, Counter[str]]]:
    """A link to a copy or to a redirect counts for the page behind it."""
    aliases = link_graph.aliases(db)
    for page in scans.labels(db):
        if page.id >= len(graph.votes):  # the crawl has gone on
            break
        voters, anchors = link_graph.of_targets(db, [page.id, *aliases.get(page.id, ())])
        voters.discard(page.id)
        graph.add(page.id, voters)
        texts = Counter[str]()
        # What a private page says must not show in public.
        for text, pages, public_pages in anchors:
            if count := pages if page.is_private else public_pages:
                texts[text] += count
        yield page, texts


def _write_anchors(path: Path, anchors: Iterator[tuple[scans.Label, Counter[str]]]) -> None:
    path.mkdir(exist_ok=True)
    writer = open_index(path, create=True).writer(HEAP_BYTES, num_threads=1)
    try:
        writer.delete_all_documents()
        for page, texts in anchors:
            fields = tantivy.Document()
            fields.add_integer("id", page.id)
            fields.add_text("tags", f"lang:{page.language}")
            if texts and (text := prepared("".join(_beyond(page.title, texts)))):
                fields.add_text("words", text)
                fields.add_text("text", stems_of(text, page.language))
            writer.add_document(fields)
        writer.commit()
    finally:
        writer.wait_merging_threads()


def _beyond(title: str, anchors: Counter[str]) -> Iterator[str]:
    """Most links repeat the title, which counts already. What helps is another name for a page."""
    said = set(words_of(title))

    def is_new(text: str) -> bool:
        words = words_of(text)
        return not (said.issuperset(words) or _POINTERS.issuperset(words))

    others = (item for item in anchors.most_common() if is_new(item[0]))
    for text, count in islice(others, MAX_ANCHORS):
        yield f"{text}\n" * min(MAX_REPEATS, 1 + int(math.log(count, 3)))


def _sketches(searcher: tantivy.Searcher, size: int) -> Iterator[tuple[int, bytes]]:
    for start in range(0, size, STRETCH_IDS):
        last = min(start + STRETCH_IDS, size) - 1
        stretch = tantivy.Query.range_query(SCHEMA, "id", tantivy.FieldType.Integer, start, last)
        pages = all_of([stretch], barred=[term("tags", UNREAD)])
        hits = searcher.search(pages, last + 1 - start, count=False).hits
        for id, (_, address) in sorted(zip(ids_of(searcher, hits), hits, strict=True)):
            yield id, bytes(searcher.doc(address)["sketch"][0])
