"""Lets tantivy write in a draft folder, and publishes each commit for searching.

tantivy never writes in `index/`. It would replace `meta.json` there with a file that only its owner
can read, and delete segments at moments of its own choice. It writes in a draft folder instead,
which starts with hard links to the published segments, or empty for a rebuild. To publish a commit
is to link its new segments into `index/` and then to replace `meta.json` in one step. So `index/`
holds a whole commit at every moment, whenever the writer is killed.
"""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from spinrag.search.index import schema
from spinrag.search.index.read_only import close_searchers
from spinrag.search.index.schema import ANCHORS, CHECKPOINT, MANAGED, META, META_LOCK, STATIC_SCORES
from spinrag.system.atomic_file import atomic_replace, sync_to_disk

MAX_ATTEMPTS = 100  # linking a commit fails only if a merge ends at that very moment

_NEVER_STALE = {META, MANAGED, META_LOCK, CHECKPOINT, STATIC_SCORES, ANCHORS}


class IndexDraft:
    """The folder in which tantivy writes. Only the holder of the index lock may make one."""

    def __init__(self, index: Path) -> None:
        self._index = index
        self._parent = index.with_name(f".{index.name}-draft")
        self.discard()  # a writer that was killed has left its draft
        self.path = self._parent / os.urandom(4).hex()  # Windows may not have let us delete that
        self._parent.mkdir(0o700, exist_ok=True)  # only the writer reads it
        self.path.mkdir()
        index.mkdir(exist_ok=True)

    def start_from_published(self) -> None:
        """Fill the draft with the published pages, so that a writer can go on from them."""
        meta = _link_last_commit(self._index, self.path)
        files = schema.segment_files(meta)
        (self.path / META).write_bytes(meta)
        (self.path / MANAGED).write_text(json.dumps([META, *files]))
        # A killed writer may have left a file of deletions, under a name that will be used again.
        _delete_stale(self._index, files)
        if (anchors := self._index / ANCHORS / META).exists():
            _publish(anchors.parent, anchors.parent)  # its mode may not be that of the umask yet

    def publish_pages(self) -> None:
        """Let searches see the last commit of the pages."""
        _publish(self.path, self._index)

    def publish_link_analysis(self) -> None:
        """Let searches see the anchor text and the static scores that link analysis wrote."""
        _publish(self.path / ANCHORS, self._index / ANCHORS)
        _replace(self._index / STATIC_SCORES, (self.path / STATIC_SCORES).read_bytes())

    def discard(self) -> None:
        schema.delete_index_folder(self._parent)


def _publish(source: Path, target: Path) -> None:
    """Make `target` a tantivy index that holds the last commit of `source`, and nothing else."""
    target.mkdir(exist_ok=True)
    meta = _link_last_commit(source, target)
    files = schema.segment_files(meta)
    if not (target / META_LOCK).exists():
        (target / META_LOCK).touch()
    _replace(target / MANAGED, json.dumps([META, *files]).encode())
    _replace(target / META, meta, is_durable=True)  # or a power cut could lose indexed pages
    _delete_stale(target, files)


def _link_last_commit(source: Path, target: Path) -> bytes:
    """Link the segments of the last commit into `target`, and return the commit's meta.json."""
    for _ in range(MAX_ATTEMPTS):
        meta = (source / META).read_bytes()
        try:
            for name in schema.segment_files(meta):
                if not (target / name).exists():
                    _link_or_copy(source / name, target / name)
            return meta
        except FileNotFoundError:
            if (source / META).read_bytes() == meta:  # otherwise a merge has replaced the segment
                raise
    raise OSError(f"{source} keeps changing")


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # the file system has no hard links, or the index is on a disk of its own
        shutil.copyfile(source, target)
        sync_to_disk(target)


def _replace(path: Path, content: bytes, is_durable: bool = False) -> None:
    """Replace a file in one step, with one that has the mode that the umask allows."""
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    draft.write_bytes(content)
    with suppress(OSError):
        if path.read_bytes() == content and path.stat().st_mode == draft.stat().st_mode:
            draft.unlink()
            return
    if is_durable:
        sync_to_disk(draft)
    atomic_replace(draft, path)
    if is_durable:
        with suppress(OSError):  # some file systems cannot sync a folder
            sync_to_disk(path.parent)


def _delete_stale(folder: Path, current: list[str]) -> None:
    """Delete the files of earlier commits. Searches that have them open can still read them."""
    if stale := {file.name for file in folder.iterdir()} - _NEVER_STALE - set(current):
        close_searchers(folder)
    for name in stale:
        with suppress(OSError):  # Windows keeps a file that another process maps, until next time
            (folder / name).unlink()
