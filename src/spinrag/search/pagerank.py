"""PageRank (Brin and Page 1998): how often a reader who follows links at random is on a page."""

from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

DAMPING = 0.85
ROUNDS = 15  # ranking takes a small power of the result, so a few per cent is close enough


def pagerank(voters: Mapping[int, Sequence[int]], size: int) -> "array[float]":
    """The rank of each id below `size`, where a page without `voters` has 1.

    Each round uses the new ranks as soon as it has them (Gauss-Seidel), which halves their number.
    """
    votes = Counter(chain.from_iterable(voters.values()))
    ranks = array("f", [1.0]) * size
    shares = [0.0] * size
    for id, count in votes.items():
        shares[id] = DAMPING / count
    share_of = shares.__getitem__
    for _ in range(ROUNDS):
        for id, sources in voters.items():
            ranks[id] = rank = 1 + sum(map(share_of, sources))
            if count := votes.get(id, 0):
                shares[id] = DAMPING * rank / count
    return ranks
