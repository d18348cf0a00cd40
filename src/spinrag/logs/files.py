"""The lines of a log file, gzipped or not."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

from spinrag.warc.files import BUFFER_BYTES, GzipStream

MAX_LINE_CHARACTERS = 20_000


def lines_in(file: IO[bytes]) -> Iterator[str]:
    """A longer line is cut. Raises one of `files.FAULTS` where the file is damaged."""
    stream = io.BufferedReader(GzipStream(file), BUFFER_BYTES)
    is_wide = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    decoder = codecs.getincrementaldecoder("utf-16" if is_wide else "utf-8-sig")("replace")
    decode, rest = io.IncrementalNewlineDecoder(decoder, translate=True).decode, ""
    while block := stream.read1(MAX_LINE_CHARACTERS):
        # A client wrote what is cut off, and may mimic a line in it.
        *lines, rest = (rest[:MAX_LINE_CHARACTERS] + decode(block)).split("\n")
        if lines:
            lines[0] = lines[0][:MAX_LINE_CHARACTERS]
        yield from map(str.strip, lines)
    if rest:
        yield rest[:MAX_LINE_CHARACTERS].strip()
