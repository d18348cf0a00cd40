"""Finds where two sequences, or two texts, differ.

difflib alone takes cubic time on repetitive input. So items that occur once on each side are
matched first, as in patience diff, and difflib gets only the small gaps between them.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, takewhile

MAX_PAIRS = 10_000  # difflib gets a gap only if the product of its two lengths is at most this
MAX_DEPTH = 4  # unique items are looked for again within a gap, down to this depth
MAX_CHARACTERS = 50_000  # only this much of a text is split into words
WORD_CHARACTERS = 40  # a longer run of letters counts as several words

Edit = tuple[range, range]
"""It pairs a range of the old sequence with its replacement in the new. One may be empty."""

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, Japanese and Chinese
_WORD = re.compile(rf"(?:[^\W{UNSPACED}]{{1,{WORD_CHARACTERS}}}|\S)\s*|\s+")


def edits(old: Sequence[str], new: Sequence[str]) -> Iterator[Edit]:
    """Yield the edits that turn `old` into `new`, in order."""
    return _edits(old, new, range(len(old)), range(len(new)), MAX_DEPTH)


def _edits(
    old: Sequence[str], new: Sequence[str], a: range, b: range, depth: int
) -> Iterator[Edit]:
    a, b = _trim_common_ends(old, new, a, b)
    if not (a and b):
        yield from [(a, b)] if a or b else []
    elif len(a) * len(b) <= MAX_PAIRS:
        matcher = SequenceMatcher(None, old[a.start : a.stop], new[b.start : b.stop], False)
        yield from ((a[i:j], b[k:m]) for op, i, j, k, m in matcher.get_opcodes() if op != "equal")
    elif depth and (anchors := _anchors(old, new, a, b)):
        i, j = a.start, b.start
        for next_i, next_j in [*anchors, (a.stop, b.stop)]:
            if i < next_i or j < next_j:
                yield from _edits(old, new, range(i, next_i), range(j, next_j), depth - 1)
            i, j = next_i + 1, next_j + 1
    elif len(a) == len(b):
        yield from _pair_up(old, new, a, b)
    else:
        yield a, b


def _trim_common_ends(old: Sequence[str], new: Sequence[str], a: range, b: range) -> Edit:
    def shared(a: range, b: range) -> int:
        pairs = zip(a, b, strict=False)
        return sum(takewhile(bool, (old[i] == new[j] for i, j in pairs)))

    head = shared(a, b)
    a, b = a[head:], b[head:]
    tail = shared(a[::-1], b[::-1])
    return a[: len(a) - tail], b[: len(b) - tail]


def _pair_up(old: Sequence[str], new: Sequence[str], a: range, b: range) -> Iterator[Edit]:
    start = 0
    for end in range(len(a) + 1):
        if end == len(a) or old[a[end]] == new[b[end]]:
            if start < end:
                yield a[start:end], b[start:end]
            start = end + 1


def _anchors(old: Sequence[str], new: Sequence[str], a: range, b: range) -> list[tuple[int, int]]:
    """Return the longest series of items that are unique on both sides and in the same order."""
    in_old, in_new = Counter(old[a.start : a.stop]), Counter(new[b.start : b.stop])
    places = {new[j]: j for j in b if in_new[new[j]] == 1 == in_old[new[j]]}
    pairs = [(i, places[old[i]]) for i in a if old[i] in places]
    ends: list[int] = []
    lengths = []
    for _, j in pairs:
        length = bisect_left(ends, j)
        ends[length : length + 1] = [j]
        lengths.append(length)
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - 1 - len(run):
            run.append(pair)
    return run[::-1]


def changed_words(old: str, new: str) -> tuple[list[range], list[range]]:
    """Return for each text the character ranges of the words that the other lacks."""
    a, b = range(len(old)), range(len(new))
    if max(len(old), len(new)) > MAX_CHARACTERS:
        a, b = _trim_common_ends(old, new, a, b)
    (old_words, old_at), (new_words, new_at) = _split_words(old, a), _split_words(new, b)
    found = list(edits(old_words, new_words))
    return (
        [range(old_at[words.start], old_at[words.stop]) for words, _ in found],
        [range(new_at[words.start], new_at[words.stop]) for _, words in found],
    )


def _split_words(text: str, part: range) -> tuple[list[str], list[int]]:
    end = min(part.stop, part.start + MAX_CHARACTERS)
    words = _WORD.findall(text, part.start, end) + [text[end : part.stop]] * (end < part.stop)
    return [word.rstrip() for word in words], [*accumulate(map(len, words), initial=part.start)]
