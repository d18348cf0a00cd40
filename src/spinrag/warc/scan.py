"""Reads a WARC file record by record, and checks each against its checksum and its digests."""

from collections.abc import Callable, Iterator
from hashlib import sha1
from typing import BinaryIO, NamedTuple

from spinrag.fetch.http.head import parse_head
from spinrag.model.network.response import Headers
from spinrag.warc.record_reader import RECORD_ERRORS, RecordReader
from spinrag.warc.write import format_digest


class ScannedRecord(NamedTuple):
    """A record that passed every check."""

    start: int
    length: int
    fields: Headers
    status: int
    """This is the status of the HTTP response in it, or 0 if it has none."""
    headers: Headers
    payload_size: int


class DamagedRange(NamedTuple):
    """A range of bytes in which no valid record starts."""

    start: int
    length: int


def scan(
    file: BinaryIO, size: int, next_start: Callable[[int], int | None]
) -> Iterator[ScannedRecord | DamagedRange]:
    """Yield what the first `size` bytes of a file hold, in order.

    After damage, `next_start` says where the next known record begins. Searching for one instead
    could take an archived WARC file for a part of this one.
    """
    offset = 0
    while offset < size:
        found: ScannedRecord | DamagedRange | None = read_record(file, offset, size)
        if found is None:
            found = DamagedRange(offset, min(next_start(offset) or size, size) - offset)
        yield found
        offset += found.length


def read_record(file: BinaryIO, start: int, end: int) -> ScannedRecord | None:
    """Return the record that begins at `start`. Return None if no whole one ends by `end`."""
    try:
        record = RecordReader(file, start, end)
        block, payload = sha1(record.head), sha1()
        for piece in record.payload():
            block.update(piece)
            payload.update(piece)
    except RECORD_ERRORS:
        return None
    fields = record.fields
    if fields.get("warc-block-digest") != format_digest(block.digest()):
        return None
    if fields.get("warc-type") in ("response", "resource"):
        if fields.get("warc-payload-digest") != format_digest(payload.digest()):
            return None
    status, headers = parse_head(record.head.splitlines())
    return ScannedRecord(start, record.length, fields, status, headers, record.payload_size)
