"""Finds near-duplicates, which are pages that differ in a date, a counter or a line.

A page's MinHash signature is the lowest hashes of its three-word shingles. The share that two
signatures have in common estimates the share of all shingles that the pages share (Broder 1997).
"""

import struct
from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import IO, NamedTuple, Self
from zlib import crc32

SIGNATURE_HASHES = 48
SAMPLES = 4  # so many evenly spread samples of a long page are hashed
SAMPLE_WORDS = 120
MIN_SIMILARITY = 0.75  # pages with the same title must be this similar
MIN_SIMILARITY_OTHER_TITLE = 0.88  # pages with different titles must be this similar
MIN_WORDS = 8
MIN_WORDS_OTHER_TITLE = 50
LENGTH_RATIO = 0.85
KEYS = 3  # near-duplicates almost surely share one of their lowest few hashes
MAX_COMPARISONS = 8  # so many pages are kept under each key
CACHED_SIGNATURES = 2_000  # the signatures under a template's keys are read for page after page

_RECORD = struct.Struct(f"<I{4 * (SIGNATURE_HASHES + 2) + 1}p")


class MinHash(NamedTuple):
    """The signature of a page: a hash of its title, its length and its lowest shingle hashes."""

    title: int
    words: int
    hashes: tuple[int, ...]

    @classmethod
    def of(cls, title: str, tokens: list[bytes]) -> Self:
        step = max(SAMPLE_WORDS, (len(tokens) - SAMPLE_WORDS) // (SAMPLES - 1))
        sample: list[bytes] = []
        for start in range(0, SAMPLES * step, step):
            sample += tokens[start : start + SAMPLE_WORDS]
        shingles = map(b" ".join, zip(sample, sample[1:], sample[2:], strict=False))
        lowest = sorted(set(map(crc32, shingles)))[:SIGNATURE_HASHES]
        return cls(crc32(title.encode()), len(tokens), tuple(lowest))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        title, words, *hashes = struct.unpack(f"<{len(data) // 4}I", data)
        return cls(title, words, tuple(hashes))

    def to_bytes(self) -> bytes:
        return struct.pack(f"<{len(self.hashes) + 2}I", self.title, self.words, *self.hashes)

    def is_near_duplicate(self, other: "MinHash") -> bool:
        shorter, longer = sorted((self.words, other.words))
        has_same_title = self.title == other.title
        min_words = MIN_WORDS if has_same_title else MIN_WORDS_OTHER_TITLE
        min_similarity = MIN_SIMILARITY if has_same_title else MIN_SIMILARITY_OTHER_TITLE
        if shorter < max(min_words, LENGTH_RATIO * longer):
            return False
        shared = set(self.hashes).intersection(other.hashes)
        if len(shared) < min_similarity * len(self.hashes):  # nearly all comparisons end here
            return False
        lowest = sorted({*self.hashes, *other.hashes})[:SIGNATURE_HASHES]
        return len(shared.intersection(lowest)) >= min_similarity * len(lowest)


def find_near_duplicates(
    signatures: Iterable[tuple[int, bytes]], max_pages: int, scratch: IO[bytes]
) -> Iterator[tuple[int, int]]:
    """Yield the id of each near-duplicate with that of its original, for up to `max_pages` pages.

    Pages are compared with originals alone, so that small steps cannot add up to a large one.
    """
    earlier = _SignatureTable(max_pages, scratch)
    for id, packed in signatures:
        signature = MinHash.from_bytes(packed)
        keys = signature.hashes[:KEYS]
        keys += tuple(key ^ signature.title for key in keys)  # a template's keys are soon crowded
        candidates = earlier.candidates(keys)
        matches = (other_id for other_id, other in candidates if signature.is_near_duplicate(other))
        if original := next(matches, None):
            yield id, original
        else:
            earlier.add(id, packed, keys)


class _SignatureTable:
    """Keeps signatures in a file, with a hash table that takes 64 bytes of memory a page."""

    def __init__(self, max_pages: int, scratch: IO[bytes]) -> None:
        self._file = scratch
        self._count = 0
        self._slots = array("Q", [0]) * (max_pages * 2 * KEYS * 4 // 3 + 1)
        """Each slot has a key in its high half, and a record number from 1 in its low half."""
        self._read = lru_cache(CACHED_SIGNATURES)(self._read_record)

    def candidates(self, keys: Iterable[int]) -> Iterator[tuple[int, MinHash]]:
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
        """Return the records under `key`, and the free slot after them. One is always free."""
        slots, numbers = self._slots, []
        index = key * 2654435761 % len(slots)  # the lowest hashes lie close together
        while slot := slots[index]:
            if slot >> 32 == key:
                numbers.append(slot & 0xFFFFFFFF)
            index -= 1  # below 0, an index counts from the end
        return numbers, index

    def _read_record(self, number: int) -> tuple[int, MinHash]:
        self._file.seek((number - 1) * _RECORD.size)
        id, packed = _RECORD.unpack(self._file.read(_RECORD.size))
        return id, MinHash.from_bytes(packed)
