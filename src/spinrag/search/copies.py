"""Near-copies: pages that differ in a date, a counter or a line.

A page's sketch is the lowest hashes of its runs of three words. The share of them that two
sketches have in common estimates the share of all runs that the pages have in common (Broder 1997).
"""

import struct
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, Self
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


class Sketch(NamedTuple):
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

    def is_like(self, other: "Sketch") -> bool:
        shorter, longer = sorted((self.words, other.words))
        least_words, least_likeness = (
            (MIN_WORDS, LIKENESS)
            if self.title == other.title
            else (MIN_WORDS_OF_STRANGERS, LIKENESS_OF_STRANGERS)
        )
        if shorter < max(least_words, LENGTH_RATIO * longer):
            return False
        ours, theirs = set(self.hashes), set(other.hashes)
        lowest = sorted(ours | theirs)[:SKETCH_HASHES]
        return len((ours & theirs).intersection(lowest)) >= least_likeness * len(lowest)


def originals(sketches: Iterable[tuple[int, bytes]]) -> dict[int, int]:
    """For each page that is a near-copy of an earlier one, the id of that one.

    Pages are compared with originals alone, so that small steps cannot add up to a large one.
    """
    by_key: defaultdict[int, list[tuple[int, bytes]]] = defaultdict(list)
    found = {}
    for id, packed in sketches:
        sketch = Sketch.unpacked(packed)
        keys = sketch.hashes[:KEYS]
        keys += tuple(key ^ sketch.title for key in keys)  # a template's keys are soon crowded
        rivals = dict(rival for key in keys for rival in by_key.get(key, ()))
        alike = (rival for rival in rivals if sketch.is_like(Sketch.unpacked(rivals[rival])))
        if original := next(alike, None):
            found[id] = original
            continue
        for key in keys:
            if len(by_key[key]) < MAX_COMPARISONS:
                by_key[key].append((id, packed))
    return found
