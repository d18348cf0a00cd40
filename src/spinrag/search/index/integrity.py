"""Checks the files of a published index, without changing any of them."""

import json
import math
import os
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from spinrag.search.index import schema
from spinrag.search.index.read_only import cached_searcher, close_searchers
from spinrag.search.index.schema import ANCHORS, CHECKPOINT, META, STATIC_SCORES, DamagedIndexError
from spinrag.search.signals.static_scores import open_scores
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls

QUICK_CHECK_BYTES = 20_000_000  # checksums of larger files would delay every resumed crawl
READ_BYTES = 1 << 20
MAX_FOOTER_BYTES = 10_000

_TRAILER_BYTES = 8  # a file ends with a footer in JSON, the footer's length and a magic number


def index_damage(location: CollectionLocation, db: Database) -> list[str]:
    """Return one sentence for each fault in the search index, or nothing if it is intact.

    This reads every file to its end, takes no lock, and works beside a crawl. An index that was
    never built, or that has the layout of another release, is not damaged. A file that this
    account may not read is no damage either, and raises IndexUnavailableError.
    """
    index = location.index
    checkpoint = schema.IndexCheckpoint(index, db.identity)
    if checkpoint.is_of_another_layout():
        return []
    if not any((index / name).exists() for name in (META, CHECKPOINT, STATIC_SCORES)):
        return []
    return [
        *_check_checkpoint(checkpoint, db),
        *_check_files(index, math.inf),
        *_check_static_scores(index),
    ]


def passes_quick_check(index: Path) -> bool:
    """Return whether the index opens, and all but its largest files have the right checksum."""
    return not any(_check_files(index, QUICK_CHECK_BYTES))


def _check_checkpoint(checkpoint: schema.IndexCheckpoint, db: Database) -> Iterator[str]:
    file, position = checkpoint.path / CHECKPOINT, checkpoint.read()
    if position is None:
        yield f"{file} is missing or garbled, or it belongs to another store."
    elif position > urls.last_change(db):
        yield f"{file} says that the index holds changes that the store does not have."


def _check_files(index: Path, max_bytes: float) -> Iterator[str]:
    yield from _check_segments(index, max_bytes)
    if (index / STATIC_SCORES).exists() or (index / ANCHORS / META).exists():
        yield from _check_segments(index / ANCHORS, max_bytes)


def _check_segments(path: Path, max_bytes: float) -> list[str]:
    """Check the tantivy index in `path`."""
    try:
        with schema.detect_damage():
            files = [path / name for name in schema.segment_files((path / META).read_bytes())]
    except DamagedIndexError:
        return [f"{path / META} is missing or garbled."]
    faults = [f"{file} has a wrong checksum." for file in files if _is_corrupt(file, max_bytes)]
    try:
        with schema.detect_damage():
            missing = [file for file in files if not file.exists()]
            # A file that a crawl has merged away meanwhile is no longer part of the last commit.
            current = schema.segment_files((path / META).read_bytes())
            faults += [f"{file} is missing." for file in missing if file.name in current]
            if not faults:
                close_searchers(path)
                cached_searcher(path)
    except DamagedIndexError as error:
        faults.append(f"{path} cannot be opened: {error}")
    return faults


def _is_corrupt(path: Path, max_bytes: float) -> bool:
    """Return whether a file differs from the checksum that tantivy put in its footer."""
    try:
        with schema.detect_damage():
            return not _has_right_checksum(path, max_bytes)
    except DamagedIndexError as error:
        return not isinstance(error.__cause__, FileNotFoundError)


def _has_right_checksum(path: Path, max_bytes: float) -> bool:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > max_bytes:
            return True
        file.seek(max(0, size - MAX_FOOTER_BYTES))
        tail = file.read()
        footer_bytes = _TRAILER_BYTES + int.from_bytes(tail[-_TRAILER_BYTES:-4], "little")
        footer = json.loads(tail[-footer_bytes:-_TRAILER_BYTES])
        file.seek(0)
        checksum, remaining = 0, size - footer_bytes
        for block in iter(partial(file.read, READ_BYTES), b""):
            checksum = zlib.crc32(block[: max(0, remaining)], checksum)
            remaining -= len(block)
    return isinstance(footer, dict) and footer.get("crc") == checksum


def _check_static_scores(index: Path) -> Iterator[str]:
    if (index / STATIC_SCORES).exists():
        with open_scores(index) as table:
            if not table.are_intact():
                yield f"{index / STATIC_SCORES} is cut short or garbled."
    elif (index / ANCHORS / META).exists():
        yield f"{index / STATIC_SCORES} is missing."
