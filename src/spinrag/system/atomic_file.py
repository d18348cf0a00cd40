"""Writes a temporary file, and then puts it in the place of one that others may be reading.

On Linux the file has no name until it is finished, so a kill leaves nothing behind. Elsewhere it
has a name and a lock, and the next run removes the files whose locks are free.
"""

import os
import secrets
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Self

if sys.platform != "win32":
    import fcntl

PAUSE_SECONDS = 0.02
# Windows refuses while anybody has the old file open or mapped, be it a search or a virus scanner.
RETRIES = 500 if sys.platform == "win32" else 0
NAME_ATTEMPTS = 10

_PREFIX = ".spinrag-"
_NAME_BYTES = 4
_DESCRIPTORS = Path("/proc/self/fd")


def atomic_replace(temporary: Path, path: Path) -> None:
    """Rename `temporary` to `path`. On Windows, wait while another program has `path` open."""
    for _ in range(RETRIES):
        with suppress(PermissionError):
            temporary.replace(path)
            return
        time.sleep(PAUSE_SECONDS)
    temporary.replace(path)


class AtomicFile:
    """A new file in `folder` that is gone after the `with` block, unless it was published.

    It is created with `mode`, less the umask.
    """

    def __init__(self, folder: Path, mode: int = 0o666) -> None:
        self._folder = folder
        self._name: Path | None = None
        descriptor = _open_unnamed(folder, mode)
        if descriptor is None:
            descriptor = self._open_named(mode)
        self.file: BinaryIO = os.fdopen(descriptor, "wb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self.file.close()
        finally:
            if self._name:
                self._name.unlink(missing_ok=True)

    def publish(self, path: Path) -> None:
        """Make this the file at `path` in one step, replacing any that is there."""
        self.file.flush()
        if self._name is None:
            with suppress(FileExistsError):
                self._link(path)
                return
            self._name = self._new_name()  # a link cannot replace a file, but a rename can
            self._link(self._name)
        if sys.platform == "win32":
            self.file.close()
        atomic_replace(self._name, path)
        self._name = None

    def _link(self, path: Path) -> None:
        # Python calls linkat, which follows the link in /proc, only if it is given a descriptor.
        # The source is an absolute path, so the system ignores which descriptor that is.
        descriptor = self.file.fileno()
        os.link(_DESCRIPTORS / str(descriptor), path, src_dir_fd=descriptor)

    def _new_name(self) -> Path:
        return self._folder / f"{_PREFIX}{secrets.token_hex(_NAME_BYTES)}"

    def _open_named(self, mode: int) -> int:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        for _ in range(NAME_ATTEMPTS):
            self._name = self._new_name()
            descriptor = os.open(self._name, flags, mode)
            _lock(descriptor)
            if self._name.exists():  # unless another run removed it before it was locked
                return descriptor
            os.close(descriptor)
        raise FileNotFoundError(f"another program keeps removing new files in {self._folder}")


def _open_unnamed(folder: Path, mode: int) -> int | None:
    """Return None if the system or the file system has no unnamed files."""
    if hasattr(os, "O_TMPFILE") and _DESCRIPTORS.is_dir():
        with suppress(OSError):
            descriptor = os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
            _lock(descriptor)
            return descriptor
    return None


def _lock(descriptor: int) -> None:
    if sys.platform != "win32":  # there, an open file cannot be removed anyway
        with suppress(OSError):  # without locks, no temporary file is ever removed as stale
            fcntl.flock(descriptor, fcntl.LOCK_EX)


def remove_stale_temporary_files(folder: Path) -> None:
    """Remove the temporary files that killed runs left in `folder`, but none that is in use."""
    for path in folder.glob(_PREFIX + "[0-9a-f]" * (2 * _NAME_BYTES)):
        with suppress(OSError):
            if path.is_symlink() or not path.is_file():
                continue
            if sys.platform == "win32":
                path.unlink()
                continue
            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                path.unlink()


def sync_to_disk(path: Path) -> None:
    """Make a file, or the names in a folder, survive a power cut."""
    if os.name == "posix" or not path.is_dir():  # Windows cannot open a folder, and has no need to
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_WRONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
