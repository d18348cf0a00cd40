"""Computes PageRank (Brin and Page 1998) for a graph that need not fit in memory.

A page without inlinks has the rank 1. Ranking takes a small power of the result, so the rounds end
when it is within about one per cent.
"""

from array import array
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain, islice, pairwise
from typing import IO

DAMPING = 0.85
ROUNDS = 30
MIN_NUMPY_LINKS = 30_000  # fewer are ranked in less time than the 60 ms that NumPy takes to load
CHUNK_LINKS = 1_000_000  # about so many are in memory at once


class LinkGraph:
    """The inlinks of each page. They are in a file, and memory holds a few numbers a page."""

    def __init__(self, scratch: IO[bytes], size: int) -> None:
        """All ids are below `size`."""
        self.size = size
        self.link_count = 0
        self._file = scratch
        self._pages, self._lengths = array("I"), array("I")
        self._chunk_ends = [(0, 0)]
        """Each has the numbers of the pages and of the links up to the end of a chunk."""

    def add(self, page: int, sources: Collection[int]) -> None:
        if sources:
            self._file.write(array("I", sources))
            self._pages.append(page)
            self._lengths.append(len(sources))
            self.link_count += len(sources)
            if self.link_count - self._chunk_ends[-1][1] >= CHUNK_LINKS:
                self._chunk_ends.append((len(self._pages), self.link_count))

    def chunks(self) -> Iterator[tuple["array[int]", "array[int]", memoryview]]:
        """Yield some pages, how many inlinks each has, and the sources of all those in a row."""
        self._file.seek(0)
        ends = dict([*self._chunk_ends, (len(self._pages), self.link_count)])
        for (first, start), (last, end) in pairwise(ends.items()):
            sources = memoryview(self._file.read((end - start) * self._pages.itemsize)).cast("I")
            yield self._pages[first:last], self._lengths[first:last], sources


def pagerank(graph: LinkGraph) -> "array[float]":
    """Return the rank of each id."""
    is_large = graph.link_count >= MIN_NUMPY_LINKS
    return _rank_with_numpy(graph) if is_large else _rank_in_python(graph)


def _rank_with_numpy(graph: LinkGraph) -> "array[float]":
    import numpy as np

    out_degrees = np.zeros(graph.size, np.int64)
    for _, _, sources in graph.chunks():
        out_degrees += np.bincount(sources, minlength=graph.size)
    weights = (DAMPING / np.maximum(out_degrees, 1)).astype(np.float32)
    ranks, shares = np.ones(graph.size, np.float32), weights.copy()
    for _ in range(ROUNDS):
        for pages, lengths, sources in graph.chunks():
            starts = np.cumsum(lengths, dtype=np.int64) - lengths
            ranks[pages] = 1 + np.add.reduceat(shares.take(np.asarray(sources)), starts)
            shares[pages] = weights[pages] * ranks[pages]
    return array("f", ranks.tobytes())


def _rank_in_python(graph: LinkGraph) -> "array[float]":
    """Each new rank is used at once (Gauss-Seidel), so half of the rounds are enough."""
    inlinks: dict[int, list[int]] = {}
    for pages, lengths, sources in graph.chunks():
        remaining = iter(sources)
        for page, length in zip(pages, lengths, strict=True):
            inlinks[page] = list(islice(remaining, length))
    out_degrees = Counter(chain.from_iterable(inlinks.values()))
    shares = {page: DAMPING / count for page, count in out_degrees.items()}
    ranks = array("f", [1]) * graph.size
    for _ in range(ROUNDS // 2):
        for page, linking in inlinks.items():
            ranks[page] = rank = 1 + sum(map(shares.__getitem__, linking))
            shares[page] = DAMPING * rank / (out_degrees[page] or 1)
    return ranks
