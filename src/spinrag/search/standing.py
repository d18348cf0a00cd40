"""What other pages make of a page: anchor text, PageRank, and whose near-copy it is.

All this changes with every page that arrives, and tantivy cannot update a field. So it is kept
beside the index of the pages, in a small index and a table that each link pass writes afresh.
"""

import math
import mmap
import struct
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import tantivy

from spinrag.search import copies
from spinrag.search.analysis import prepared, words_of
from spinrag.search.clauses import all_of, term
from spinrag.search.fields import add_stems
from spinrag.search.identifiers import with_parts
from spinrag.search.index import HEAP_BYTES, DamagedIndexError, ids_of, open_index
from spinrag.search.pagerank import pagerank
from spinrag.search.tags import UNREAD
from spinrag.store import backlinks, catalog, walks
from spinrag.store.database import Database

MAX_ANCHORS = 12  # different texts for one page
MAX_REPEATS = 4  # of one text: a menu on every page is one opinion, not thousands

_POINTERS = frozenset(  # links in these words alone show the way, on however few pages
    """
    back click continue details here learn link more next page prev previous read see this top up
    hier klik lees meer naar pagina terug verder volgende vorige mehr weiter zuruck ici precedent
    suivant anterior siguiente
    """.split()
)

_HEAD = struct.Struct("<qqq")
_ROW = struct.Struct("<fI")


class Standing(NamedTuple):
    pagerank: float = 1.0
    original: int = 0
    """The page that this is a near-copy of, if any."""


class Standings:
    """The table: a head that says what it was made from and its size, and a row for each id."""

    def __init__(self, table: bytes | mmap.mmap) -> None:
        self._table = table

    def __getitem__(self, id: int) -> Standing:
        start = _HEAD.size + id * _ROW.size
        if start + _ROW.size > len(self._table):  # it came after the last pass
            return Standing()
        standing = Standing._make(_ROW.unpack_from(self._table, start))
        if not 1 <= standing.pagerank <= len(self._table):  # more than all pages have together
            raise DamagedIndexError("the standings are garbled")
        return standing

    def are_current(self, db: Database) -> bool:
        size = (len(self._table) - _HEAD.size) // _ROW.size
        return self._table[: _HEAD.size] == _HEAD.pack(*_made_from(db), size)


@contextmanager
def standings(index: Path) -> Iterator[Standings]:
    table = None
    with suppress(OSError, ValueError), (index / "standings").open("rb") as file:
        table = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        yield Standings(table or b"")
    finally:
        if table:
            table.close()


def link_pass(index: Path, db: Database) -> None:
    """Work out every page's standing. Only for the holder of the index lock."""
    made_from = _made_from(db)
    backlinks.invert(db)
    voters, anchors = _gathered(db)
    _write_anchors(index / "anchors", db, anchors)
    originals = copies.originals(_sketches(open_index(index).searcher()))
    size = 1 + max(*originals, *voters, *map(max, filter(None, voters.values())), 0, 0)
    draft = index / "standings.new"
    with draft.open("wb") as table:
        table.write(_HEAD.pack(*made_from, size))
        for id, rank in enumerate(pagerank(voters, size)):
            table.write(_ROW.pack(rank, originals.get(id, 0)))
    draft.replace(index / "standings")


def _made_from(db: Database) -> tuple[int, int]:
    return catalog.last_change(db), catalog.last_visit(db)


def _gathered(db: Database) -> tuple[dict[int, "array[int]"], dict[int, Counter[str]]]:
    """A link to a copy or to a redirect counts for the page behind it."""
    aliases, private = backlinks.aliases(db), walks.credentialed(db)
    voters: dict[int, array[int]] = {}
    anchors: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for target, sources, texts in backlinks.of_pages(db):
        page = aliases.get(target, target)
        voters[page] = array("I", {*sources, *voters.get(page, ())} - {page})
        for text, pages, public_pages in texts:  # what a private page says must not show in public
            if count := pages if page in private else public_pages:
                anchors[page][text] += count
    return voters, anchors


def _write_anchors(path: Path, db: Database, anchors: dict[int, Counter[str]]) -> None:
    path.mkdir(exist_ok=True)
    writer = open_index(path, create=True).writer(HEAP_BYTES, num_threads=1)
    try:
        writer.delete_all_documents()
        for id, title, language in walks.labels(db):
            texts = _beyond(title, anchors.get(id, Counter()))
            fields = tantivy.Document()
            fields.add_integer("id", id)
            fields.add_text("tags", f"lang:{language}")
            fields.add_text("words", text := prepared("".join(texts)))
            add_stems(fields, "text", with_parts(text), language)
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


def _sketches(searcher: tantivy.Searcher) -> Iterator[tuple[int, bytes]]:
    pages = all_of([tantivy.Query.all_query()], barred=[term("tags", UNREAD)])
    hits = searcher.search(pages, searcher.num_docs or 1).hits
    for id, (_, address) in sorted(zip(ids_of(searcher, hits), hits, strict=True)):
        yield id, bytes(searcher.doc(address)["sketch"][0])
