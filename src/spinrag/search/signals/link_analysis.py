"""Computes each page's anchor text, PageRank and near-duplicate group.

It keeps the links and the MinHash signatures in temporary files.
"""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import compress, islice
from pathlib import Path
from tempfile import TemporaryFile

import tantivy
from tantivy import Occur

from spinrag.search.analysis.analyzers import prepare_text, words_of
from spinrag.search.analysis.stem_cache import stems_of
from spinrag.search.index.facets import UNREAD
from spinrag.search.index.schema import ANCHORS, HEAP_BYTES, SCHEMA, ids_of, open_index
from spinrag.search.signals.near_duplicates import MinHash, may_have_near_duplicates
from spinrag.search.signals.pagerank import LinkGraph, pagerank
from spinrag.search.signals.static_scores import store_version, write_static_scores
from spinrag.store.db.database import Database
from spinrag.store.derived import link_graph, variants
from spinrag.store.read import scans

MAX_ANCHORS = 12  # so many different anchor texts are indexed for one page
MAX_REPEATS = 4  # one text counts at most so often, or a menu on every page would dominate
BATCH_IDS = 50_000  # the signatures of so many ids are read at once
FEW_PAGES = 200  # all pairs of so many pages are checked in less time than NumPy takes to load

_NAVIGATION_WORDS = frozenset(  # anchors made only of these words say nothing about their target
    """
    back click continue details here learn link more next page prev previous read see this top up
    hier klik lees meer naar pagina terug verder volgende vorige mehr weiter zuruck ici precedent
    suivant anterior siguiente
    """.split()
)


Signatures = Callable[[], Iterable[tuple[int, bytes]]]
"""It yields the id and the MinHash signature of each page, in the order of the ids."""


def analyse_links(draft: Path, db: Database) -> None:
    """Write the anchor text and the static scores into a draft that has all its pages."""
    version = store_version(db)
    link_graph.invert(db)
    size = 1 + scans.max_visited_id(db)
    with TemporaryFile(dir=draft) as links:
        graph = LinkGraph(links, size)
        _write_anchors(draft / ANCHORS, collect_inlinks(db, graph))
        ranks = pagerank(graph)
    searcher = open_index(draft).searcher()
    signatures = partial(_read_signatures, searcher, size)
    originals = find_originals(db, signatures, searcher.num_docs, size, draft)
    write_static_scores(draft, version, ranks, originals)


def find_originals(
    db: Database, signatures: Signatures, pages: int, size: int, scratch_folder: Path | None
) -> "array[int]":
    """Return for each id below `size` the page of which it is a near-duplicate or variant, or 0."""
    originals = array("I", [0]) * size
    if pages > FEW_PAGES or may_have_near_duplicates(
        MinHash.from_bytes(packed) for _, packed in signatures()
    ):
        from spinrag.search.signals.signature_comparison import find_near_duplicates

        with TemporaryFile(dir=scratch_folder) as scratch:
            for id, original in find_near_duplicates(signatures(), scratch):
                originals[id] = original
    _join_variants(db, originals)
    return originals


def _join_variants(db: Database, originals: "array[int]") -> None:
    """Put the variants of a page into one group, together with their near-duplicates."""

    def root(id: int) -> int:
        while originals[id]:
            id = originals[id]
        return id

    for pair in variants.families(db):
        if max(pair) < len(originals):
            first, second = sorted(map(root, pair))
            originals[second] = first if first != second else 0
    for id in compress(range(len(originals)), originals):
        originals[id] = root(id)


def collect_inlinks(db: Database, graph: LinkGraph) -> Iterator[tuple[scans.PageLabel, str]]:
    """Add each page to the graph, and yield it with its anchor texts, one on each line."""
    inlinks = link_graph.InlinkReader(db)
    for page in scans.page_labels(db):
        if page.id >= graph.size:  # the crawl has added it since the analysis began
            break
        sources, anchors = inlinks.of(page.id)
        graph.add(page.id, sources)
        texts: dict[str, int] = {}
        # What a private page says must not show in public.
        for text, pages, public_pages in anchors:
            if count := pages if page.is_private else public_pages:
                texts[text] = texts.get(text, 0) + count
        yield page, "".join(_informative_anchors(page.title, texts)) if texts else ""


def _write_anchors(path: Path, anchors: Iterator[tuple[scans.PageLabel, str]]) -> None:
    path.mkdir(exist_ok=True)
    writer = open_index(path, create=True).writer(HEAP_BYTES, num_threads=1)
    try:
        writer.delete_all_documents()
        for page, lines in anchors:
            document = tantivy.Document()
            document.add_integer("id", page.id)
            document.add_text("tags", f"lang:{page.language}")
            if text := prepare_text(lines):
                document.add_text("words", text)
                document.add_text("text", stems_of(text, page.language))
            writer.add_document(document)
        writer.commit()
    finally:
        writer.wait_merging_threads()


def _informative_anchors(title: str, anchors: dict[str, int]) -> Iterator[str]:
    """Yield the anchor texts that add to the title. Most repeat it, and it counts already."""
    texts = [
        text for text in sorted(anchors, key=anchors.__getitem__, reverse=True) if text != title
    ]
    title_words = set(words_of(title) if texts else ())

    def is_new(text: str) -> bool:
        words = words_of(text)
        return not (title_words.issuperset(words) or _NAVIGATION_WORDS.issuperset(words))

    for text in islice(filter(is_new, texts), MAX_ANCHORS):
        yield f"{text}\n" * min(MAX_REPEATS, 1 + int(math.log(anchors[text], 3)))


def _read_signatures(searcher: tantivy.Searcher, size: int) -> Iterator[tuple[int, bytes]]:
    for start in range(0, size, BATCH_IDS):
        last = min(start + BATCH_IDS, size) - 1
        batch = tantivy.Query.range_query(SCHEMA, "id", tantivy.FieldType.Integer, start, last)
        unread = tantivy.Query.term_query(SCHEMA, "tags", UNREAD)
        pages = tantivy.Query.boolean_query([(Occur.Must, batch), (Occur.MustNot, unread)])
        hits = searcher.search(pages, last + 1 - start, count=False).hits
        for id, (_, address) in sorted(zip(ids_of(searcher, hits), hits, strict=True)):
            yield id, bytes(searcher.doc(address)["sketch"][0])
