"""Write and remove the files of a mirror."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from spinrag.export.mirror.manifest import Manifest, MirrorFile
from spinrag.system.atomic_file import AtomicFile, remove_stale_temporary_files
from spinrag.system.permissions import GROUP_AND_OTHERS, make_folders, restrict

MANIFEST_NAME = ".spinrag-mirror"
MAX_REPORTED_PATHS = 100


class MirrorTree:
    """The files of a mirror on disk. It replaces or removes only files that it wrote itself."""

    def __init__(self, root: Path, manifest: Manifest, collection: Path, is_private: bool) -> None:
        self.root = root
        self._manifest = manifest
        self._collection = collection
        self.written = self.removed = self.kept = 0
        self.kept_paths: list[str] = []
        self._is_private = is_private
        remove_stale_temporary_files(root)

    def is_free(self, path: str) -> bool:
        return not os.path.lexists(self.root / path)

    def is_folder(self, path: str) -> bool:
        """Return whether this is a real folder: neither a link, nor the collection's folder."""
        full_path = self.root / path
        is_link = full_path.is_symlink() or getattr(full_path, "is_junction", bool)()
        return full_path.is_dir() and not is_link and not full_path.samefile(self._collection)

    def is_current(self, file: MirrorFile, source: bytes) -> bool:
        """Return whether the file is up to date. A private file that others can read is not."""
        full_path = self.root / file.path
        if file.source != source or _stamp(full_path) != file.stamp:
            return False
        return not (self._is_private and full_path.lstat().st_mode & GROUP_AND_OTHERS)

    def write(self, file: MirrorFile, pieces: Iterable[bytes], source: bytes = b"") -> None:
        """Write the file atomically, unless someone else has changed it."""
        full_path = self.root / file.path
        if (former := self._digest_if_ours(file)) is None:
            self._record_skipped(file)
            return
        digest = hashlib.sha256()
        with AtomicFile(self.root, 0o600 if self._is_private else 0o666) as draft:
            for piece in pieces:
                digest.update(piece)
                draft.file.write(piece)
            draft.file.flush()
            is_new = digest.digest() != former
            stamp = _stamp_of(os.fstat(draft.file.fileno())) if is_new else _stamp(full_path)
            self._manifest.save(
                file._replace(digest=digest.digest(), former=former, stamp=stamp, source=source)
            )
            make_folders(self.root, Path(file.path).parent, self._is_private)
            if is_new:
                draft.publish(full_path)
                self.written += 1
            elif self._is_private:
                restrict(full_path)

    def remove(self, file: MirrorFile) -> None:
        if self._digest_if_ours(file) is None:
            self._record_skipped(file)
        elif not self.is_free(file.path):
            (self.root / file.path).unlink()
            self.removed += 1
        self._manifest.drop_file(file.url)

    def remove_folder(self, path: str) -> None:
        if self._is_reachable(path):
            with suppress(OSError):  # it holds something of the user's
                (self.root / path).rmdir()

    def _digest_if_ours(self, file: MirrorFile) -> bytes | None:
        """Return the digest of the file on disk: empty if it is absent, None if it is not ours."""
        full_path = self.root / file.path
        if not self._is_reachable(file.path):
            return None
        if self.is_free(file.path):
            return b""
        if full_path.is_symlink() or not full_path.is_file():
            return None
        if _stamp(full_path) == file.stamp:
            return file.digest
        with full_path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").digest()
        was_cut_off = file.digest and not full_path.stat().st_size  # as a power failure leaves it
        return digest if was_cut_off or digest in (file.digest, file.former) else None

    def _is_reachable(self, path: str) -> bool:
        """Return whether the path stays in the tree. Anyone may have edited the manifest."""
        full_path = Path(path)
        if full_path.anchor or ".." in full_path.parts:
            return False
        return all(self.is_free(up) or self.is_folder(up) for up in map(str, full_path.parents))

    def _record_skipped(self, file: MirrorFile) -> None:
        self.kept += 1
        if len(self.kept_paths) < MAX_REPORTED_PATHS:
            self.kept_paths.append(file.path)


def _stamp(path: Path) -> str:
    try:
        return _stamp_of(path.lstat())
    except OSError:
        return "none"


def _stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"
