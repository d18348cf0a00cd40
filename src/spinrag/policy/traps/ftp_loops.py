"""Where the walk of an FTP tree would never end.

A loop that can be proved is cut at once. Listings that are merely alike prove nothing, since a
program may have made a real tree, so those are cut only where they go on and on.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from spinrag.model.document import DirectoryEntry
from spinrag.model.job import Job, Via
from spinrag.model.url import MAX_URL_CHARACTERS, origin_of
from spinrag.model.verdict import Reason, State, Verdict

MAX_FOLDERS = 200_000  # remembered. After forgetting them, a loop goes round once more
MAX_PITS = 100
MAX_ALIASES = 8  # of one folder, where the server does not say which path is the real one
# On one path:
MAX_REPEATS = 5  # of one listing
MAX_FORKS = 20  # folders in a row that have several subfolders
MAX_LEVELS = 100
LONG_URL_CHARACTERS = MAX_URL_CHARACTERS * 3 // 4

SCOUTING_DEPTH = 4
"""From here on one subfolder of each goes first: level by level, no bottom is ever reached."""


class _Folder(NamedTuple):
    url: str
    fingerprint: int
    subfolders: int


class _EndlessSubtree(NamedTuple):
    """A part of the tree that has no bottom, and what its folders have in common."""

    top: str
    trait: Callable[[_Folder], int]
    values: frozenset[int]

    def holds(self, folder: _Folder) -> bool:
        return folder.url.startswith(self.top) and self.trait(folder) in self.values

    @property
    def verdict(self) -> Verdict:
        return _loop(f"the folders under {self.top} go on without end")


def _loop(detail: str) -> Verdict:
    return Verdict(State.SKIPPED, Reason.LOOP, detail)


def same_as(url: str) -> Verdict:
    """It stays searchable by its name."""
    return Verdict(State.NOTED, Reason.LOOP, f"the same folder as {url}")


class FtpLoopDetector:
    def __init__(self) -> None:
        self._folders: dict[str, _Folder] = {}
        self._walks = Counter[tuple[str, int]]()
        self._first_walks: dict[tuple[str, int], str] = {}
        self._pits: list[_EndlessSubtree] = []

    def refusal(self, job: Job) -> Verdict | None:
        """For a folder that is not yet listed."""
        if not self._pits or not job.url.endswith("/"):
            return None
        above = self._ancestors(job)[:2]
        pits = (pit for pit in self._pits if len(above) == 2 and all(map(pit.holds, above)))
        return next((pit.verdict for pit in pits), None)

    def hear(self, job: Job, items: Sequence[DirectoryEntry]) -> Verdict | None:
        """Take in a listing. Gives the reason not to follow it, if there is one."""
        onward = [item for item in items if item.type in ("folder", "link")]
        if not onward:
            return None
        if len(self._folders) >= MAX_FOLDERS:
            for memory in (self._folders, self._walks, self._first_walks):
                memory.clear()
        # With the server's own identities, dates can be left out: they may change meanwhile.
        identities = [(i.name, i.identity) for i in onward if i.type == "folder" and i.identity]
        folder = _Folder(job.url, hash(tuple(identities or items)), len(onward))
        ancestors = self._ancestors(job)
        twins = [above for above in ancestors if above.fingerprint == folder.fingerprint]
        if identities or job.via is Via.SYMLINK:
            if verdict := same_as(twins[-1].url) if twins else self._one_alias_too_many(folder):
                return verdict
        self._folders[job.url] = folder
        is_repetitive = len(twins) >= MAX_REPEATS and len(items) > 1
        pit = _pit_at([folder, *ancestors], twins[-1] if is_repetitive else None)
        if pit:
            self._pits = [pit, *self._pits][:MAX_PITS]
        return pit.verdict if pit else None

    def _one_alias_too_many(self, folder: _Folder) -> Verdict | None:
        """Folders that all link to each other have more paths than anyone could walk."""
        key = origin_of(folder.url), folder.fingerprint
        self._walks[key] += 1
        first = self._first_walks.setdefault(key, folder.url)
        return same_as(first) if self._walks[key] > MAX_ALIASES else None

    def _ancestors(self, job: Job) -> list[_Folder]:
        """The nearest first. None is above the seed, so a new seed lifts a cut."""
        found, url = [], job.url
        for _ in range(job.depth):
            url = url[: url.rfind("/", 0, -1) + 1]
            if (folder := self._folders.get(url)) is None:
                break
            found.append(folder)
        return found


def _pit_at(path: list[_Folder], repeated: _Folder | None) -> _EndlessSubtree | None:
    """`path` runs from a folder upwards. `repeated` is the first of too many equal listings."""
    if repeated:
        return _pit(path, path[: path.index(repeated)], lambda folder: folder.fingerprint)
    forks = list(takewhile(lambda folder: folder.subfolders > 1, path))
    is_long = len(path[0].url) > LONG_URL_CHARACTERS and len(forks) > 2
    if len(forks) >= MAX_FORKS or len(path) >= MAX_LEVELS or is_long:
        return _pit(path, path[: len(path) * 3 // 4], lambda folder: folder.subfolders)
    return None


def _pit(
    path: list[_Folder], sample: list[_Folder], trait: Callable[[_Folder], int]
) -> _EndlessSubtree:
    values = frozenset(map(trait, sample))
    *_, top = takewhile(lambda folder: trait(folder) in values, path)
    return _EndlessSubtree(top.url, trait, values)
