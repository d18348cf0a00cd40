"""The files of a mirror on disk. Only what it wrote itself is ever replaced or removed."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from spinrag.store.archive.ledger import File, Ledger
from spinrag.store.drafts import put_in_place

LEDGER = ".spinrag-mirror"
DRAFT = ".spinrag-mirror-draft"
MAX_NAMED = 100


class Tree:
    def __init__(self, root: Path, ledger: Ledger, collection: Path) -> None:
        self.root = root
        self._ledger = ledger
        self._collection = collection
        self.written = self.removed = self.kept = 0
        self.kept_paths: list[str] = []

    def is_free(self, path: str) -> bool:
        return not os.path.lexists(self.root / path)

    def is_folder(self, path: str) -> bool:
        """One that may be written to: no way out of the tree, nor into the collection."""
        there = self.root / path
        is_link = there.is_symlink() or getattr(there, "is_junction", bool)()
        return there.is_dir() and not is_link and not there.samefile(self._collection)

    def is_current(self, file: File, source: bytes) -> bool:
        return file.source == source and _stamp(self.root / file.path) == file.stamp

    def write(self, file: File, pieces: Iterable[bytes], source: bytes = b"") -> None:
        """All or nothing."""
        there, draft = self.root / file.path, self.root / DRAFT
        if (former := self._our_digest(file)) is None:
            return self._keep(file)
        digest = hashlib.sha256()
        try:
            draft.unlink(missing_ok=True)
            with draft.open("xb") as stream:
                for piece in pieces:
                    digest.update(piece)
                    stream.write(piece)
            is_new = digest.digest() != former
            stamp = _stamp(draft if is_new else there)
            self._ledger.save(
                file._replace(digest=digest.digest(), former=former, stamp=stamp, source=source)
            )
            if is_new:
                there.parent.mkdir(parents=True, exist_ok=True)
                put_in_place(draft, there)
                self.written += 1
        finally:
            draft.unlink(missing_ok=True)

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
        status = path.lstat()
    except OSError:
        return "none"
    return f"{status.st_size} {status.st_mtime_ns}"
