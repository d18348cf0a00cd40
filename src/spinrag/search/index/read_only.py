"""Opening a published index for searching, which needs no permission to write in its folder."""

import os
import threading
from pathlib import Path
from typing import NamedTuple

import tantivy

from spinrag.search.index.schema import (
    MANAGED,
    META,
    META_LOCK,
    IndexUnavailableError,
    open_index,
    segment_files,
)

KEPT_SEARCHERS = 4  # pages and anchors, of two collections
MAX_ATTEMPTS = 20  # at opening; each fails only if a commit is published at that very moment


class _Commit(NamedTuple):
    """The state of an index on disk. It differs when any of its files has changed."""

    meta: bytes
    files: dict[str, tuple[int, int]]
    """The size and the time of the last change of each file of its segments."""


_kept: dict[Path, tuple[_Commit, tantivy.Searcher]] = {}
_lock = threading.Lock()


def searcher_of(path: Path) -> tantivy.Searcher:
    """Return a searcher for the commit that is published in `path` now.

    Each searcher has a thread, and maps the segments again. So there is one for each folder, which
    all searches share until a file changes.
    """
    with _lock:
        kept = _kept.pop(path, None)
        for attempts_left in reversed(range(MAX_ATTEMPTS)):
            meta = (path / META).read_bytes()
            try:
                commit = _commit_in(path, meta)
                if kept is None or kept[0] != commit:
                    searcher = _open(path, commit)
                    _commit_in(path, meta)  # tantivy does not notice if the positions are gone
                    kept = commit, searcher
                break
            except (OSError, ValueError):
                if not attempts_left or (path / META).read_bytes() == meta:
                    raise
        assert kept
        _kept[path] = kept
        if len(_kept) > KEPT_SEARCHERS:
            del _kept[next(iter(_kept))]
        return kept[1]


def close_searchers(path: Path) -> None:
    """Drop the searcher that is kept for `path`, as Windows cannot delete a file that is mapped."""
    with _lock:
        _kept.pop(path, None)


def _commit_in(path: Path, meta: bytes) -> _Commit:
    facts = {name: (path / name).stat() for name in segment_files(meta)}
    return _Commit(meta, {name: (one.st_size, one.st_mtime_ns) for name, one in facts.items()})


def _open(path: Path, commit: _Commit) -> tantivy.Searcher:
    for name in commit.files:
        (path / name).open("rb").close()  # tantivy would report a PermissionError as a bad file
    may_lock = os.access(path / META_LOCK, os.W_OK) and os.access(path / MANAGED, os.R_OK)
    return open_index(path).searcher() if may_lock else _open_without_writing(path, commit)


def _open_without_writing(path: Path, commit: _Commit) -> tantivy.Searcher:
    """Open the index through links in a temporary folder, where tantivy can make its lock file."""
    from tempfile import TemporaryDirectory  # slow to load, and seldom needed

    try:
        with TemporaryDirectory() as links:
            Path(links, META).write_bytes(commit.meta)
            for name in commit.files:
                Path(links, name).symlink_to(path / name)
            return open_index(Path(links)).searcher()
    except OSError as error:
        raise IndexUnavailableError(
            f"cannot open the search index in {path}: an account that may only read it needs a"
            f" temporary folder ({error.strerror}). Set TMPDIR to a folder that it may write in"
        ) from error
