"""The files of a mirror on disk. Only what it wrote itself is ever replaced or removed."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from spinrag.export.mirror.manifest import File, Manifest
from spinrag.system.atomic_file import AtomicFile, remove_stale_drafts
from spinrag.system.permissions import GROUP_AND_OTHERS, make_folders, restrict

LEDGER = ".spinrag-mirror"
MAX_NAMED = 100


class Tree:
    def __init__(self, root: Path, ledger: Manifest, collection: Path, is_private: bool) -> None:
        self.root = root
        self._ledger = ledger
        self._collection = collection
        self.written = self.removed = self.kept = 0
        self.kept_paths: list[str] = []
        self._is_private = is_private
        remove_stale_drafts(root)

    def is_free(self, path: str) -> bool:
        return not os.path.lexists(self.root / path)

    def is_folder(self, path: str) -> bool:
        """One that may be written to: no way out of the tree, nor into the collection."""
        there = self.root / path
        is_link = there.is_symlink() or getattr(there, "is_junction", bool)()
        return there.is_dir() and not is_link and not there.samefile(self._collection)

    def is_current(self, file: File, source: bytes) -> bool:
        """Return whether the file needs no writing. One that others must not read is written."""
        there = self.root / file.path
        if file.source != source or _stamp(there) != file.stamp:
            return False
        return not (self._is_private and there.lstat().st_mode & GROUP_AND_OTHERS)

    def write(self, file: File, pieces: Iterable[bytes], source: bytes = b"") -> None:
        """All or nothing."""
        there = self.root / file.path
        if (former := self._our_digest(file)) is None:
            self._keep(file)
            return
        digest = hashlib.sha256()
        with AtomicFile(self.root, 0o600 if self._is_private else 0o666) as draft:
            for piece in pieces:
                digest.update(piece)
                draft.file.write(piece)
            draft.file.flush()
            is_new = digest.digest() != former
            stamp = _stamp_of(os.fstat(draft.file.fileno())) if is_new else _stamp(there)
            self._ledger.save(
                file._replace(digest=digest.digest(), former=former, stamp=stamp, source=source)
            )
            make_folders(self.root, Path(file.path).parent, self._is_private)
            if is_new:
                draft.publish(there)
                self.written += 1
            elif self._is_private:
                restrict(there)

    def remove(self, file: File) -> None:
        if self._our_digest(file) is None:
            self._keep(file)
        elif not self.is_free(file.path):
            (self.root / file.path).unlink()
            self.removed += 1
        self._ledger.drop_file(file.url)

    def remove_folder(self, path: str) -> None:
        if self._is_reachable(path):
            with suppress(OSError):  # it holds something of the user's
                (self.root / path).rmdir()

    def _our_digest(self, file: File) -> bytes | None:
        """Of what is at its path: empty if nothing is, and None if that is not for us to touch."""
        there = self.root / file.path
        if not self._is_reachable(file.path):
            return None
        if self.is_free(file.path):
            return b""
        if there.is_symlink() or not there.is_file():
            return None
        if _stamp(there) == file.stamp:
            return file.digest
        with there.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").digest()
        was_cut_off = file.digest and not there.stat().st_size  # as a power failure leaves it
        return digest if was_cut_off or digest in (file.digest, file.former) else None

    def _is_reachable(self, path: str) -> bool:
        """The ledger lies in the tree, so its paths are trusted no more than the tree is."""
        there = Path(path)
        if there.anchor or ".." in there.parts:
            return False
        return all(self.is_free(up) or self.is_folder(up) for up in map(str, there.parents))

    def _keep(self, file: File) -> None:
        self.kept += 1
        if len(self.kept_paths) < MAX_NAMED:
            self.kept_paths.append(file.path)


def _stamp(path: Path) -> str:
    try:
        return _stamp_of(path.lstat())
    except OSError:
        return "none"


def _stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"
