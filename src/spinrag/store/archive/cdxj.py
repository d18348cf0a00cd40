"""Writes archive/index.cdxj, the index through which replay tools find records."""

import json
import os
import time
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from spinrag.model.errors import disk_full_error
from spinrag.store import settings
from spinrag.store.archive import ownership
from spinrag.store.archive.files import COLUMNS, Warc
from spinrag.store.archive.s3 import Bucket
from spinrag.store.archive.uploads import send_local_files
from spinrag.store.db.database import Database, Row
from spinrag.store.location import archive_folder
from spinrag.system.atomic_file import AtomicFile, remove_stale_temporary_files
from spinrag.warc.surt import full_surt, may_be_truncated
from spinrag.warc.write import format_digest

NAME = "index.cdxj"
PAGE_ROWS = 2_000

# Replay tools would hand a 304 to the browser as it is, which then shows a blank page. Without its
# line they show the copy that it confirmed.
_IS_LISTED = "status != 304"


class CdxjExtent(NamedTuple):
    """What the archive holds at one moment. A crawl that goes on only adds to it."""

    last_capture: int
    files: list[Warc]


def extent(db: Database) -> CdxjExtent:
    """Read the last capture and the files in one statement, so that the two agree."""
    rows = db.rows(
        f"SELECT (SELECT max(id) FROM captures), {COLUMNS} FROM warcs WHERE size > 0 ORDER BY id"
    )
    return CdxjExtent(rows[0][0] or 0 if rows else 0, [Warc(*row[1:]) for row in rows])


def refresh(db: Database, bucket: str | None = None) -> None:
    """Bring the index in line with the store. The caller holds the crawl lock."""
    path = archive_folder(db) / NAME
    last = db.value(f"SELECT id FROM captures WHERE {_IS_LISTED} ORDER BY id DESC LIMIT 1")
    if (last is None and not path.exists()) or not (bucket or path.parent.is_dir()):
        return
    last = last or 0  # the index becomes empty if every capture was removed
    path.parent.mkdir(exist_ok=True)
    if bucket:
        ownership.claim(db, Bucket(bucket))
        send_local_files(db, bucket)
    if path.exists() and settings.get(db, "cdxj") == [last, path.stat().st_size, bucket]:
        return
    try:
        remove_stale_temporary_files(path.parent)
        with AtomicFile(path.parent) as temporary:
            temporary.file.writelines(lines(db, last))
            temporary.file.flush()
            os.fsync(temporary.file.fileno())
            temporary.publish(path)
    except OSError as error:
        raise disk_full_error(f"cannot write {path}: {error.strerror}") from error
    if bucket:
        Bucket(bucket).put(NAME, path)
    settings.put(db, "cdxj", [last, path.stat().st_size, bucket])


def invalidate(db: Database) -> None:
    """Make the next `refresh` write the index, since records have moved."""
    settings.put(db, "cdxj", None)


def lines(db: Database, last_capture: int) -> Iterator[bytes]:
    """Yield the lines of the index, sorted by their bytes."""
    for _, tied in groupby(_rows(db, last_capture), _sort_key):
        yield from sorted(map(_format_line, tied))


def _sort_key(row: Row) -> tuple[str, int]:
    """Return the part of a line's order that the store has sorted: its key and its second."""
    key, at = row[:2]
    return key, 0 if may_be_truncated(key) else int(at)


def _rows(db: Database, last_capture: int) -> Iterator[Row]:
    after: Row = ("", 0, 0)
    sql = f"""SELECT key, at, captures.id, url, iif(original IS NULL, media_type, 'warc/revisit'),
                     status, digest, length, start, name
              FROM captures {{sqlite:INDEXED BY captures_of_url}}
              {{sqlite:CROSS}} JOIN warcs ON warcs.id = warc
              WHERE (key, at, captures.id) > (?, ?, ?) AND captures.id <= ? AND {_IS_LISTED}
              ORDER BY key, at, captures.id LIMIT ?"""
    while rows := db.rows(sql, *after, last_capture, PAGE_ROWS):
        after = rows[-1][:3]
        yield from rows


def _format_line(row: Row) -> bytes:
    key, at, _, url, mime, status, digest, length, offset, name = row
    key = full_surt(url) if may_be_truncated(key) else key
    fields = {
        "url": url,
        "mime": mime or "unk",
        "status": str(status),
        "digest": format_digest(digest),
    }
    fields |= {"length": str(length), "offset": str(offset), "filename": name}
    return f"{key} {time.strftime('%Y%m%d%H%M%S', time.gmtime(at))} {json.dumps(fields)}\n".encode()
