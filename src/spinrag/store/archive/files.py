"""Finds and opens the WARC files of the archive, in the collection's folder or in a bucket."""

from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from spinrag.model.errors import VERIFY_ADVICE, SpinragError
from spinrag.store.archive.s3 import Bucket
from spinrag.store.db.database import Database
from spinrag.store.location import archive_folder

COLUMNS = "warcs.id, warcs.name, warcs.size, bucket, warcs.state"

cached_bucket = lru_cache(maxsize=4)(Bucket)  # so that its connections are used again


class Warc(NamedTuple):
    """A row of the table warcs. Its `size` counts only the committed bytes."""

    id: int
    name: str
    size: int
    bucket: str
    state: str

    def path(self, db: Database) -> Path:
        return archive_folder(db) / self.name

    def display_path(self, db: Database) -> str:
        return f"{self.bucket}/{self.name}" if self.state == "uploaded" else str(self.path(db))

    def actual_size(self, db: Database) -> int | None:
        """Return None if the file is missing. An unreachable bucket raises SpinragError."""
        try:
            return self.path(db).stat().st_size
        except FileNotFoundError:
            return bucket.size(self.name) if (bucket := self._uploaded_to()) else None

    def open(self, db: Database) -> BinaryIO:
        try:
            return self.path(db).open("rb")
        except FileNotFoundError:
            if bucket := self._uploaded_to():
                return bucket.open(self.name, self.size)
        raise SpinragError(f"{self.display_path(db)} is missing from the archive. {VERIFY_ADVICE}")

    def _uploaded_to(self) -> Bucket | None:
        if self.state == "open":
            raise SpinragError(f"{self.name} has yet to reach {self.bucket}") from None
        return cached_bucket(self.bucket) if self.state == "uploaded" else None


def where(db: Database, condition: str, *parameters: object) -> list[Warc]:
    """Return the files that meet an SQL condition, the oldest first."""
    rows = db.rows(f"SELECT {COLUMNS} FROM warcs WHERE {condition} ORDER BY id", *parameters)
    return [Warc(*row) for row in rows]
