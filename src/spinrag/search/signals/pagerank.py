"""Computes PageRank (Brin and Page 1998) for a graph that need not fit in memory."""

from array import array
from collections.abc import Collection, Iterator
from typing import IO

DAMPING = 0.85
ITERATIONS = 15  # ranking takes a small power of the result, so a few per cent is close enough


class LinkGraph:
    """The inlinks of each page. They are in a file, and memory holds a few numbers a page."""

    def __init__(self, scratch: IO[bytes], size: int) -> None:
        """All ids are below `size`."""
        self._links = scratch
        self._pages = array("I")
        self._lengths = array("I")
        self.out_degrees = array("I", [0]) * size
        """The number of pages that each page links to."""

    def add(self, page: int, sources: Collection[int]) -> None:
        out_degrees = self.out_degrees
        for source in sources:
            out_degrees[source] += 1
        self._pages.append(page)
        self._lengths.append(self._links.write(array("I", sources)))

    def __iter__(self) -> Iterator[tuple[int, memoryview]]:
        self._links.seek(0)
        for page, sources in zip(self._pages, map(self._links.read, self._lengths), strict=True):
            yield page, memoryview(sources).cast("I")


def pagerank(graph: LinkGraph) -> Iterator[tuple[int, float]]:
    """Yield each page with its rank, in the order of the graph. A page without inlinks has 1.

    Each round uses the new ranks as soon as it has them (Gauss-Seidel), which halves their number.
    """
    out_degrees = graph.out_degrees
    shares = array("f", (count and DAMPING / count for count in out_degrees))
    share_of = shares.__getitem__
    for rounds_left in reversed(range(ITERATIONS)):
        for page, sources in graph:
            rank = 1 + sum(map(share_of, sources))
            if count := out_degrees[page]:
                shares[page] = DAMPING * rank / count
            if not rounds_left:
                yield page, rank
