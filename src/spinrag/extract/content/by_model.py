"""Chooses the furniture of an elaborate page from the scores of the content model.

The model judges each block alone. The rules here keep it from making holes in what is plainly one
text, because losing content is worse than keeping furniture.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Element

from spinrag.extract.content.blocks import Blocks
from spinrag.extract.html.visible_text import HEADINGS
from spinrag.extract.markup.controls import HIDDEN

KEEP_SCORE = -0.7  # log-odds: a block stays if its chance of being content is over a third
KEEP_BESIDE_CONTENT_SCORE = -2.5  # and within kept text, or beside kept blocks like it, over 8%
MIN_PARAGRAPHS = 3  # kept ones, or headings and the like, that make their parent a piece of prose
MIN_NARROWED_CHARACTERS = 500  # a page with less content may be about its pictures

_PROSE = frozenset((*HEADINGS, "p", "ul", "ol", "dl", "table", "pre", "blockquote", "figure"))
_PARTS = frozenset(("li", "dt", "dd", "tr", "td", "th", "caption", "figcaption", "summary"))
_UNSEEN = f"{HIDDEN}, .hidden, .sr-only"
_CONTAINERS = frozenset(("div", "section", "article", "main"))


class Choice(NamedTuple):
    """The element that holds all content, and the furniture within it."""

    root: Element
    furniture: list[Element]


def choose(blocks: Blocks, scores: list[float]) -> Choice:
    parents, count = blocks.parents, len(blocks.parents)
    best = [float("-inf")] * count  # the best score of any text in each block
    kept = [0] * count  # the characters of content in each block
    for block, text in blocks.texts.items():
        best[block] = scores[block]
        if scores[block] > KEEP_SCORE or _is_always_content(blocks, block):
            kept[block] = len(text)
    if (title := _title_of(blocks)) is not None:
        kept[title] = kept[title] or 1
    for block in range(count - 1, 0, -1):
        parent = parents[block]
        kept[parent] += kept[block]
        if best[block] > best[parent]:
            best[parent] = best[block]
    if not kept[0]:
        return Choice(blocks.elements[0], [])
    root = _innermost_with_all(blocks, kept)
    furniture = _furniture(blocks, root, kept, best)
    return Choice(blocks.elements[root], [blocks.elements[block] for block in furniture])


def _is_always_content(blocks: Blocks, block: int) -> bool:
    role = blocks.texts[block][0] == "[" and blocks.elements[block].attr("role")
    is_code = blocks.tags[block] == "pre" and not blocks.elements[block].closest(_UNSEEN)
    return is_code or role == "doc-footnote"


def _title_of(blocks: Blocks) -> int | None:
    """Return the first h1 that has the words of the page's title."""
    headings = (block for block in blocks.texts if blocks.tags[block] == "h1")
    return next((block for block in headings if blocks.texts[block] == blocks.title), None)


def _innermost_with_all(blocks: Blocks, kept: list[int]) -> int:
    if kept[0] < MIN_NARROWED_CHARACTERS:
        return 0
    holding_all = (block for block, size in enumerate(kept) if size == kept[0])
    return max((b for b in holding_all if blocks.tags[b] in _CONTAINERS), default=0)


def _furniture(blocks: Blocks, root: int, kept: list[int], best: list[float]) -> Iterator[int]:
    """Yield the outermost blocks within `root` that hold no content and are no part of a text."""
    children: dict[int, list[int]] = {}
    for block in range(root + 1, len(kept)):
        if (parent := blocks.parents[block]) < root:
            break
        if kept[parent]:
            children.setdefault(parent, []).append(block)
    tags = blocks.tags
    paragraphs = Counter(
        parent for b, parent in enumerate(blocks.parents) if kept[b] and tags[b] in _PROSE
    )
    for parent, siblings in children.items():
        kept_kinds = {blocks.tokens[block] for block in siblings if kept[block]}
        is_prose, is_next_kept = paragraphs[parent] >= MIN_PARAGRAPHS, False
        for block in reversed(siblings):
            tag = tags[block]
            if kept[block] or tag in _PARTS or (is_prose and tag in ("figure", "table")):
                is_kept = True
            elif is_prose and tag in HEADINGS:
                is_kept = is_next_kept
            else:
                is_in_text = is_prose and (tag in _PROSE or is_next_kept)
                is_plausible = best[block] > KEEP_BESIDE_CONTENT_SCORE
                is_like_content = blocks.tokens[block] in kept_kinds
                is_kept = is_plausible and (is_in_text or is_like_content)
            if not is_kept:
                yield block
            is_next_kept = is_kept
