"""The files of the archive, in the folder or in a bucket."""

from functools import lru_cache
from typing import BinaryIO, NamedTuple

from spinrag.model.errors import VERIFY_ADVICE, SpinragError
from spinrag.store.archive.s3 import Bucket
from spinrag.store.db.database import Database
from spinrag.store.location import archive_folder

COLUMNS = "warcs.name, warcs.size, bucket, warcs.state"

bucket_at = lru_cache(maxsize=4)(Bucket)  # with its connections


class Warc(NamedTuple):
    name: str
    size: int
    """Its committed bytes."""
    bucket: str
    state: str

    def place(self, db: Database) -> str:
        is_here = self.state != "uploaded"
        return str(archive_folder(db) / self.name) if is_here else f"{self.bucket}/{self.name}"

    def open(self, db: Database) -> BinaryIO:
        try:
            return (archive_folder(db) / self.name).open("rb")
        except FileNotFoundError:
            if self.state == "uploaded":
                return bucket_at(self.bucket).open(self.name, self.size)
            if self.state == "open":
                raise SpinragError(f"{self.name} has yet to reach {self.bucket}") from None
            raise SpinragError(
                f"{self.place(db)} is missing from the archive. {VERIFY_ADVICE}"
            ) from None
