"""Appends records to the WARC files.

Invariant: a file is registered in the store before it is made, and its bytes are on disk before
the store counts them. So whatever lies past a file's `size` belongs to no commit, and can go.
"""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO

from spinrag.model.errors import disk_full_error
from spinrag.model.network.exchange import Exchange
from spinrag.store import privacy
from spinrag.store.archive import chronology, unchanged
from spinrag.store.archive.captures import IS_VISIBLE
from spinrag.store.archive.repair import lost_files
from spinrag.store.db.database import Database, Row
from spinrag.store.location import archive_folder
from spinrag.warc import write as warc_write
from spinrag.warc.surt import surt
from spinrag.warc.write import OriginalRecord

BUFFER_BYTES = 1 << 20

_ORIGINAL = "record, url, at, digest, size"
_Originals = dict[tuple[bytes, bool], OriginalRecord]
"""The key is the digest and `credentialed`, so that no public record names a private one."""


@dataclass(slots=True)
class Appended:
    """The records that are on disk, and have yet to be committed."""

    captures: list[Row] = field(default_factory=list)
    sizes: dict[int, int] = field(default_factory=dict)
    confirmed: list[tuple[int, float]] = field(default_factory=list)
    """These are the captures that a response has repeated, each with the time of that response."""

    def commit(self, db: Database) -> None:
        """List the records in the store. Call it in the transaction that stores their visits."""
        db.with_values(
            """INSERT INTO captures (key, url, at, status, media_type, digest, size, truncated,
                                     credentialed, record, original, warc, start, length,
                                     head_hash, page)
               {values}""",
            self.captures,
        )
        unchanged.confirm(db, self.confirmed)
        for warc, size in self.sizes.items():
            db.run("UPDATE warcs SET size = ? WHERE id = ?", size, warc)


class ArchiveWriter:
    """Writes one file at a time, and starts the next when that one has `file_bytes`."""

    def __init__(self, db: Database, file_bytes: int, worker: int = 0) -> None:
        self._db = db
        self._worker = worker
        self._folder = archive_folder(db)
        self._file_bytes = file_bytes
        self._file: BinaryIO | None = None
        self._warc = self._size = 0
        # No record may depend on one in a file that is lost, or may yet be.
        lost = ", ".join(map(str, [0, *lost_files(db)]))
        at_risk = f"SELECT id FROM warcs WHERE state = 'open' AND writer != {worker}"
        self._is_safe = f"warc NOT IN ({lost}) AND warc NOT IN ({at_risk})"

    def append(self, exchanges: Sequence[Exchange]) -> Appended:
        """Write the exchanges, and close their payloads. Call it outside any transaction."""
        appended = Appended()
        try:
            new, appended.confirmed = unchanged.split(self._db, exchanges, self._is_safe)
            originals = self._originals_of(new)
            for exchange in new:
                if self._file is None or self._size >= self._file_bytes:
                    self._start_file(any(one.credentialed for one in exchanges))
                appended.captures.append(self._append(exchange, originals))
                appended.sizes[self._warc] = self._size
            if new:
                self._sync()
        except OSError as error:
            raise disk_full_error(f"cannot write to {self._folder}: {error.strerror}") from error
        finally:
            for exchange in exchanges:
                exchange.payload.close()
        return appended

    def on_commit(self) -> None:
        """React to the commit of all that was appended. A local file needs nothing more."""

    def rotate(self) -> None:
        """Make the committed records outlast this worker. Those in a local file already do."""

    def has_pending_uploads(self, db: Database) -> bool:
        """Return whether a worker's death could still queue pages again."""
        return False

    def close(self) -> None:
        self._close_file()

    def _close_file(self) -> None:
        if self._file:
            file, self._file = self._file, None
            with suppress(OSError):  # `append` has already reported that it cannot write
                file.close()

    def _originals_of(self, exchanges: Sequence[Exchange]) -> _Originals:
        rows = self._db.with_values(
            f"""SELECT {_ORIGINAL}, credentialed FROM captures WHERE digest IN ({{values}})
                  AND original IS NULL AND truncated = '' AND status = 200
                  AND {self._is_safe} AND {IS_VISIBLE}""",
            [(exchange.digest,) for exchange in exchanges if exchange.size],
        )
        return {(row[3], bool(row[-1])): OriginalRecord(*row[:-1]) for row in rows}

    def _original_of_304(self, url: str) -> OriginalRecord | None:
        """Return the record that a 304 for `url` refers to."""
        rows = self._db.rows(
            f"""WITH latest AS (SELECT digest, coalesce(original, record) AS record FROM captures
                                WHERE id = ?)
                SELECT {_ORIGINAL} FROM captures JOIN latest USING (digest, record)
                WHERE original IS NULL AND {self._is_safe}""",
            chronology.newest_success(self._db, url) or 0,
        )
        return OriginalRecord(*rows[0]) if rows else None

    def _append(self, exchange: Exchange, originals: _Originals) -> Row:
        record, offset = warc_write.new_id(), self._size
        this = OriginalRecord(record, exchange.url, exchange.at, exchange.digest, exchange.size)
        original = None
        if exchange.status == 304:
            original = self._original_of_304(exchange.url)
        elif exchange.status == 200 and exchange.size and not exchange.truncated:
            key = (exchange.digest, exchange.credentialed)
            # Replay tools take the status of a revisit for 200, so errors are written out.
            if (first := originals.setdefault(key, this)) is not this:
                original = first
        if original:
            self._write([warc_write.revisit(exchange, record, original)])
        else:
            self._write(warc_write.response_record(exchange, record))
        length, payload = self._size - offset, original or this
        if exchange.request:
            self._write([warc_write.request(exchange, record)])
        response = (surt(exchange.url), exchange.url, exchange.at, exchange.status)
        content = (exchange.media_type, payload.digest, payload.size, exchange.truncated)
        place = (record, original and original.record, self._warc, offset, length)
        head_hash = unchanged.head_hash(exchange)
        return (*response, *content, exchange.credentialed, *place, head_hash, exchange.page)

    def _write(self, pieces: Iterable[bytes]) -> None:
        assert self._file
        for piece in pieces:
            self._size += self._file.write(piece)

    def _sync(self) -> None:
        if self._file:
            self._file.flush()
            os.fsync(self._file.fileno())

    def _start_file(self, is_private: bool) -> None:
        self._sync()
        self._close_file()
        now = time.time()
        timestamp = time.strftime("%Y%m%d%H%M%S", time.gmtime(now))
        with self._db.shared_transaction("warcs"):
            number = self._db.value("SELECT coalesce(max(id), 0) + 1 FROM warcs")
            self._warc, name = self._register(f"spinrag-{timestamp}-{number:05}.warc.gz")
        self._folder.mkdir(exist_ok=True)
        self._file, self._size = (self._folder / name).open("xb", BUFFER_BYTES), 0
        if is_private or privacy.holds_private_content(self._db):
            privacy.make_private(self._db.folder)
        self._write([warc_write.warcinfo(warc_write.new_id(), name, now)])

    def _register(self, name: str) -> tuple[int, str]:
        return self._insert_file(name, "", "local"), name

    def _insert_file(self, name: str, bucket: str, state: str) -> int:
        sql = """INSERT INTO warcs (name, size, writer, bucket, state)
                 VALUES (?, 0, ?, ?, ?) RETURNING id"""
        return int(self._db.value(sql, name, self._worker, bucket, state))
