"""Holding archive/index.cdxj against the table captures, from which it is written."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

from spinrag.store import settings
from spinrag.store.archive import cdxj, files
from spinrag.store.db.database import Database
from spinrag.store.location import archive_folder

MAX_LINE_BYTES = 1 << 20


def cdxj_damage(db: Database) -> Iterator[str]:
    """Yield a sentence for each copy of the index that is damaged. Call it outside a snapshot.

    The index is written when a crawl ends, so it may lack newer captures. It may also be replaced
    at this moment. So it must have all that the store said it had before it was opened, and
    nothing that the store lacks afterwards.
    """
    match settings.get(db, "cdxj"):
        case [int(last), int(), None | str() as bucket]:
            pass
        case _:
            return
    path = archive_folder(db) / cdxj.NAME
    with ExitStack() as opened:
        copies: dict[str, BinaryIO | None] = {}
        if path.exists() or not bucket:
            copies[str(path)] = opened.enter_context(path.open("rb")) if path.exists() else None
        if bucket:
            remote = files.bucket_at(bucket)
            size = remote.size(cdxj.NAME)
            file = None if size is None else opened.enter_context(remote.open(cdxj.NAME, size))
            copies[f"{bucket}/{cdxj.NAME}"] = file
        with db.snapshot():
            newest = db.value("SELECT max(id) FROM captures") or 0
            faults = [
                f"{name} does not agree with the archive." if file else f"{name} is missing."
                for name, file in copies.items()
                if newest and not (file and _agrees(db, file, last, newest))
            ]
    yield from faults


def _agrees(db: Database, file: BinaryIO, last: int, newest: int) -> bool:
    required, allowed = cdxj.lines(db, last), cdxj.lines(db, newest)
    wanted = next(required, None)
    while line := file.readline(MAX_LINE_BYTES):
        if line not in allowed:  # this consumes `allowed` up to the line, so order counts too
            return False
        if line == wanted:
            wanted = next(required, None)
    return wanted is None
