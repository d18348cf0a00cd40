"""Loads the trained content model, and runs it on the blocks of a page."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate, chain, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spinrag.extract.content.blocks import Blocks
from spinrag.extract.content.network import Array, build_graph, forward
from spinrag.model.document import PageType

WEIGHTS = Path(__file__).with_name("weights.npz")
"""They were learnt from the development set of WCXB (Murrough Foley, 2026, CC BY 4.0)."""


class Prediction(NamedTuple):
    """What the model makes of a page."""

    scores: list[float]
    """For each block, these are the log-odds that its own text is main content."""
    page_type: PageType


def predict(blocks: Blocks) -> Prediction:
    rows, weights = _load()
    graph = build_graph(blocks.parents, list(blocks.texts), blocks.measures)
    embedded = np.zeros((len(graph.last), weights["embedding"].shape[1]), np.float32)
    embedded[: len(blocks.tokens)] = _embed(blocks.tokens, rows, weights["embedding"])
    scores, types = forward(weights, graph, embedded)
    return Prediction(scores.tolist(), list(PageType)[types[0].argmax()])


def _embed(tokens: Sequence[tuple[str, ...]], rows: Mapping[str, int], embedding: Array) -> Array:
    """Sum the embeddings of each block's tokens, once for all blocks that have the same ones."""
    distinct = {own: number for number, own in enumerate(dict.fromkeys(tokens))}
    vectors = embedding.take(list(map(rows.get, chain.from_iterable(distinct), repeat(0))), 0)
    sums = np.add.reduceat(vectors, [0, *accumulate(map(len, distinct))][:-1])
    return sums.take([distinct[own] for own in tokens], 0)


@cache
def _load() -> tuple[Mapping[str, int], Mapping[str, Array]]:
    """Return the row of each token in the embedding, and the weights. Row 0 is for all others."""
    with np.load(WEIGHTS) as file:
        rows = {token: row for row, token in enumerate(file["tokens"].tolist())}
        return rows, {name: file[name].astype(np.float32) for name in file if name != "tokens"}
