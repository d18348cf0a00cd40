"""What other pages make of a page: anchor text, PageRank, and whose near-copy it is.

All this changes with every page that arrives, and tantivy cannot update a field. So it is kept
beside the index of the pages, in a small index and a table that each link pass writes afresh.
"""

import mmap
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from spinrag.search.index.schema import STANDINGS, DamagedIndexError, damage_detected
from spinrag.store.db.database import Database
from spinrag.store.frontier import queue
from spinrag.store.read import urls

# While a crawl of more than so many visits is unfinished, a pass holds until it has grown so much.
LARGE_VISITS = 50_000
TOLERATED_GROWTH = 1.25

_HEAD = struct.Struct("<qqq")
_ROW = struct.Struct("<fI")


class StaticScore(NamedTuple):
    pagerank: float = 1.0
    original: int = 0
    """The page that this is a near-copy of, if any."""


class StaticScores:
    """The table: a head that says what it was made from and its size, and a row for each id."""

    def __init__(self, table: bytes | mmap.mmap) -> None:
        self._table = table

    def __getitem__(self, id: int) -> StaticScore:
        start = _HEAD.size + id * _ROW.size
        if start + _ROW.size > len(self._table):  # it came after the last pass
            return StaticScore()
        standing = StaticScore._make(_ROW.unpack_from(self._table, start))
        if not 1 <= standing.pagerank <= len(self._table):  # more than all pages have together
            raise DamagedIndexError("the standings are garbled")
        return standing

    def are_intact(self) -> bool:
        """Return whether every row is there and is plausible. The table has no checksum."""
        if not self._has_its_size():
            return False
        size = _HEAD.unpack_from(self._table)[2]
        try:
            return all(self[id].original < size for id in range(size))
        except DamagedIndexError:
            return False

    def _has_its_size(self) -> bool:
        rows_bytes = len(self._table) - _HEAD.size
        return rows_bytes >= 0 and rows_bytes == _HEAD.unpack_from(self._table)[2] * _ROW.size

    def are_current(self, db: Database) -> bool:
        if not self._has_its_size():
            return False
        changes, visits, _ = _HEAD.unpack_from(self._table)
        now = made_from(db)
        is_near = LARGE_VISITS < visits < now[1] < visits * TOLERATED_GROWTH
        return (changes, visits) == now or (is_near and queue.has_work(db))


@contextmanager
def standings(index: Path) -> Iterator[StaticScores]:
    table = None
    with suppress(DamagedIndexError), damage_detected(), (index / STANDINGS).open("rb") as file:
        table = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        yield StaticScores(table or b"")
    finally:
        if table:
            table.close()


def made_from(db: Database) -> tuple[int, int]:
    return urls.last_change(db), urls.last_visit(db)


def write_standings(
    draft: Path, stamp: tuple[int, int], size: int, rows: Iterable[tuple[int, StaticScore]]
) -> None:
    """`rows` come in the order of their ids, which are below `size`."""
    blank, done = _ROW.pack(*StaticScore()), 0
    with (draft / STANDINGS).open("wb") as table:
        table.write(_HEAD.pack(*stamp, size))
        for id, standing in rows:
            table.write(blank * (id - done) + _ROW.pack(*standing))
            done = id + 1
        table.write(blank * (size - done))
