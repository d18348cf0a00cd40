"""The content model: a small graph neural network over the blocks of a page.

Each block starts from its own tokens and measures. In each of two rounds it then sees the blocks
around it, within it, before it and after it. `bench/benchmarks/train_extractor.py` runs the same
`forward` on PyTorch's tensors to learn the weights.

Blocks are in document order, so those within a block are a range, and a sum over them is the
difference of two cumulative sums.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

Array = Any
"""It is NumPy's array in a crawl, and PyTorch's tensor in training."""

ROUNDS = 2
ROWS_AT_A_TIME = 32  # OpenBLAS would start threads for a larger product, which then spin idly
NEIGHBOURS = 12  # so many blocks before and after one make up its context


class Graph(NamedTuple):
    """The blocks of a page, a row for each, padded to a multiple of ROWS_AT_A_TIME."""

    features: Array
    weight: Array
    """It is how much a block counts in an average, which grows with its own text."""
    depth: Array
    last: Array
    """It is the last block within this one."""
    parent: Array
    """It is the nearest block around this one that holds more text than it."""
    root: Array
    window_start: Array
    window_end: Array
    by_last: Array
    """These are the blocks in the order in which they end."""
    ended: Array
    """So many blocks have ended before this one starts."""


def build_graph(
    parents: Sequence[int], with_text: Sequence[int], measures: Sequence[Sequence[int]]
) -> Graph:
    """`measures` has a row for each of the blocks whose numbers are `with_text`."""
    count = len(parents)
    size = count + -count % ROWS_AT_A_TIME
    lasts, depths = list(range(size)), [1] * size
    for block in range(count - 1, 0, -1):
        if lasts[block] > lasts[above := parents[block]]:
            lasts[above] = lasts[block]
    for block in range(1, count):
        depths[block] = depths[parents[block]] + 1
    number, last = np.arange(size), np.array(lasts)
    own = np.zeros((size, len(measures[0])), np.float32)
    flat = np.fromiter(chain.from_iterable(measures), np.float32)
    own[with_text] = flat.reshape(len(measures), -1)
    running = own.cumsum(0)
    within = running[last] - running + own

    parent = np.zeros(size, int)
    parent[:count] = parents
    outermost = np.where(within[parent, 0] == within[:, 0], parent, number)
    for _ in range(4):  # each step doubles how many mere wrappers are passed over
        outermost = outermost[outermost]
    parent = parent[outermost]

    depth = np.array(depths, np.float32)[:, None]
    by_last = last.argsort(kind="stable")
    return Graph(
        features=_features(own, within, running, parent, depth),
        weight=np.sqrt(own[:, :1]) + np.float32(0.1),
        depth=depth,
        last=last,
        parent=parent,
        root=np.zeros(size, int),
        window_start=np.maximum(number - NEIGHBOURS, 0),
        window_end=np.minimum(number + NEIGHBOURS, size - 1),
        by_last=by_last,
        ended=last[by_last].searchsorted(number),
    )


def _features(own: Array, within: Array, running: Array, parent: Array, depth: Array) -> Array:
    page, around = running[-1] + 1, within[parent]
    characters, lines = within[:, :1] + 1, within[:, 2:3] + 1
    return np.hstack(
        (
            np.log1p(own) / 3,
            np.log1p(within) / 4,
            within / page,
            within / (around + 1),
            (running - own) / page,  # how much of each measure comes before the block
            within[:, [1, 5, 8]] / characters,  # the shares of links and of repeated text
            np.log1p(within[:, [0, 3, 4]] / lines) / 3,
            np.log(depth) / 2,
        )
    )


def forward(
    weights: Mapping[str, Array],
    graph: Graph,
    embedded: Array,
    hstack: Callable[..., Array] = np.hstack,
) -> tuple[Array, Array]:
    """Return for each block the log-odds that its own text is content, and those of each page type.

    `embedded` is the sum of the embeddings of each block's tokens. The page's type is in row 0.
    """
    state = (_times(graph.features, weights["input"]) + embedded).clip(0)
    total = graph.weight.cumsum(0)
    spans = (
        total[graph.last] - total + graph.weight,
        total - total[graph.window_start] + 1,
        total[graph.window_end] - total + 1,
    )
    has_ended, depth_scale = graph.ended[:, None] > 0, 3 * graph.depth**0.5
    for round in range(ROUNDS):
        weighted = state * graph.weight
        running = weighted.cumsum(0)
        before = running - weighted
        within = (running[graph.last] - before) / spans[0]
        ended = state[graph.by_last].cumsum(0)[graph.ended - 1] * has_ended
        views = (
            state,
            within,
            state[graph.parent],
            within[graph.parent],
            within[graph.root],
            (state.cumsum(0) - ended) / depth_scale,  # the blocks around this one
            (before - running[graph.window_start]) / spans[1],
            (running[graph.window_end] - running) / spans[2],
        )
        mixed = _times(hstack(views), weights["mix"][round]) + weights["bias"][round]
        state = state + _times(mixed.clip(0), weights["update"][round])
    scores = _times(state, weights["output"])
    return scores[:, 0], scores[:, 1:]


def _times(rows: Array, matrix: Array) -> Array:
    return (rows.reshape(-1, ROWS_AT_A_TIME, rows.shape[1]) @ matrix).reshape(len(rows), -1)
