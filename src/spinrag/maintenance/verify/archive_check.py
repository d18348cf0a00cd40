"""Finding damage in the WARC files, by holding each record against the table captures."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from spinrag.model.errors import SpinragError
from spinrag.model.text import byte_size, count, one_line
from spinrag.store.archive import files
from spinrag.store.archive.files import Warc
from spinrag.store.db.database import Database
from spinrag.store.location import archive_folder
from spinrag.warc.scan import DamagedRange, ScannedRecord, scan
from spinrag.warc.write import format_digest

PAGE_ROWS = 2_000

_CAPTURED_TYPES = ("response", "resource", "revisit")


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


class Match(NamedTuple):
    """A record or a damaged range of a file, and the captures that point there."""

    found: ScannedRecord | DamagedRange
    entry: CaptureRow | None
    """The row that describes the record, if one does."""
    wrong: list[CaptureRow]

    @property
    def is_unlisted(self) -> bool:
        """Return whether it is a whole answer that the store knows nothing of."""
        is_record = isinstance(self.found, ScannedRecord)
        return is_record and not self.entry and self.type in _CAPTURED_TYPES

    @property
    def type(self) -> str:
        return self.found.fields.get("warc-type") if isinstance(self.found, ScannedRecord) else ""


@dataclass(slots=True)
class FileDamage:
    id: int
    warc: Warc
    actual_size: int | None
    """It is None if the file is missing."""
    ranges: list[DamagedRange] = field(default_factory=list)
    lost: list[CaptureRow] = field(default_factory=list)
    """The captures that have no whole record in the place that they name."""
    unlisted: int = 0

    def describe(self, db: Database) -> str:
        name, size = self.warc.place(db), self.warc.size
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


def stored_files(db: Database) -> list[tuple[int, Warc]]:
    """Return each file that has committed bytes, with its id."""
    sql = f"SELECT id, {files.COLUMNS} FROM warcs WHERE size > 0 ORDER BY id"
    return [(id, Warc(*rest)) for id, *rest in db.rows(sql)]


def finished_files(db: Database) -> list[tuple[int, Warc]]:
    """Leave out the files that are yet to be uploaded. A crawl copies those again if they go."""
    return [(id, warc) for id, warc in stored_files(db) if warc.state != "open"]


def actual_size(db: Database, warc: Warc) -> int | None:
    """Return None if the file is missing. A bucket that cannot be reached raises SpinragError."""
    try:
        return (archive_folder(db) / warc.name).stat().st_size
    except FileNotFoundError:
        if warc.state == "open":
            raise SpinragError(f"{warc.name} has yet to reach {warc.bucket}") from None
        return files.bucket_at(warc.bucket).size(warc.name) if warc.state == "uploaded" else None


def check_file(db: Database, id: int, warc: Warc) -> FileDamage | None:
    """Read the committed bytes of a file, and return what is wrong with them, if anything is."""
    damage = FileDamage(id, warc, size := actual_size(db, warc))
    if size is None:
        damage.lost += _entries(db, id)
        return damage
    with warc._replace(size=size).open(db) as file:
        for match in matches(db, id, file, warc.size):
            if isinstance(match.found, DamagedRange) and match.found.length:
                damage.ranges.append(match.found)
            damage.lost += match.wrong
            damage.unlisted += match.is_unlisted
    return damage if damage.ranges or damage.lost or damage.unlisted else None


def matches(db: Database, id: int, file: BinaryIO, size: int) -> Iterator[Match]:
    """Go through a file and its captures side by side. Both are in the order of writing."""
    entries, starts = _entries(db, id), (entry.start for entry in _entries(db, id))
    waiting = next(entries, None)
    readable = min(size, file.seek(0, os.SEEK_END))
    end = 0
    for found in scan(file, readable, lambda at: next((s for s in starts if s > at), None)):
        end, right, wrong = found.start + found.length, None, []
        while waiting and waiting.start < end:
            if isinstance(found, ScannedRecord) and not right and waiting.describes(found):
                right = waiting
            else:
                wrong.append(waiting)
            waiting = next(entries, None)
        yield Match(found, right, wrong)
    if waiting or end < size:
        yield Match(DamagedRange(end, size - end), None, [waiting, *entries] if waiting else [])


def _entries(db: Database, warc: int) -> Iterator[CaptureRow]:
    columns = ", ".join(CaptureRow._fields)
    sql = f"SELECT {columns} FROM captures WHERE id > ? AND warc = ? ORDER BY id"
    return map(CaptureRow._make, db.walk(sql, warc, size=PAGE_ROWS))


def revisits_without_payload(db: Database, lost: set[str]) -> Iterator[tuple[int, str]]:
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
