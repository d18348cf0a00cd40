"""Reads the lines of a log file, which may be gzipped."""

import io
from collections.abc import Iterator
from typing import IO

import webencodings

from spinrag.system.decompress import GzipStream

MAX_LINE_CHARACTERS = 20_000


def read_log_lines(file: IO[bytes]) -> Iterator[str]:
    """Yield the lines, and cut long ones. Damage raises one of the errors in `warc.files`."""
    stream = GzipStream(file)
    decoder = io.IncrementalNewlineDecoder(webencodings.IncrementalDecoder("utf-8"), translate=True)
    rest = ""
    while block := stream.read(MAX_LINE_CHARACTERS):
        # The rest of a long line is dropped, as a client could forge a log entry in it.
        *lines, rest = (rest[:MAX_LINE_CHARACTERS] + decoder.decode(block)).split("\n")
        if lines:
            lines[0] = lines[0][:MAX_LINE_CHARACTERS]
        yield from map(str.strip, lines)
    if rest:
        yield rest[:MAX_LINE_CHARACTERS].strip()
