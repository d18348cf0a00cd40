"""The lines of a log file, gzipped or not."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

from spinrag.store.foreign.files import BUFFER_BYTES, Unpacking

MAX_LINE_CHARACTERS = 20_000


def lines_in(file: IO[bytes]) -> Iterator[str]:
    """A longer line is cut. Raises one of `files.FAULTS` where the file is damaged."""
    stream = io.BufferedReader(Unpacking(file), BUFFER_BYTES)
    is_wide = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    read = io.TextIOWrapper(stream, "utf-16" if is_wide else "utf-8-sig", "replace").readline
    while line := read(MAX_LINE_CHARACTERS):
        yield line.strip()
        while len(line) == MAX_LINE_CHARACTERS and not line.endswith("\n"):
            line = read(MAX_LINE_CHARACTERS)  # a client wrote the rest, and may mimic a line in it
