"""Adding to the archive.

Invariant: a file is registered in the store before it is made, and its bytes are on disk before
the store counts them. So whatever lies past a file's `size` belongs to no commit, and can go.
"""

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

from spinrag.model.errors import disk_full_error
from spinrag.model.network.exchange import Exchange
from spinrag.store import privacy
from spinrag.store.archive import chronology, unchanged
from spinrag.store.archive.captures import SHOWN
from spinrag.store.archive.repair import lost_files
from spinrag.store.db.database import Database, Row
from spinrag.store.location import archive_folder
from spinrag.warc import write as warc_write
from spinrag.warc.surt import surt
from spinrag.warc.write import OriginalRecord

BUFFER_BYTES = 1 << 20

_ORIGINAL = "record, url, at, digest, size"
_Originals = dict[tuple[bytes, bool], OriginalRecord]
"""By digest. A public record never names one from behind a login."""


@dataclass(slots=True)
class Appended:
    """What is on disk, and has yet to be committed."""

    captures: list[Row] = field(default_factory=list)
    sizes: dict[int, int] = field(default_factory=dict)
    confirmed: list[tuple[int, float]] = field(default_factory=list)
    """The ids of the captures that an answer has repeated, each with the time of that answer."""

    def commit(self, db: Database) -> None:
        """In the transaction of the visits."""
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
    """Has one file to itself at a time, and starts the next when that has `file_bytes`."""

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
        """Write these, and close their payloads. Call it outside any transaction."""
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

    def committed(self) -> None:
        """All that was appended now counts."""

    def rotate(self) -> None:
        """Put all that counts beyond the reach of this worker's death. A local file is."""

    def awaits_others(self, db: Database) -> bool:
        """Whether the death of a worker could still queue pages again. In a transaction."""
        return False

    def close(self) -> None:
        self._close_file()

    def _close_file(self) -> None:
        if self._file:
            file, self._file = self._file, None
            try:
                file.close()
            except OSError:  # it only tries again to write what `append` has reported
                return

    def _originals_of(self, exchanges: Sequence[Exchange]) -> _Originals:
        rows = self._db.with_values(
            f"""SELECT {_ORIGINAL}, credentialed FROM captures WHERE digest IN ({{values}})
                  AND original IS NULL AND truncated = '' AND status = 200
                  AND {self._is_safe} AND {SHOWN}""",
            [(exchange.digest,) for exchange in exchanges if exchange.size],
        )
        return {(row[3], bool(row[-1])): OriginalRecord(*row[:-1]) for row in rows}

    def _unmodified(self, url: str) -> OriginalRecord | None:
        """What a 304 for `url` stands for."""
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
            original = self._unmodified(exchange.url)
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
        return (
            *(surt(exchange.url), exchange.url, exchange.at, exchange.status),
            *(exchange.media_type, payload.digest, payload.size, exchange.truncated),
            *(exchange.credentialed, record, original and original.record),
            *(self._warc, offset, length, unchanged.head_hash(exchange), exchange.page),
        )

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
        moment = time.strftime("%Y%m%d%H%M%S", time.gmtime(now))
        with self._db.transaction():
            number = self._db.value("SELECT coalesce(max(id), 0) + 1 FROM warcs")
            self._warc, name = self._register(f"spinrag-{moment}-{number:05}.warc.gz")
        self._folder.mkdir(exist_ok=True)
        self._file, self._size = (self._folder / name).open("xb", BUFFER_BYTES), 0
        if is_private or privacy.holds_private_content(self._db):
            privacy.make_private(self._db.folder)
        self._write([warc_write.warcinfo(warc_write.new_id(), name, now)])

    def _register(self, name: str) -> tuple[int, str]:
        sql = """INSERT INTO warcs (name, size, writer, bucket, state)
                 VALUES (?, 0, ?, '', 'local') RETURNING id"""
        return self._db.value(sql, name, self._worker), name
