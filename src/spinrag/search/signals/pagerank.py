"""PageRank (Brin and Page 1998): how often a reader who follows links at random is on a page."""

from array import array
from collections.abc import Collection, Iterator
from typing import IO

DAMPING = 0.85
ROUNDS = 15  # ranking takes a small power of the result, so a few per cent is close enough


class Graph:
    """Who votes for each page. The links lie in a file, and memory holds a few numbers a page."""

    def __init__(self, scratch: IO[bytes], size: int) -> None:
        """All ids are below `size`."""
        self._links = scratch
        self._pages = array("I")
        self._lengths = array("I")
        self.votes = array("I", [0]) * size
        """How many each page has cast."""

    def add(self, page: int, voters: Collection[int]) -> None:
        votes = self.votes
        for voter in voters:
            votes[voter] += 1
        self._pages.append(page)
        self._lengths.append(self._links.write(array("I", voters)))

    def __iter__(self) -> Iterator[tuple[int, memoryview]]:
        self._links.seek(0)
        for page, voters in zip(self._pages, map(self._links.read, self._lengths), strict=True):
            yield page, memoryview(voters).cast("I")


def pagerank(graph: Graph) -> Iterator[tuple[int, float]]:
    """The rank of each page, in the order of the graph. One without voters has 1.

    Each round uses the new ranks as soon as it has them (Gauss-Seidel), which halves their number.
    """
    votes = graph.votes
    shares = array("f", (count and DAMPING / count for count in votes))
    share_of = shares.__getitem__
    for rounds_left in reversed(range(ROUNDS)):
        for page, voters in graph:
            rank = 1 + sum(map(share_of, voters))
            if count := votes[page]:
                shares[page] = DAMPING * rank / count
            if not rounds_left:
                yield page, rank
