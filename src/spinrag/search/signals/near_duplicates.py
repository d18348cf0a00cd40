"""Near-copies: pages that differ in a date, a counter or a line.

A page's sketch is the lowest hashes of its runs of three words. The share of them that two
sketches have in common estimates the share of all runs that the pages have in common (Broder 1997).
"""

import struct
from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import IO, NamedTuple, Self
from zlib import crc32

SKETCH_HASHES = 48
STRETCHES = 4  # of a long page are sketched, from its start to its end; its length does the rest
STRETCH_WORDS = 120
LIKENESS = 0.75  # under one title
LIKENESS_OF_STRANGERS = 0.88  # under different titles
MIN_WORDS = 8
MIN_WORDS_OF_STRANGERS = 50
LENGTH_RATIO = 0.85
KEYS = 3  # near-copies almost surely share one of their lowest few hashes
MAX_COMPARISONS = 8  # for each key
AT_HAND = 2_000  # sketches: those under a template's keys are wanted for page after page

_RECORD = struct.Struct(f"<I{4 * (SKETCH_HASHES + 2) + 1}p")


class MinHash(NamedTuple):
    title: int
    words: int
    hashes: tuple[int, ...]

    @classmethod
    def of(cls, title: str, tokens: list[bytes]) -> Self:
        step = max(STRETCH_WORDS, (len(tokens) - STRETCH_WORDS) // (STRETCHES - 1))
        some: list[bytes] = []
        for start in range(0, STRETCHES * step, step):
            some += tokens[start : start + STRETCH_WORDS]
        runs = map(b" ".join, zip(some, some[1:], some[2:], strict=False))
        lowest = sorted(set(map(crc32, runs)))[:SKETCH_HASHES]
        return cls(crc32(title.encode()), len(tokens), tuple(lowest))

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        title, words, *hashes = struct.unpack(f"<{len(data) // 4}I", data)
        return cls(title, words, tuple(hashes))

    def packed(self) -> bytes:
        return struct.pack(f"<{len(self.hashes) + 2}I", self.title, self.words, *self.hashes)

    def is_like(self, other: "MinHash") -> bool:
        shorter, longer = sorted((self.words, other.words))
        least_words, least_likeness = (
            (MIN_WORDS, LIKENESS)
            if self.title == other.title
            else (MIN_WORDS_OF_STRANGERS, LIKENESS_OF_STRANGERS)
        )
        if shorter < max(least_words, LENGTH_RATIO * longer):
            return False
        both = set(self.hashes).intersection(other.hashes)
        if len(both) < least_likeness * len(self.hashes):  # nearly always
            return False
        lowest = sorted({*self.hashes, *other.hashes})[:SKETCH_HASHES]
        return len(both.intersection(lowest)) >= least_likeness * len(lowest)


def originals(
    sketches: Iterable[tuple[int, bytes]], most: int, scratch: IO[bytes]
) -> Iterator[tuple[int, int]]:
    """Each page that is a near-copy of an earlier one, and that one. There are at `most` so many.

    Pages are compared with originals alone, so that small steps cannot add up to a large one.
    """
    earlier = _Originals(most, scratch)
    for id, packed in sketches:
        sketch = MinHash.unpacked(packed)
        keys = sketch.hashes[:KEYS]
        keys += tuple(key ^ sketch.title for key in keys)  # a template's keys are soon crowded
        alike = (rival for rival, theirs in earlier.under(keys) if sketch.is_like(theirs))
        if original := next(alike, None):
            yield id, original
        else:
            earlier.add(id, packed, keys)


class _Originals:
    """Sketches in a file, found by a hash table of plain numbers: 64 bytes of memory a page."""

    def __init__(self, most: int, scratch: IO[bytes]) -> None:
        self._file = scratch
        self._count = 0
        self._slots = array("Q", [0]) * (most * 2 * KEYS * 4 // 3 + 1)
        """A key in the high half, and in the low half the number of a record, from 1."""
        self._read = lru_cache(AT_HAND)(self._record)

    def under(self, keys: Iterable[int]) -> Iterator[tuple[int, MinHash]]:
        return map(self._read, dict.fromkeys(n for key in keys for n in self._find(key)[0]))

    def add(self, id: int, packed: bytes, keys: Iterable[int]) -> None:
        self._file.seek(self._count * _RECORD.size)
        self._file.write(_RECORD.pack(id, packed))
        self._count += 1
        for key in keys:
            numbers, free = self._find(key)
            if len(numbers) < MAX_COMPARISONS:
                self._slots[free] = key << 32 | self._count

    def _find(self, key: int) -> tuple[list[int], int]:
        """The records under `key`, and the free slot after them. Some slot is always free."""
        slots, numbers = self._slots, []
        place = key * 2654435761 % len(slots)  # the lowest hashes lie close together
        while slot := slots[place]:
            if slot >> 32 == key:
                numbers.append(slot & 0xFFFFFFFF)
            place -= 1  # below 0, an index counts from the end
        return numbers, place

    def _record(self, number: int) -> tuple[int, MinHash]:
        self._file.seek((number - 1) * _RECORD.size)
        id, packed = _RECORD.unpack(self._file.read(_RECORD.size))
        return id, MinHash.unpacked(packed)
