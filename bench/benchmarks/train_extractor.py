"""Train the content model, and write its weights into the source tree. This needs PyTorch.

Run it after any change to the blocks, the features or the network in `extract/content/`, and raise
EXTRACTOR_VERSION. It never sees the pages that `python -m bench extraction` reports as held out.
"""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from bench.harness import wcxb
from bench.harness.wcxb import LabelledPage, words_of
from spinrag.extract.content.blocks import Blocks
from spinrag.extract.content.model import WEIGHTS
from spinrag.extract.content.network import ROUNDS, Graph, build_graph, forward
from spinrag.extract.content.separate import Separator
from spinrag.extract.html.page import HtmlPage
from spinrag.extract.html.selectors import SelectedElements
from spinrag.model.document import PageType

WIDTH = 24
VIEWS = 8  # as many as `forward` takes of a block
MIN_HOSTS = 8  # a token that fewer sites use is left out
EPOCHS = 10
PAGES_A_STEP = 8
LEARNING_RATE = 8e-3
NAME_DROPOUT = 0.4  # so that the model also works on sites whose class names say nothing
TYPE_WEIGHT = 0.15  # of the loss for the page's type
AVERAGING = 0.01  # the weights that are saved are a moving average over the last steps

Weights = dict[str, torch.Tensor]


class Example(NamedTuple):
    """A page, or several joined into one graph. The tensors have a row for each block."""

    graph: Graph
    shares: torch.Tensor
    """This is the share of each block's words that is main content."""
    words: torch.Tensor
    token_blocks: torch.Tensor
    token_rows: torch.Tensor
    type: int = 0


class BlockRecorder(Separator):
    """Prepares a page as a crawl does, and keeps the blocks that the model would be shown."""

    min_elaborate_classes = 5  # plainer pages are worth learning from too
    blocks: Blocks | None = None

    def predict(self, blocks: Blocks) -> tuple[list[float], PageType]:
        self.blocks = blocks
        return [0.0] * len(blocks.parents), PageType.ARTICLE


def blocks_of(page: LabelledPage) -> Blocks | None:
    html = HtmlPage(page.html, "utf-8")
    recorder = BlockRecorder(html.tree, SelectedElements(), html.hints)
    recorder.run()
    return recorder.blocks


def content_shares(blocks: Blocks, right: str) -> dict[int, float]:
    """Find each block's text in the right one. Copies take its places there, links last."""
    words = words_of(right)
    trigrams, running = set(_trigrams(words)), f" {' '.join(words)} "
    lines = Counter(" ".join(words_of(line)) for line in right.split("\n"))
    is_link = {
        block: bool(row[1]) for block, row in zip(blocks.texts, blocks.measures, strict=True)
    }
    shares, taken = {}, Counter[str]()
    for block in sorted(blocks.texts, key=is_link.__getitem__):
        own = words_of(blocks.texts[block])
        key = " ".join(own)
        places = lines[key] or running.count(f" {key} ")
        taken[key] += 1
        if not own or taken[key] > max(places, len(own) > 3):
            shares[block] = 0.0
        elif len(own) > 3:
            starts = [at for at, trigram in enumerate(_trigrams(own)) if trigram in trigrams]
            shares[block] = len({at + step for at in starts for step in range(3)}) / len(own)
        else:  # a word or two are found within a line by chance
            shares[block] = 1.0 if lines[key] else len(own) / 4
    return shares


def _trigrams(words: list[str]) -> Iterator[tuple[str, str, str]]:
    return zip(words, words[1:], words[2:], strict=False)


def make_example(page: LabelledPage, blocks: Blocks, rows: dict[str, int]) -> Example:
    with_text, texts = list(blocks.texts), list(blocks.texts.values())
    graph = Graph(*map(torch.as_tensor, build_graph(blocks.parents, with_text, blocks.measures)))
    shares, words = torch.zeros(2, len(graph.last))
    found = content_shares(blocks, page.text)
    shares[list(found)] = torch.tensor(list(found.values()))
    words[with_text] = torch.tensor([len(words_of(text)) for text in texts]).float()
    known = [(n, rows[t]) for n, tokens in enumerate(blocks.tokens) for t in tokens if t in rows]
    type = list(PageType).index(PageType(page.type))
    return Example(graph, shares, words, *torch.tensor(known).T, type)


def loss_of(weights: Weights, batch: Sequence[Example], dropout: torch.Tensor) -> torch.Tensor:
    """Join the pages into one graph. The loss is that of the blocks, of F1 and of the type."""
    sizes = [len(one.words) for one in batch]
    starts = [0, *accumulate(sizes[:-1])]
    page = torch.arange(len(batch)).repeat_interleave(torch.tensor(sizes))
    offset = torch.tensor(starts)[page]
    columns = (torch.cat(column) for column in zip(*(one.graph for one in batch), strict=True))
    graph = Graph(*(one if one.is_floating_point() else one + offset for one in columns))
    shares, words = torch.cat([e.shares for e in batch]), torch.cat([e.words for e in batch])
    blocks = torch.cat([e.token_blocks + start for e, start in zip(batch, starts, strict=True)])
    rows = torch.cat([one.token_rows for one in batch])

    kept = (torch.rand(len(batch), len(dropout)) > dropout) / (1 - dropout)  # the same in a page
    vectors = weights["embedding"].index_select(0, rows) * kept[page[blocks], rows, None]
    embedded = torch.zeros(len(page), WIDTH).index_add(0, blocks, vectors)
    scores, types = forward(weights, graph, embedded, torch.hstack)

    def by_page(values: torch.Tensor) -> torch.Tensor:
        return torch.zeros(len(batch)).index_add(0, page, values)

    errors = functional.binary_cross_entropy_with_logits(scores, shares, reduction="none")
    of_blocks = by_page(words**0.7 * errors) / (by_page(words**0.7) + 1)
    taken = scores.sigmoid() * words
    f1 = 2 * by_page(taken * shares) / (by_page(taken) + by_page(shares * words) + 1)
    of_type = functional.cross_entropy(types[starts], torch.tensor([one.type for one in batch]))
    return (of_blocks + 1 - f1).mean() + TYPE_WEIGHT * of_type


def first_weights(features: int, tokens: int) -> Weights:
    def matrix(*shape: int, scale: float) -> torch.Tensor:
        return torch.randn(*shape) * scale / shape[-2] ** 0.5

    weights = {
        "embedding": torch.randn(tokens, WIDTH) * 0.02,
        "input": matrix(features, WIDTH, scale=1),
        "mix": matrix(ROUNDS, VIEWS * WIDTH, WIDTH, scale=1),
        "bias": torch.zeros(ROUNDS, WIDTH),
        "update": matrix(ROUNDS, WIDTH, WIDTH, scale=0.5),
        "output": matrix(WIDTH, 1 + len(PageType), scale=0.3),
    }
    weights["embedding"][0] = 0  # the row of unknown tokens, which training never uses
    return {name: tensor.requires_grad_() for name, tensor in weights.items()}


def train(examples: list[Example], tokens: Sequence[str]) -> Weights:
    weights = first_weights(examples[0].graph.features.shape[1], len(tokens))
    average = {name: tensor.detach().clone() for name, tensor in weights.items()}
    dropout = torch.tensor([0 if token[:1] in "<[" else NAME_DROPOUT for token in tokens])
    firsts = range(0, len(examples), PAGES_A_STEP)
    optimizer = torch.optim.AdamW(weights.values(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, total_steps=EPOCHS * len(firsts), pct_start=0.15
    )
    for _ in range(EPOCHS):
        random.shuffle(examples)
        for first in firsts:
            optimizer.zero_grad()
            loss_of(weights, examples[first : first + PAGES_A_STEP], dropout).backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1)
            optimizer.step()
            schedule.step()
            for name, tensor in weights.items():
                average[name].lerp_(tensor.detach(), AVERAGING)
    return average


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench train_extractor", description=__doc__)
    wcxb.add_arguments(parser)
    arguments = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    pages = [p for p in wcxb.load(arguments.data, arguments.pages) if p.text and not p.is_held_out]
    seen = [(page, blocks) for page in pages if (blocks := blocks_of(page))]
    hosts = defaultdict(set)
    for page, blocks in seen:
        for token in set().union(*blocks.tokens):
            hosts[token].add(page.host)
    tokens = ["", *sorted(token for token, users in hosts.items() if len(users) >= MIN_HOSTS)]
    rows = {token: row for row, token in enumerate(tokens)}
    weights = train([make_example(page, blocks, rows) for page, blocks in seen], tokens)
    arrays = {name: tensor.half().numpy() for name, tensor in weights.items()}
    np.savez_compressed(WEIGHTS, tokens=tokens, **arrays)
    print(f"Learnt from {len(seen):,} pages, with {len(tokens):,} tokens, and wrote {WEIGHTS}.")
