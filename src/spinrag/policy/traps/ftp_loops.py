"""Detects loops and endless subtrees on an FTP server.

A loop that can be proved is blocked at once. Listings that are merely alike prove nothing, since a
program may have made a real tree, so they are blocked only where they go on for many levels.
"""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from spinrag.model.document import DirectoryEntry
from spinrag.model.job import Job, Via
from spinrag.model.url import MAX_URL_CHARACTERS, origin_of
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.system.bounded import BoundedCache

MAX_FOLDERS = 200_000  # remembered. After forgetting them, a loop goes round once more
MAX_SUBTREES = 100
MAX_ALIASES = 8  # of one folder, where the server does not say which path is the real one
# Limits on one path from the seed down:
MAX_REPEATS = 5  # of one listing
MAX_FORKS = 20  # folders in a row that have several subfolders
MAX_LEVELS = 100
LONG_URL_CHARACTERS = MAX_URL_CHARACTERS * 3 // 4

DEPTH_FIRST_LEVEL = 4
"""From this depth on, one subfolder of each goes first, as breadth-first never finds a bottom."""


class _Folder(NamedTuple):
    url: str
    fingerprint: int
    subfolders: int


class _EndlessSubtree(NamedTuple):
    """A part of the tree that has no bottom, and what its folders have in common."""

    top: str
    feature: Callable[[_Folder], int]
    values: frozenset[int]

    def contains(self, folder: _Folder) -> bool:
        return folder.url.startswith(self.top) and self.feature(folder) in self.values

    @property
    def verdict(self) -> Verdict:
        detail = f"the folders under {self.top} go on without end"
        return Verdict(State.SKIPPED, Reason.LOOP, detail)


def alias_verdict(url: str) -> Verdict:
    """Return the verdict for an alias of the folder `url`. The alias stays searchable by name."""
    return Verdict(State.NOTED, Reason.LOOP, f"the same folder as {url}")


class FtpLoopDetector:
    """Compares each folder's listing with those of the folders above it."""

    def __init__(self) -> None:
        self._folders = BoundedCache[str, _Folder](MAX_FOLDERS)
        self._aliases = BoundedCache[tuple[str, int], tuple[str, int]](MAX_FOLDERS)
        """For each origin and fingerprint: the first URL that had it, and how many have."""
        self._subtrees = deque[_EndlessSubtree](maxlen=MAX_SUBTREES)

    def check(self, job: Job) -> Verdict | None:
        """Return the verdict for a folder not yet listed, if it lies in an endless subtree."""
        if not self._subtrees or not job.url.endswith("/"):
            return None
        above = self._ancestors(job)[:2]
        subtrees = (t for t in self._subtrees if len(above) == 2 and all(map(t.contains, above)))
        return next((subtree.verdict for subtree in subtrees), None)

    def on_listing(self, job: Job, items: Sequence[DirectoryEntry]) -> Verdict | None:
        """Record a listing. Return the reason not to follow its entries, if there is one."""
        onward = [item for item in items if item.type in ("folder", "link")]
        if not onward:
            return None
        # With the server's own identities, dates can be left out: they may change meanwhile.
        identities = [(i.name, i.identity) for i in onward if i.type == "folder" and i.identity]
        folder = _Folder(job.url, hash(tuple(identities or items)), len(onward))
        ancestors = self._ancestors(job)
        equal = [above for above in ancestors if above.fingerprint == folder.fingerprint]
        if identities or job.via is Via.SYMLINK:
            if verdict := alias_verdict(equal[-1].url) if equal else self._count_alias(folder):
                return verdict
        self._folders[job.url] = folder
        is_repetitive = len(equal) >= MAX_REPEATS and len(items) > 1
        subtree = _find_endless_subtree([folder, *ancestors], equal[-1] if is_repetitive else None)
        if subtree:
            self._subtrees.appendleft(subtree)
        return subtree.verdict if subtree else None

    def _count_alias(self, folder: _Folder) -> Verdict | None:
        """Limit a folder's aliases: folders that all link to each other have too many paths."""
        key = origin_of(folder.url), folder.fingerprint
        first_url, aliases = self._aliases.get(key, (folder.url, 0))
        self._aliases[key] = first_url, aliases + 1
        return alias_verdict(first_url) if aliases >= MAX_ALIASES else None

    def _ancestors(self, job: Job) -> list[_Folder]:
        """Return the folders above, nearest first. They stop at the seed, so a new one unblocks."""
        found, url = [], job.url
        for _ in range(job.depth):
            url = url[: url.rfind("/", 0, -1) + 1]
            if (folder := self._folders.get(url)) is None:
                break
            found.append(folder)
        return found


def _find_endless_subtree(path: list[_Folder], repeated: _Folder | None) -> _EndlessSubtree | None:
    """`path` runs from a folder upwards. `repeated` is the first of too many equal listings."""
    if repeated:
        return _subtree_like(path, path[: path.index(repeated)], lambda folder: folder.fingerprint)
    forks = list(takewhile(lambda folder: folder.subfolders > 1, path))
    is_long = len(path[0].url) > LONG_URL_CHARACTERS and len(forks) > 2
    if len(forks) >= MAX_FORKS or len(path) >= MAX_LEVELS or is_long:
        return _subtree_like(path, path[: len(path) * 3 // 4], lambda folder: folder.subfolders)
    return None


def _subtree_like(
    path: list[_Folder], sample: list[_Folder], feature: Callable[[_Folder], int]
) -> _EndlessSubtree:
    values = frozenset(map(feature, sample))
    *_, top = takewhile(lambda folder: feature(folder) in values, path)
    return _EndlessSubtree(top.url, feature, values)
