"""Open an export's output so that a failed or killed export leaves the old file as it was."""

import os
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from spinrag.system.atomic_file import AtomicFile, remove_stale_temporary_files
from spinrag.system.permissions import GROUP_AND_OTHERS


@contextmanager
def replace_file(
    path: Path, is_private: bool = False, *, removes_stale_drafts: bool = True
) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` when the block ends without an error.

    It keeps the mode of the file that it replaces. If `is_private`, only its owner can read it.
    """
    mode = 0o600 if is_private else 0o666
    if path.is_symlink() or (path.exists() and not path.is_file()):  # such as /dev/stdout
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if is_private:
                _restrict_stream(file)
            yield file
        return
    try:
        if removes_stale_drafts:
            remove_stale_temporary_files(path.parent)
        with AtomicFile(path.parent, mode) as draft:
            if path.exists():
                _set_mode(draft.file, path.stat().st_mode, is_private)
            yield draft.file
            draft.publish(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def open_output(target: Path | BinaryIO, is_private: bool) -> AbstractContextManager[BinaryIO]:
    """Open a path for replacement, or pass on a stream that the caller has opened."""
    if isinstance(target, Path):
        return replace_file(target, is_private)
    if is_private:
        _restrict_stream(target)
    return nullcontext(target)


def _restrict_stream(stream: BinaryIO) -> None:
    """Deny other accounts access to the file behind `stream`. Pipes and terminals are skipped."""
    with suppress(OSError, AttributeError):  # it may have no file, or one of another account
        if stat.S_ISREG(mode := os.fstat(stream.fileno()).st_mode):
            _set_mode(stream, mode, is_private=True)


def _set_mode(file: BinaryIO, mode: int, is_private: bool) -> None:
    if os.name == "posix":
        os.fchmod(file.fileno(), stat.S_IMODE(mode) & ~(GROUP_AND_OTHERS if is_private else 0))
