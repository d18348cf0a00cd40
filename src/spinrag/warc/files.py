"""Opening WARC files: plain, packed by record or as a whole, or inside a WACZ."""

import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from spinrag.extract.signatures import ZIP_MAGIC
from spinrag.model.errors import UsageError
from spinrag.system.decompress import GZIP_MAGIC

READ_BYTES = 1 << 14  # what is left of it is copied at the end of each gzip member
BUFFER_BYTES = 1 << 16

FAULTS = (OSError, EOFError, zlib.error, BadZipFile)
"""What reading a damaged file raises. EOFError says that it is only cut short."""


class WarcSource(NamedTuple):
    path: Path
    member: str = ""
    """Its name inside a WACZ."""

    def __str__(self) -> str:
        return f"{self.path} ({self.member})" if self.member else str(self.path)


class GzipStream(io.RawIOBase):
    """Unlike gzip's reader, it tells how far the checksums have vouched for what it gave."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._input = file.read(READ_BYTES)
        self._is_packed = self._input.startswith(GZIP_MAGIC)
        self._member: Any = None
        self._given = 0
        self._fault: Exception | None = None
        self.vouched = 0

    @property
    def offset(self) -> int:
        """In the file."""
        return self._file.tell() - len(self._input)

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._given

    def readinto(self, buffer: Any) -> int:
        """After a fault, every read raises it."""
        if self._fault:
            raise self._fault
        try:
            data = self._next(len(buffer))
        except FAULTS as fault:
            self._fault = fault
            raise
        self._given += len(data)
        if not self._member:
            self.vouched = self._given
        buffer[: len(data)] = data
        return len(data)

    def _next(self, limit: int) -> bytes:
        while True:
            self._input = self._input or self._file.read(READ_BYTES)
            is_at_end = not self._input
            if data := self._unpack(limit) if self._is_packed else self._take(limit):
                return data
            if is_at_end and self._member:
                raise EOFError
            if is_at_end:
                return b""

    def _take(self, limit: int) -> bytes:
        data, self._input = self._input[:limit], self._input[limit:]
        return data

    def _unpack(self, limit: int) -> bytes:
        if not self._member:
            self.vouched = self._given
            self._input = self._input.lstrip(b"\0")  # tape and disk tools pad files
            if not self._input:
                return b""
            self._member = zlib.decompressobj(16 + zlib.MAX_WBITS)
        data: bytes = self._member.decompress(self._input, limit)
        self._input = self._member.unconsumed_tail
        if self._member.eof:
            self._input, self._member = self._member.unused_data, None
        return data


@contextmanager
def opened(source: WarcSource) -> Iterator["io.BufferedReader[GzipStream]"]:
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(source.path.open("rb"))
        if source.member:
            file = stack.enter_context(stack.enter_context(ZipFile(file)).open(source.member))
        yield io.BufferedReader(GzipStream(file), BUFFER_BYTES)


def sources_in(path: Path) -> list[WarcSource]:
    """Raises UsageError unless `path` starts like a WARC file, or is a WACZ that holds some."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder; name the files in it, as in {path / '*.warc.gz'}")
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is no plain file; save it first, as it may be read twice")
    try:
        with path.open("rb") as file:
            is_zip = file.read(len(ZIP_MAGIC)) == ZIP_MAGIC
        sources = _members(path) if is_zip else [WarcSource(path)]
        for source in sources:
            with opened(source) as stream:
                _check_start(source, stream.read(16))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from None
    except (*FAULTS, RuntimeError) as error:  # RuntimeError: a zip that is encrypted, or too new
        raise UsageError(f"cannot unpack {path}: {str(error) or 'it is cut short'}") from None
    return sources


def _members(path: Path) -> list[WarcSource]:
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
