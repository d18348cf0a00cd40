"""Compares a page with its original, which has the same path and fewer query parameters.

A view shows nothing that its path has not shown before. It is a sorted list, a tab, or the
permalink of a reply.
"""

from collections.abc import Collection, Iterable
from enum import Enum, auto
from itertools import combinations

from spinrag.model.document import Document, Link, PageType
from spinrag.model.visit import ParsedPage
from spinrag.policy.pages.copies import compared_parts
from spinrag.system.bounded import GenerationalSet

MAX_ADDED = 4  # parameters that one link adds to its original
NEW_ROWS_SHARE = 0.25  # of the text of a list; less may be only its pager
NOTICE_CHARACTERS = 40  # as in "There is no data to display"
MIN_ANCHOR_CHARACTERS = 4  # a shorter text is part of many lines by chance
SAMPLED_LINES = 100
REMEMBERED_LINES = 50_000


class ViewChange(Enum):
    """How a page differs from its original."""

    NONE = auto()  # it has the same lines or fewer, in any order
    KNOWN_ROWS = auto()  # it has other rows of a list, which its path has all shown before
    FEW_LINES = auto()  # it adds too little to a list to tell
    NEW_ROWS = auto()
    CONTENT = auto()


def possible_originals(url: str, removable: Collection[str]) -> dict[str, tuple[str, ...]]:
    """Map each URL that lacks some `removable` parameters to those parameters, fewest first."""
    base, _, query = url.partition("?")
    found = {}
    for count in range(1, MAX_ADDED + 1):
        for removed in combinations(removable, count):
            rest = "&".join(one for one in query.split("&") if one not in removed)
            found[f"{base}?{rest}" if rest else base] = removed
    return found


def rearranges(url: str, page: ParsedPage, canonical_url: str, canonical: Document) -> bool:
    """Return whether a page only sorts or filters the list that it names as canonical.

    The site's own statement is evidence, so this asks for less than `LineMemory.compare` does.
    """
    is_same_path = url.partition("?")[0] == canonical_url.partition("?")[0]
    if not (is_same_path and canonical.title in page.document.title):
        return False
    lines = set(page.document.text.splitlines())
    return page.unproductive > 0 or lines.issubset(canonical.text.splitlines())


class LineMemory:
    """Remembers the lines that each path has shown under its various queries."""

    def __init__(self) -> None:
        self._lines = GenerationalSet(REMEMBERED_LINES)

    def compare(self, url: str, page: ParsedPage, original: Document) -> ViewChange:
        """Return how the page at `url` differs from its original, and remember its lines."""
        document, path = page.document, url.partition("?")[0]
        if document.filetype != "html" or document.title != original.title:
            return ViewChange.CONTENT
        known = set(original.whole_text.splitlines())
        self._lines.add(hash((path, line)) for line in known)
        lines = {hash((path, line)): line for line in _lines_of(document) if line not in known}
        if not lines:
            return ViewChange.NONE
        unseen = self._lines.add(lines)
        if not (new := [line for key, line in lines.items() if key in unseen]):
            return ViewChange.KNOWN_ROWS
        if document.page_type != PageType.LISTING and _has_prose(new, page.links):
            return ViewChange.CONTENT
        is_much = sum(map(len, new)) >= NEW_ROWS_SHARE * len(document.text)
        return ViewChange.NEW_ROWS if is_much else ViewChange.FEW_LINES


def _has_prose(lines: list[str], links: Iterable[Link]) -> bool:
    """Return whether some lines are more than the rows of a list, which each have a link."""
    anchors = {link.text for link in links if len(link.text) >= MIN_ANCHOR_CHARACTERS}
    unlinked = (line for line in lines[:SAMPLED_LINES] if not any(map(line.__contains__, anchors)))
    return sum(map(len, unlinked)) > NOTICE_CHARACTERS


def _lines_of(page: Document) -> list[str]:
    return [line for part in compared_parts(page) for line in part.splitlines()]
