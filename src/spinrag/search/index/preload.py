"""Reads the index once when a server starts, so that the operating system has it in its cache.

Otherwise each new word of a query waits for the disk, once for every field and segment.
"""

import time
from contextlib import suppress
from pathlib import Path

PRELOAD_SECONDS = 3  # requests wait for this long at most, however large the index is
READ_BYTES = 1 << 20
STORED_FIELDS_SUFFIX = ".store"  # these files are large, and few queries read them


def preload(index: Path, seconds: float = PRELOAD_SECONDS) -> int:
    """Read the files of an index, the smallest first, and return the number of bytes read.

    The term dictionaries and the lengths of the fields are small, and every query needs them.
    """
    deadline, total = time.monotonic() + seconds, 0
    for _, path in sorted(_sizes(index)):
        with suppress(OSError), path.open("rb", buffering=0) as file:
            while time.monotonic() < deadline and (piece := file.read(READ_BYTES)):
                total += len(piece)
    return total


def _sizes(index: Path) -> list[tuple[int, Path]]:
    found = []
    with suppress(OSError):  # a running crawl deletes files, and a search reports any real fault
        for path in index.rglob("*"):
            if path.suffix != STORED_FIELDS_SUFFIX and path.is_file():
                found.append((path.stat().st_size, path))
    return found
