"""Where the files of the archive and the store disagree. Only for the holder of the crawl lock."""

import logging
import os

from spinrag.model.text import count
from spinrag.store.db.database import Database
from spinrag.store.location import archive_folder

log = logging.getLogger("spinrag")


def truncate_uncommitted(db: Database) -> None:
    """Remove what no commit counts, but for the files of workers that are still at it."""
    for warc, name, size in db.rows(
        """SELECT id, name, size FROM warcs
           WHERE state = 'local' AND writer NOT IN (SELECT id FROM workers)"""
    ):
        path = archive_folder(db) / name
        if not size:
            path.unlink(missing_ok=True)
            db.run("DELETE FROM warcs WHERE id = ?", warc)
        elif path.exists() and path.stat().st_size > size:
            os.truncate(path, size)


def lost_files(db: Database) -> dict[int, str]:
    """Those that are missing, or shorter than they were."""
    return {
        warc: name
        for warc, name, size in db.rows(
            "SELECT id, name, size FROM warcs WHERE state = 'local' AND size > 0"
        )
        for path in [archive_folder(db) / name]
        if not path.exists() or path.stat().st_size < size
    }


def disown_lost(db: Database) -> bool:
    """Whether any URL is left without its latest copy. The captures stay, as a file may return."""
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
