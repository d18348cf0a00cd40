"""Opens a published index for searching, without needing to write in its folder."""

import os
import threading
from pathlib import Path
from tempfile import mkdtemp

import tantivy

from spinrag.search.index import schema
from spinrag.search.index.schema import META, IndexUnavailableError
from spinrag.system.bounded import BoundedCache

CACHED_SEARCHERS = 4  # enough for the page index and the anchor index of two collections
MAX_ATTEMPTS = 20  # opening fails only if a commit is published at that very moment

_FileStates = dict[str, tuple[int, int]]

_searchers = BoundedCache[Path, tuple[bytes, _FileStates, tantivy.Searcher]](CACHED_SEARCHERS)
_lock = threading.Lock()


def cached_searcher(path: Path) -> tantivy.Searcher:
    """Return a searcher for the commit that is published in `path` now.

    Each searcher has a thread, and maps the segments again. So there is one for each folder, which
    all searches share until a file changes.
    """
    with _lock:
        cached, attempts = _searchers.pop(path, None), 0
        while True:
            meta = (path / META).read_bytes()
            try:
                files = _stat_segments(path, meta)
                if cached is None or cached[:2] != (meta, files):
                    searcher = _open(path, meta)
                    _stat_segments(path, meta)  # tantivy does not notice if the positions are gone
                    cached = meta, files, searcher
                _searchers[path] = cached
                return cached[2]
            except (OSError, ValueError):
                attempts += 1
                if attempts == MAX_ATTEMPTS or (path / META).read_bytes() == meta:
                    raise


def close_searchers(path: Path) -> None:
    """Drop the cached searcher for `path`, as Windows cannot delete a file that is mapped."""
    with _lock:
        _searchers.pop(path, None)


def _stat_segments(path: Path, meta: bytes) -> _FileStates:
    """Return the size and the modification time of each file of a commit."""
    stats = {name: (path / name).stat() for name in schema.segment_files(meta)}
    return {name: (stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}


def _open(path: Path, meta: bytes) -> tantivy.Searcher:
    for name in schema.segment_files(meta):
        (path / name).open("rb").close()  # tantivy would report a PermissionError as a bad file
    if os.access(path / schema.META_LOCK, os.W_OK) and os.access(path / schema.MANAGED, os.R_OK):
        return schema.open_index(path).searcher()
    return _open_without_writing(path, meta)


def _open_without_writing(path: Path, meta: bytes) -> tantivy.Searcher:
    """Open the index through links in a temporary folder, where tantivy can make its lock file."""
    try:
        links = Path(mkdtemp())
        try:
            (links / META).write_bytes(meta)
            for name in schema.segment_files(meta):
                (links / name).symlink_to(path / name)
            return schema.open_index(links).searcher()
        finally:
            schema.delete_index_folder(links)
    except OSError as error:
        raise IndexUnavailableError(
            f"cannot open the search index in {path}: an account that may only read it needs a"
            f" temporary folder ({error.strerror}). Set TMPDIR to a folder that it may write in"
        ) from error
