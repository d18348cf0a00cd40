"""Opens WARC files that are plain, gzipped by record or as a whole, or inside a WACZ."""

import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

from spinrag.extract.signatures import ZIP_MAGIC
from spinrag.model.errors import UsageError
from spinrag.system.decompress import DecompressionError, GzipStream

BUFFER_BYTES = 1 << 16

READ_ERRORS = (OSError, EOFError, DecompressionError, zlib.error, BadZipFile)
"""Reading a damaged file raises one of these. EOFError means that it is only cut short."""


class WarcSource(NamedTuple):
    """The location of a WARC file."""

    path: Path
    member: str = ""
    """This is its name inside a WACZ, if it is in one."""

    def __str__(self) -> str:
        return f"{self.path} ({self.member})" if self.member else str(self.path)


@contextmanager
def open_warc(source: WarcSource) -> Iterator["io.BufferedReader[GzipStream]"]:
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(source.path.open("rb"))
        if source.member:
            file = stack.enter_context(stack.enter_context(ZipFile(file)).open(source.member))
        yield io.BufferedReader(GzipStream(file), BUFFER_BYTES)


def find_warc_sources(path: Path) -> list[WarcSource]:
    """Return the WARC files at `path`. Raise UsageError unless it is one, or a WACZ with some."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder; name the files in it, as in {path / '*.warc.gz'}")
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a regular file; save it first, as it may be read twice")
    try:
        with path.open("rb") as file:
            is_zip = file.read(len(ZIP_MAGIC)) == ZIP_MAGIC
        sources = _list_wacz_members(path) if is_zip else [WarcSource(path)]
        for source in sources:
            with open_warc(source) as stream:
                _check_start(source, stream.read(16))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from None
    except (*READ_ERRORS, RuntimeError) as error:  # zipfile raises the latter if it is encrypted
        raise UsageError(f"cannot decompress {path}: {str(error) or 'it is cut short'}") from None
    return sources


def _list_wacz_members(path: Path) -> list[WarcSource]:
    with ZipFile(path) as package:
        names = [name for name in package.namelist() if name.endswith((".warc", ".warc.gz"))]
    if not names:
        raise UsageError(f"{path} is a zip file with no WARC file in it")
    return [WarcSource(path, name) for name in names]


def _check_start(source: WarcSource, start: bytes) -> None:
    if not start:
        raise UsageError(f"{source} is empty")
    if start.startswith(b"filedesc:"):
        raise UsageError(f"{source} is an ARC file; `warcio recompress` turns it into WARC")
    if not start.lstrip().startswith(b"WARC/"):
        raise UsageError(f"{source} is not a WARC file, plain or gzipped, and not a WACZ")
