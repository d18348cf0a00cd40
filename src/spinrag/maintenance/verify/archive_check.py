"""Finds damage in the WARC files and in index.cdxj, by comparing them with the table captures."""

import os
from collections.abc import Container, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from spinrag.model.text import byte_size, count, one_line
from spinrag.store import settings
from spinrag.store.archive import cdxj, files
from spinrag.store.archive.files import Warc
from spinrag.store.db.database import Database
from spinrag.store.location import archive_folder
from spinrag.warc.scan import DamagedRange, ScannedRecord, scan
from spinrag.warc.write import format_digest

PAGE_ROWS = 2_000
MAX_LINE_BYTES = 1 << 20


class CaptureRow(NamedTuple):
    """A row of the table captures."""

    id: int
    url: str
    record: str
    original: str | None
    digest: bytes
    status: int
    start: int
    length: int

    def describes(self, found: ScannedRecord) -> bool:
        fields = found.fields
        return (
            (self.start, self.length) == (found.start, found.length)
            and self.record == fields.get("warc-record-id")
            and self.url == fields.get("warc-target-uri")
            and (self.original or "") == fields.get("warc-refers-to")
            and format_digest(self.digest) == fields.get("warc-payload-digest")
            and found.status in (0, self.status)
        )


class RecordMatch(NamedTuple):
    """A record or a damaged range of a file, and the captures that point there."""

    found: ScannedRecord | DamagedRange
    capture: CaptureRow | None  # the one that describes the record
    wrong: list[CaptureRow]

    @property
    def is_unlisted(self) -> bool:
        """Return whether it is an intact response that the store does not list."""
        if self.capture or isinstance(self.found, DamagedRange):
            return False
        return self.found.fields.get("warc-type") in ("response", "resource", "revisit")


@dataclass(slots=True)
class FileDamage:
    """What is wrong with one WARC file."""

    warc: Warc
    actual_size: int | None  # None if the file is missing
    ranges: list[DamagedRange] = field(default_factory=list)
    lost: list[CaptureRow] = field(default_factory=list)  # these captures have no intact record
    unlisted: int = 0

    def describe(self, db: Database) -> str:
        name, size = self.warc.display_path(db), self.warc.size
        if self.actual_size is None:
            fault = f"{name} is missing."
        elif self.actual_size < size:
            fault = f"{name} is cut short: it has {self.actual_size:,} of its {size:,} bytes."
        elif self.ranges:
            total = byte_size(sum(one.length for one in self.ranges))
            fault = f"{name} has {total} of damaged records, from byte {self.ranges[0].start:,} on."
        else:
            fault = f"{name} does not agree with what the store says of it."
        if self.lost:
            example = one_line(self.lost[0].url, 200)
            fault += (
                f" {count(len(self.lost), 'capture')} cannot be read, such as that of {example}."
            )
        if self.unlisted:
            fault += f" The store does not list {count(self.unlisted, 'record')} of it."
        return fault


def stored_files(db: Database) -> list[Warc]:
    """Return the files that have committed bytes."""
    return files.where(db, "size > 0")


def finished_files(db: Database) -> list[Warc]:
    """Return the stored files, except those not yet uploaded, which a crawl itself replaces."""
    return files.where(db, "size > 0 AND state != 'open'")


def check_file(db: Database, warc: Warc) -> FileDamage | None:
    """Read the committed bytes of a file, and return what is wrong with them, if anything is."""
    damage = FileDamage(warc, size := warc.actual_size(db))
    if size is None:
        damage.lost += _captures_in(db, warc)
        return damage
    with warc._replace(size=size).open(db) as file:
        for match in match_records(db, warc, file):
            if isinstance(match.found, DamagedRange) and match.found.length:
                damage.ranges.append(match.found)
            damage.lost += match.wrong
            damage.unlisted += match.is_unlisted
    return damage if damage.ranges or damage.lost or damage.unlisted else None


def match_records(db: Database, warc: Warc, file: BinaryIO) -> Iterator[RecordMatch]:
    """Pair the records of a file with its captures. Both are in the order of writing."""
    captures, starts = _captures_in(db, warc), (one.start for one in _captures_in(db, warc))
    pending = next(captures, None)
    readable = min(warc.size, file.seek(0, os.SEEK_END))
    end = 0
    for found in scan(file, readable, lambda at: next((s for s in starts if s > at), None)):
        end, right, wrong = found.start + found.length, None, []
        while pending and pending.start < end:
            if isinstance(found, ScannedRecord) and not right and pending.describes(found):
                right = pending
            else:
                wrong.append(pending)
            pending = next(captures, None)
        yield RecordMatch(found, right, wrong)
    if pending or end < warc.size:
        rest = [pending, *captures] if pending else []
        yield RecordMatch(DamagedRange(end, warc.size - end), None, rest)


def _captures_in(db: Database, warc: Warc) -> Iterator[CaptureRow]:
    columns = ", ".join(CaptureRow._fields)
    sql = f"SELECT {columns} FROM captures WHERE id > ? AND warc = ? ORDER BY id"
    return map(CaptureRow._make, db.walk(sql, warc.id, size=PAGE_ROWS))


def revisits_without_payload(db: Database, lost: Container[str] = ()) -> Iterator[tuple[int, str]]:
    """Yield the id and the URL of each revisit whose original is missing or `lost`."""
    for id, url, record, original, has_original in db.walk(
        """SELECT id, url, record, original, EXISTS (
                      SELECT 1 FROM captures AS first
                      WHERE first.digest = captures.digest AND first.original IS NULL
                        AND first.record = captures.original)
           FROM captures WHERE id > ? AND original IS NOT NULL ORDER BY id""",
        size=PAGE_ROWS,
    ):
        if record not in lost and (original in lost or not has_original):
            yield id, url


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
            remote = files.cached_bucket(bucket)
            size = remote.size(cdxj.NAME)
            file = None if size is None else opened.enter_context(remote.open(cdxj.NAME, size))
            copies[f"{bucket}/{cdxj.NAME}"] = file
        with db.snapshot():
            newest = db.value("SELECT max(id) FROM captures") or 0
            faults = [
                f"{name} does not agree with the archive." if file else f"{name} is missing."
                for name, file in copies.items()
                if newest and not (file and _cdxj_agrees(db, file, last, newest))
            ]
    yield from faults


def _cdxj_agrees(db: Database, file: BinaryIO, last: int, newest: int) -> bool:
    required, allowed = cdxj.lines(db, last), cdxj.lines(db, newest)
    wanted = next(required, None)
    while line := file.readline(MAX_LINE_BYTES):
        if line not in allowed:  # this consumes `allowed` up to the line, so order counts too
            return False
        if line == wanted:
            wanted = next(required, None)
    return wanted is None
