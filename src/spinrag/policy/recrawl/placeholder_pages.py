"""Recognises that one placeholder, such as a parking page or an error, has replaced many pages.

Such a page is seldom the same to the letter. It may repeat the path that was asked for, carry the
id of the request or advertisements, or stand inside the site's own template. What gives it away is
that each page has lost what was its own, and that they have all gained the same text.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from heapq import nlargest, nsmallest
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from spinrag.model.document import Document
from spinrag.policy.recrawl.noise import words_of

SKETCH_SIZE = 32
MIN_LOST_WORDS = 5  # a page that loses fewer, and not half of its words, was only edited
MIN_WORDS = 6  # a shorter text tells nothing, unless it replaces a much longer one
MAX_REQUEST_WORDS = 4  # a page with more new numbers and paths is about them
SHRUNK_FROM_WORDS, SHRUNK_BY = 20, 3
OWN_SHARE = 0.3  # of its new pairs of words that a placeholder may have to itself

_REQUEST_WORD = re.compile(r"[\d/]")


class TextSketch(NamedTuple):
    """What a page has kept and gained, as a few hashes."""

    kept: Sequence[int]
    """Hashes of the title and the longest lines, as far as they are unchanged."""
    gained: Sequence[int]
    """A sample of the pairs of words in its new lines."""
    tolerance: int
    """How many of those pairs may be unique to this page."""


def fingerprint_of(page: Document) -> str:
    """Return a hash that is the same for pages with the same title and text."""
    return blake2b(page.title_and_text.encode(errors="replace"), digest_size=8).hexdigest()


def sketch_of(new: Document, old: Document | None) -> TextSketch | None:
    """Return the sketch of a page that may be a placeholder, or None if it was only edited."""
    old_lines = [old.whole_title, *old.whole_text.split("\n")] if old else []
    new_lines, known_lines = [new.whole_title, *new.whole_text.split("\n")], set(old_lines)
    before, after = words_of(" ".join(old_lines)), words_of(" ".join(new_lines))
    known = set(before)
    has_shrunk = len(before) >= max(SHRUNK_FROM_WORDS, SHRUNK_BY * len(after))
    words = words_of(" ".join(line for line in new_lines if line not in known_lines))
    is_edit = len(known.difference(after)) < min(MIN_LOST_WORDS, len(known) / 2)
    if is_edit or (len(words) < MIN_WORDS and not has_shrunk):
        return None
    request_words = {word for word in words if word not in known and _REQUEST_WORD.search(word)}
    if len(request_words) <= MAX_REQUEST_WORDS:
        words = ["#" if word in request_words else word for word in words]
    gained = nsmallest(SKETCH_SIZE, {_hash(" ".join(pair)) for pair in pairwise(["", *words, ""])})
    tolerance = int(OWN_SHARE * len(gained)) * (len(words) >= SHRUNK_FROM_WORDS)
    if has_shrunk:  # a template may still show the title and the heading of the page
        return TextSketch((), gained, max(tolerance, min(2, len(gained) // 2)))
    kept = [line for line in new_lines if line in known_lines]
    sampled = kept[:1] + nlargest(SKETCH_SIZE, kept, key=len)
    return TextSketch(list(map(_hash, sampled)), gained, tolerance)


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


class PlaceholderCandidate(NamedTuple):
    """The response at one URL, reduced to what shows whether it is a placeholder."""

    fingerprint: str
    """The hash of the page it shows or leads to, or the target of an unfollowed redirect."""
    sketch: TextSketch | None
    replaces: object
    """A value that identifies the page that was there before, or None if there was none."""


def find_placeholders(answers: Mapping[int, PlaceholderCandidate], min_pages: int) -> set[int]:
    """Return the keys of the answers whose content has replaced at least `min_pages` pages."""
    replaced = defaultdict[str, set[object]](set)
    sketches = {}
    for answer in answers.values():
        if answer.replaces and answer.fingerprint:
            replaced[answer.fingerprint].add(answer.replaces)
        if answer.replaces and answer.sketch:
            sketches[answer.replaces] = answer.sketch
    common = _common_hashes(sketches.values(), max(min_pages, len(sketches) / 2))
    similar = {key for key, answer in answers.items() if _is_made_of(answer.sketch, common)}
    if len({answers[key].replaces for key in similar} - {None}) < min_pages:
        similar = set()
    return similar.union(
        key for key, answer in answers.items() if len(replaced[answer.fingerprint]) >= min_pages
    )


def _common_hashes(sketches: Iterable[TextSketch], min_pages: float) -> set[int]:
    counts = Counter(value for sketch in sketches for value in {*sketch.kept, *sketch.gained})
    return {value for value, count in counts.items() if count >= min_pages}


def _is_made_of(sketch: TextSketch | None, common: set[int]) -> bool:
    if sketch is None or not common.issuperset(sketch.kept):
        return False
    return len(set(sketch.gained) - common) <= sketch.tolerance
