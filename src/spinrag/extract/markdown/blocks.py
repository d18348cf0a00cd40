"""Splits Markdown into blocks (paragraphs, lists, tables and code), and groups those by size."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spinrag.model.document import Heading

GAP = "\n\n"

_FENCE = re.compile(r"(?:[ >]|[-*+] |\d{1,9}[.)] )*+(`{3,}+(?!.*`)|~{3,}+)")
_TABLE_HEAD = re.compile(r" *\|.*\n *\|[-:| ]+\n")
_SEPARATORS = (GAP, "\n", ". ", "。", " ")  # the best first


class MarkdownSection(NamedTuple):
    """A heading and the blocks up to the next one."""

    heading: Heading | None
    """It is None for what comes before the first heading."""
    blocks: list[str]
    """The heading's own line comes first, if it has any text."""
    is_comments: bool = False

    @property
    def is_heading_only(self) -> bool:
        """Whether the section has only a heading."""
        return bool(self.heading and self.heading.text) and len(self.blocks) == 1


def split_blocks(markdown: str) -> list[str]:
    """Split Markdown at the blank lines that are outside code."""
    blocks: list[list[str]] = [[]]
    fence = ""
    for line in markdown.split("\n"):
        if fence:
            bare = line.strip(" >")
            fence = "" if bare.startswith(fence) and not bare.strip(fence[0]) else fence
        elif not line.strip():
            blocks.append([])
            continue
        elif match := _FENCE.match(line):
            fence = match[1]
        blocks[-1].append(line)
    return ["\n".join(lines).rstrip() for lines in blocks if lines]


def fence_code(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def has_code(block: str) -> bool:
    return any(map(_FENCE.match, block.split("\n")))


def is_table(block: str) -> bool:
    return _TABLE_HEAD.match(block + "\n") is not None


def group_blocks(blocks: Iterable[str], size: int) -> Iterator[str]:
    """Join blocks into parts of up to `size` characters. Tables and code that fit stay whole."""
    part = ""
    for block in blocks:
        room = size - len(part) - len(GAP) if part else size
        pieces = [block]
        if len(block) > room:
            # A part that holds little more than a heading is of no use on its own.
            fills_up = room > size * 3 // 4
            if len(block) > size or (fills_up and not has_code(block) and not is_table(block)):
                pieces = _split_block(block, room if fills_up else size)
        for piece in pieces:
            if part and len(part) + len(GAP) + len(piece) > size:
                yield part
                part = ""
            part += GAP + piece if part else piece
    if part:
        yield part


def _split_block(block: str, size: int) -> list[str]:
    """Split a block, and repeat a table's header or a code block's fences in each piece."""
    head = foot = ""
    if table := _TABLE_HEAD.match(block):
        head = table[0]
    elif (fence := _FENCE.match(block)) and block.endswith(fence[1]):
        head, foot = block[: block.find("\n") + 1], block[block.rfind("\n") :]
    if len(head) + len(foot) > size // 2:
        head = foot = ""
    body = block[len(head) : len(block) - len(foot)]
    return [head + piece + foot for piece in _split_text(body, size - len(head) - len(foot))]


def _split_text(text: str, size: int) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            # A line is never cut if it fits; other places must not leave a mere scrap.
            ends = (
                at + len(separator)
                for separator in _SEPARATORS
                if (at := text.rfind(separator, start + (separator != "\n") * size // 2, end)) >= 0
            )
            end = next(ends, end)
        if piece := text[start:end].rstrip().lstrip("\n"):
            yield piece
        start = end
