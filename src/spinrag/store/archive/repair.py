"""Handles WARC files that are longer or shorter than the store says. It needs the crawl lock."""

import logging
import os

from spinrag.model.text import count
from spinrag.store.archive import files
from spinrag.store.db.database import Database

log = logging.getLogger("spinrag")


def truncate_uncommitted(db: Database) -> None:
    """Remove the bytes that were never committed, except in the files of live workers."""
    for warc in files.where(db, "state = 'local' AND writer NOT IN (SELECT id FROM workers)"):
        if not warc.size:
            warc.path(db).unlink(missing_ok=True)
            db.run("DELETE FROM warcs WHERE id = ?", warc.id)
        elif (warc.actual_size(db) or 0) > warc.size:
            os.truncate(warc.path(db), warc.size)


def lost_files(db: Database) -> dict[int, str]:
    """Return the names, by id, of the local files that are missing or cut short."""
    local = files.where(db, "state = 'local'")
    return {warc.id: warc.name for warc in local if (warc.actual_size(db) or 0) < warc.size}


def mark_lost_as_unarchived(db: Database) -> bool:
    """Mark the URLs whose latest capture is lost as not archived. Return whether there are any.

    The captures stay in the store, because a file may come back.
    """
    if not (lost := lost_files(db)):
        return False
    ids = ", ".join(map(str, lost))
    urls = db.rows(
        f"""WITH latest AS (SELECT url, warc, digest, original FROM captures
                            WHERE id IN (SELECT max(id) FROM captures GROUP BY url))
            UPDATE visits SET archived = FALSE WHERE archived AND url IN (
                SELECT id FROM latest JOIN urls USING (url)
                WHERE warc IN ({ids}) OR EXISTS (
                    SELECT 1 FROM captures WHERE digest = latest.digest AND original IS NULL
                       AND record = latest.original AND warc IN ({ids})))
            RETURNING url"""
    )
    if urls:
        more = f", like {count(len(lost) - 1, 'other file')}" * (len(lost) > 1)
        what = count(len(set(urls)), "URL")
        log.warning(
            f"archive/{min(lost.values())} is missing or cut short{more}: copying {what} anew."
            " If it is lost for good, run `spinrag verify --repair`."
        )
    return bool(urls)
