"""Keeps the archive in a bucket. A worker writes each file locally, and uploads it when full.

Invariant: every page that counts as archived is in a file that is uploaded or that a live worker
has open, or else `requeue_lost_uploads` is about to queue it again.
"""

import secrets
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from spinrag.model.errors import SpinragError
from spinrag.store.archive import files
from spinrag.store.archive.s3 import Bucket
from spinrag.store.archive.writer import ArchiveWriter
from spinrag.store.db.database import Database, with_retry
from spinrag.store.frontier import queue, states
from spinrag.store.location import archive_folder

MAX_OPEN_SECONDS = 600  # the most crawling that a worker's death can cost


class Uploader(ArchiveWriter):
    """Writes WARC files, and uploads each in a thread once it is full or old enough."""

    def __init__(self, db: Database, file_bytes: int, worker: int, bucket: str) -> None:
        super().__init__(db, file_bytes, worker)
        self._bucket = Bucket(bucket)
        self._thread = ThreadPoolExecutor(1, "spinrag-upload")
        self._waiting: list[tuple[int, str]] = []
        """These files are not being uploaded yet. The last one may still be open for writing."""
        self._uploads: list[Future[None]] = []
        self._opened_at = 0.0

    def _register(self, name: str) -> tuple[int, str]:
        name = name.replace(".warc", f"-{secrets.token_hex(4)}.warc")  # others may use the bucket
        warc = self._insert_file(name, self._bucket.url, "open")
        self._waiting.append((warc, name))
        self._opened_at = time.monotonic()
        return warc, name

    def on_commit(self) -> None:
        if time.monotonic() - self._opened_at > MAX_OPEN_SECONDS:
            self._close_file()
        while len(self._waiting) > bool(self._file):
            self._uploads.append(self._thread.submit(self._upload, *self._waiting.pop(0)))
        while self._uploads and self._uploads[0].done():
            self._uploads.pop(0).result()

    def rotate(self) -> None:
        self._close_file()
        self.on_commit()
        while self._uploads:
            self._uploads.pop(0).result()

    def has_pending_uploads(self, db: Database) -> bool:
        rows = db.rows("SELECT writer IN (SELECT id FROM workers) FROM warcs WHERE state = 'open'")
        if not all(has_writer for (has_writer,) in rows):
            with db.transaction():
                requeue_lost_uploads(db)
        return bool(rows)

    def close(self) -> None:
        super().close()
        self._thread.shutdown(cancel_futures=True)

    def _upload(self, warc: int, name: str) -> None:
        self._bucket.put(name, self._folder / name)
        with self._db.another() as db:
            with_retry(lambda: self._mark_uploaded(db, warc, name))
        (self._folder / name).unlink(missing_ok=True)

    def _mark_uploaded(self, db: Database, warc: int, name: str) -> None:
        """Mark a file as uploaded if all earlier ones are, since it may refer to their records."""
        sql = """UPDATE warcs SET state = 'uploaded' WHERE id = ?1 AND name = ?2 AND NOT EXISTS (
                     SELECT 1 FROM warcs WHERE state = 'open' AND writer = ?3 AND id < ?1)"""
        with db.shared_transaction():
            is_ours = db.count_changed(sql, warc, name, self._worker)
        if not is_ours:
            with suppress(SpinragError):  # some keys may only add objects
                self._bucket.delete(name)


def send_local_files(db: Database, url: str) -> None:
    """Upload the files of an import, or from before there was a bucket. They also stay local."""
    sql = "UPDATE warcs SET (bucket, state) = (?, 'uploaded') WHERE id = ?"
    for warc in files.where(db, "state = 'local' AND size > 0"):
        if warc.path(db).exists():
            Bucket(url).put(warc.name, warc.path(db))
            with db.transaction():
                db.run(sql, url, warc.id)


def requeue_lost_uploads(db: Database) -> None:
    """Queue again the pages in files that dead workers never uploaded. It needs a transaction."""
    orphans = "SELECT id FROM warcs WHERE state = 'open' AND writer NOT IN (SELECT id FROM workers)"
    if not (lost := [id for (id,) in db.rows(orphans)]):
        return
    urls = db.rows("DELETE FROM captures WHERE warc {in_list} RETURNING url", lost)
    # A worker may have died after its upload, and before it could record that.
    db.run("INSERT INTO obsolete_warcs SELECT name, bucket FROM warcs WHERE id {in_list}", lost)
    for (name,) in db.rows("DELETE FROM warcs WHERE id {in_list} RETURNING name", lost):
        (archive_folder(db) / name).unlink(missing_ok=True)  # if it was on this machine
    purpose = f"coalesce(nullif({states.CURRENT_PURPOSE}, ''), iif(content IS NULL, '', 'index'))"
    pages = db.with_values(
        f"""UPDATE urls SET {states.queue_again(purpose)}
            WHERE url IN ({{values}}) AND visit IS NOT NULL RETURNING id, host""",
        urls,
    )
    ids, hosts = [row[:1] for row in pages], {host for _, host in pages}
    db.with_values("UPDATE visits SET archived = FALSE WHERE url IN ({values})", ids)
    db.run("UPDATE robots SET fetched_at = 0 WHERE host {in_list}", list(hosts))
    queue.update_host_flags(db, hosts)
