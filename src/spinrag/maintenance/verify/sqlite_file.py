"""Reads the pages of a damaged SQLite file directly.

SQLite refuses a whole file whose header or schema is damaged, and cannot reach the rows below a
damaged interior page. This module finds those rows. It follows "Database File Format" in SQLite's
documentation, and trusts no number that it reads.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from spinrag.store.db.database import Row
from spinrag.store.db.sqlite.connection import MAGIC, PAGE_BYTES

HEADER_BYTES = 100
INDEX_INTERIOR, TABLE_INTERIOR, INDEX_LEAF, TABLE_LEAF = 2, 5, 10, 13

_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_MALFORMED = (ValueError, IndexError, struct.error)
_LOG_MAGIC = {0x377F0682: "<", 0x377F0683: ">"}  # it gives the byte order of the checksums


class Cell(NamedTuple):
    rowid: int  # 0 in an index, whose entries have the rowid as their last value
    values: Row


class BtreePage(NamedTuple):
    type: int
    data: bytes
    offsets: tuple[int, ...]  # where its cells start
    children: tuple[int, ...]


class SqliteFile:
    """Reads the b-tree pages of a database file, and the rows on them."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        header = file.read(HEADER_BYTES)
        self._header = header if header.startswith(MAGIC) else bytes(HEADER_BYTES)
        self.page_count = -(-file.seek(0, os.SEEK_END) // PAGE_BYTES)

    @property
    def user_version(self) -> int:
        """Return the format of the store, or 0 if the header is lost."""
        return int.from_bytes(self._header[60:64])

    def _read(self, number: int) -> bytes:
        if not 1 <= number <= self.page_count:
            raise ValueError("there is no such page")
        try:
            self._file.seek((number - 1) * PAGE_BYTES)
            return self._file.read(PAGE_BYTES).ljust(PAGE_BYTES, b"\0")
        except OSError as error:  # a bad sector costs only its own page
            raise ValueError("the page cannot be read") from error

    def free_pages(self) -> Iterator[int]:
        """Yield the pages that are not in use. They may still hold rows that were deleted."""
        trunk, seen = int.from_bytes(self._header[32:36]), set[int]()
        with suppress(*_MALFORMED):
            while trunk and trunk not in seen:
                seen.add(trunk)
                data = self._read(trunk)
                yield trunk
                trunk, length = struct.unpack_from(">II", data)
                yield from struct.unpack_from(f">{length}I", data, 8)

    def page(self, number: int) -> BtreePage | None:
        """Return a page of a b-tree. Return None if it is damaged, or a page of another kind."""
        with suppress(*_MALFORMED):
            data, start = self._read(number), HEADER_BYTES if number == 1 else 0
            type, _, cells = struct.unpack_from(">BHH", data, start)
            if type in (INDEX_LEAF, TABLE_LEAF):
                return BtreePage(type, data, struct.unpack_from(f">{cells}H", data, start + 8), ())
            if type in (INDEX_INTERIOR, TABLE_INTERIOR):
                offsets = struct.unpack_from(f">{cells}H", data, start + 12)
                children = (int.from_bytes(data[at : at + 4]) for at in (*offsets, start + 8))
                return BtreePage(type, data, offsets, tuple(children))
        return None

    def tree(self, root: int) -> Iterator[tuple[int, BtreePage | None]]:
        """Yield each page that can be reached from `root`, with None for one that is damaged."""
        stack, seen = [root], set[int]()
        while stack:
            number = stack.pop()
            page = None if number in seen else self.page(number)
            seen.add(number)
            yield number, page
            stack += reversed(page.children) if page else ()

    def cells(self, page: BtreePage) -> Iterator[Cell | None]:
        """Yield the rows or index entries of a page, with None for each that is damaged."""
        if page.type == TABLE_INTERIOR:
            return
        found: list[Cell | None] = []
        for offset in sorted(page.offsets):
            try:
                cell = self._cell(page, offset)
            except _MALFORMED:
                cell = None
            # Damage that began within the cell before this one may have left it looking intact.
            yield from found if cell else [None] * len(found)
            found = [cell]
        yield from found

    def _cell(self, page: BtreePage, offset: int) -> Cell:
        size, offset = _varint(page.data, offset + 4 * (page.type == INDEX_INTERIOR))
        rowid, max_local = 0, (PAGE_BYTES - 12) * 64 // 255 - 23
        if page.type == TABLE_LEAF:
            rowid, offset = _varint(page.data, offset)
            max_local = PAGE_BYTES - 35
        if size <= max_local:
            return Cell(rowid, _decode_record(page.data[offset : offset + size], size))
        min_local = (PAGE_BYTES - 12) * 32 // 255 - 23
        local = min_local + (size - min_local) % (PAGE_BYTES - 4)
        local = local if local <= max_local else min_local
        payload, seen = bytearray(page.data[offset : offset + local]), set[int]()
        [following] = struct.unpack_from(">I", page.data, offset + local)
        while len(payload) < size:
            data = self._read(following)
            if following in seen or not any(data):
                raise ValueError("an overflow page is damaged")
            seen.add(following)
            payload += data[4 : 4 + size - len(payload)]
            following = int.from_bytes(data[:4])
        if following:
            raise ValueError("the last overflow page is damaged")
        return Cell(rowid, _decode_record(bytes(payload), size))


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    """Return the number that starts at `offset`, and the offset after it."""
    number = 0
    for at in range(offset, offset + 8):
        number = number << 7 | data[at] & 0x7F
        if data[at] < 0x80:
            return number, at + 1
    return (number << 8 | data[offset + 8]) & (1 << 63) - 1, offset + 9


def _decode_record(record: bytes, size: int) -> Row:
    """Decode a record. Its values must fill exactly `size` bytes."""
    position, offset = _varint(record, 0)
    header_end, values = position, list[object]()
    while offset < header_end:
        type, offset = _varint(record, offset)
        if type in _CONSTANTS:
            values.append(_CONSTANTS[type])
            continue
        length = 8 if type == 7 else _INTEGER_BYTES.get(type, (type - 12) // 2)
        if length < 0:
            raise ValueError("the type of a value is reserved")
        data, position = record[position : position + length], position + length
        if type in _INTEGER_BYTES:
            values.append(int.from_bytes(data, signed=True))
        elif type == 7:
            values.append(struct.unpack(">d", data)[0])
        else:
            values.append(data.decode() if type % 2 else data)
    if not values or offset != header_end or not position == size == len(record):
        raise ValueError("the record does not have its stated length")
    return tuple(values)


def checkpoint(store: Path) -> None:
    """Copy the committed pages of the write-ahead log into the file. It may be done twice.

    SQLite itself does this only for a file whose schema it can read.
    """
    with suppress(FileNotFoundError), Path(f"{store}-wal").open("rb") as log:
        if not (pages := _committed_pages(log)):
            return
        with store.open("r+b") as file:
            for number, offset in sorted(pages.items()):
                log.seek(offset)
                file.seek((number - 1) * PAGE_BYTES)
                file.write(log.read(PAGE_BYTES))
            file.flush()
            os.fsync(file.fileno())


def _committed_pages(log: BinaryIO) -> dict[int, int]:
    """Return where the log has the newest committed version of each page."""
    header = log.read(32)
    if len(header) < 32 or not (order := _LOG_MAGIC.get(int.from_bytes(header[:4]))):
        return {}
    sums = _checksum(order, header[:24], (0, 0))
    committed: dict[int, int] = {}
    uncommitted: dict[int, int] = {}
    while len(frame := log.read(24 + PAGE_BYTES)) == 24 + PAGE_BYTES:
        if frame[8:16] != header[16:24]:  # it is left over from before the log was reset
            break
        sums = _checksum(order, frame[:8] + frame[24:], sums)
        if sums != struct.unpack_from(">II", frame, 16):
            break
        number, is_commit = struct.unpack_from(">II", frame)
        uncommitted[number] = log.tell() - PAGE_BYTES
        if is_commit:
            committed |= uncommitted
            uncommitted.clear()
    return committed


def _checksum(order: str, data: bytes, start: tuple[int, int]) -> tuple[int, int]:
    first, second = start
    for one, other in struct.iter_unpack(f"{order}II", data):
        first = (first + one + second) & 0xFFFFFFFF
        second = (second + other + first) & 0xFFFFFFFF
    return first, second
