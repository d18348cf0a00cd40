"""Replaces one WARC file by a copy that lacks the captures which are marked as removed.

The old file is only read, since `copy` may have made a hard link to it. The steps are:

1. The new name is listed in `obsolete_warcs`, so that the new file is deleted after a kill.
2. The new file is written, and uploaded if the old one is in a bucket.
3. One transaction points the store to the new file, and lists the old name instead.

A capture is followed by its request record, so the bytes from one capture up to the next belong
together, and are copied or left out as they are.
"""

import os
import re
import secrets
import shutil
import time
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

from spinrag.model.errors import SpinragError, disk_full_error
from spinrag.model.network.exchange import Exchange
from spinrag.store.archive import captures, cdxj, files
from spinrag.store.archive.captures import Capture
from spinrag.store.archive.s3 import Bucket
from spinrag.store.db.database import Database, Row
from spinrag.store.location import archive_folder
from spinrag.system.atomic_file import sync_to_disk
from spinrag.warc import write as warc_write
from spinrag.warc.record_reader import RECORD_ERRORS, RecordReader
from spinrag.warc.write import PIECE_BYTES, OriginalRecord

_NAME_ENDING = re.compile(r"(?<=\d{5})(-[0-9a-f]{8})?\.warc\.gz$|$")


class _Entry(NamedTuple):
    """A capture in the old file."""

    capture: Capture
    record: str
    original: str | None
    start: int
    length: int
    is_removed: bool
    loses_payload: bool  # it is a revisit of a capture that is marked as removed
    is_needed: bool  # it is marked as removed, but a revisit in another file still refers to it


def temporary_path(db: Database, name: str) -> Path:
    """Return where the file with this name lies while it is being written."""
    return archive_folder(db) / f".{name}.draft"


def rewrite(db: Database, warc_id: int, lost: list[int], damaged_at: Sequence[int] = ()) -> int:
    """Replace a file, and return the size of the old one, which is left for the caller to delete.

    `lost` has the ids of the files that no revisit may refer to. `damaged_at` has, in order, the
    offsets from which the bytes up to the next capture are damaged, and are left out.
    """
    [old] = files.where(db, "id = ?", warc_id)
    entries = _read_entries(db, warc_id)
    name = _NAME_ENDING.sub(f"-{secrets.token_hex(4)}.warc.gz", old.name, count=1)
    with db.transaction():
        db.run("INSERT INTO obsolete_warcs VALUES (?, ?)", name, old.bucket)
    try:
        moved, size = _Rewriter(db, old, lost).write(name, entries, damaged_at)
    except OSError as error:
        raise disk_full_error(f"cannot rewrite {old.display_path(db)}: {error.strerror}") from error
    left_out = {entry.capture.id for entry in entries} - {id for id, *_ in moved}
    with db.transaction(is_alone=True):
        db.with_values("DELETE FROM captures WHERE id IN ({values})", [(id,) for id in left_out])
        db.with_values(
            """WITH moved (id, start, length, original) AS ({values})
               UPDATE captures
               SET (start, length, original) = (moved.start, moved.length, moved.original)
               FROM moved WHERE captures.id = moved.id""",
            moved,
        )
        if moved:
            db.run("UPDATE warcs SET (name, size) = (?, ?) WHERE id = ?", name, size, warc_id)
            db.run("DELETE FROM obsolete_warcs WHERE name = ?", name)
        else:
            db.run("DELETE FROM warcs WHERE id = ?", warc_id)
        db.run("INSERT INTO obsolete_warcs VALUES (?, ?)", old.name, old.bucket)
        cdxj.invalidate(db)
    return old.size


def _read_entries(db: Database, warc_id: int) -> list[_Entry]:
    rows = db.rows(
        f"""SELECT {captures.COLUMNS}, record, original, start, length, is_removed,
                  original IS NOT NULL AND EXISTS (
                      SELECT 1 FROM captures AS other WHERE digest = captures.digest
                        AND original IS NULL AND record = captures.original AND is_removed),
                  is_removed AND EXISTS (
                      SELECT 1 FROM captures AS other
                      WHERE original = captures.record AND warc != captures.warc)
           FROM captures WHERE warc = ? ORDER BY start""",
        warc_id,
    )
    return [_Entry(Capture(*row[:9]), *row[9:]) for row in rows]


class _Rewriter:
    """Copies captures, and gives a payload to each revisit whose original is being removed."""

    def __init__(self, db: Database, old: files.Warc, lost: list[int]) -> None:
        self._db = db
        self._old = old
        self._lost = lost
        self._promoted: dict[tuple[bytes, bool], OriginalRecord] = {}

    def write(
        self, name: str, entries: list[_Entry], damaged_at: Sequence[int]
    ) -> tuple[list[Row], int]:
        """Write the new file. Return the rows of `_copy` for its captures, and its size."""
        db, old, moved = self._db, self._old, []
        path = temporary_path(db, name)
        path.parent.mkdir(exist_ok=True)
        ends = [*(entry.start for entry in entries[1:]), old.size]
        with old.open(db) as self._source, path.open("xb") as self._target:
            if is_local := old.path(db).exists():
                shutil.copymode(old.path(db), path)
            self._target.write(warc_write.warcinfo(warc_write.new_id(), name, time.time()))
            for entry, end in zip(entries, ends, strict=False):
                following = bisect(damaged_at, entry.start)
                end = min([end, *damaged_at[following : following + 1]])
                if (entry.is_needed or not entry.is_removed) and (row := self._copy(entry, end)):
                    moved.append(row)
            self._target.flush()
            os.fsync(self._target.fileno())
            size = self._target.tell()
        if moved and old.state == "uploaded":
            Bucket(old.bucket).put(name, path)
        if moved and is_local:
            path.rename(path.with_name(name))
            sync_to_disk(path.parent)
        path.unlink(missing_ok=True)
        return moved, size

    def _copy(self, entry: _Entry, end: int) -> Row | None:
        """Copy a capture and its request. Return its id, start, length and original."""
        capture, start, original = entry.capture, self._target.tell(), entry.original
        if not entry.loses_payload:
            self._target.writelines(self._read(entry.start, entry.start + entry.length))
        elif other := self._other_original(capture):
            self._target.write(warc_write.revisit(self._read_revisit(entry), entry.record, other))
            original = other.record
        elif capture.status == 304:  # it only confirms a capture that is being removed
            return None
        else:
            self._promote(entry)
            original = None
        length = self._target.tell() - start
        self._target.writelines(self._read(entry.start + entry.length, end))
        return capture.id, start, length, original

    def _other_original(self, capture: Capture) -> OriginalRecord | None:
        """Find a record that stays and has this payload. A public one never names a private one."""
        for credentialed in {False, bool(capture.credentialed)}:
            if promoted := self._promoted.get((capture.digest, credentialed)):
                return promoted
        sql = """SELECT record, url, at, digest, size FROM captures
                 WHERE digest = ? AND original IS NULL AND NOT is_removed AND status = 200
                   AND truncated = '' AND (? OR NOT credentialed) AND warc {not_in_list}
                 ORDER BY id LIMIT 1"""
        rows = self._db.rows(sql, capture.digest, bool(capture.credentialed), [0, *self._lost])
        return OriginalRecord(*rows[0]) if rows else None

    def _promote(self, entry: _Entry) -> None:
        """Write a revisit as a full record, under the id that its request record names."""
        db, capture = self._db, entry.capture
        with SpooledTemporaryFile(PIECE_BYTES, dir=str(archive_folder(db))) as payload:
            with captures.open_capture(db, capture) as response:
                for piece in captures.verify_payload(db, capture, response.payload):
                    payload.write(piece)
            exchange = replace(self._read_revisit(entry), payload=payload)
            self._target.writelines(warc_write.response_record(exchange, entry.record))
        self._promoted[capture.digest, bool(capture.credentialed)] = OriginalRecord(
            entry.record, capture.url, capture.at, capture.digest, capture.size
        )

    def _read_revisit(self, revisit: _Entry) -> Exchange:
        """Read a revisit record. The result has no payload."""
        try:
            record = RecordReader(self._source, revisit.start, revisit.start + revisit.length)
            next(record.payload(), None)  # it has none, so this only checks its checksum
        except RECORD_ERRORS:
            raise self._damage_error(revisit.start) from None
        capture = revisit.capture
        return Exchange(
            url=capture.url,
            at=capture.at,
            address=record.fields.get("warc-ip-address"),
            request=b"",
            head=record.head,
            status=capture.status,
            media_type=capture.media_type,
            payload=BytesIO(),
            size=capture.size,
            digest=capture.digest,
        )

    def _read(self, start: int, end: int) -> Iterator[bytes]:
        self._source.seek(start)
        while start < end:
            if not (piece := self._source.read(min(end - start, PIECE_BYTES))):
                raise self._damage_error(start)
            start += len(piece)
            yield piece

    def _damage_error(self, offset: int) -> SpinragError:
        return SpinragError(
            f"{self._old.display_path(self._db)} is damaged at byte {offset:,};"
            " run `spinrag verify --repair`"
        )
