"""Removes captures from the archive, for `forget`, for `prune` and for `noarchive`.

A capture is first marked as removed, which hides it. `finish` then rewrites the files
and deletes the old ones. All that is left to do is in the store, so any later command can go on.

Invariant: every capture in the store has its record, and every revisit has its payload. An old
file is deleted only after the store and index.cdxj have stopped naming it.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress

from spinrag.model.errors import CollectionBusyError, SpinragError
from spinrag.model.text import count
from spinrag.store import settings
from spinrag.store.archive import captures, cdxj, ownership
from spinrag.store.archive.repair import lost_files, truncate_uncommitted
from spinrag.store.archive.rewrite import rewrite, temporary_path
from spinrag.store.archive.s3 import Bucket
from spinrag.store.archive.uploads import requeue_lost_uploads
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier import leases
from spinrag.store.location import CollectionLocation, archive_folder
from spinrag.warc.surt import surt

PAGE_ROWS = 2_000
MAX_OBSOLETE_BYTES = 1_000_000_000  # the most that old files may take up before they are deleted

_WITH_REVISITS_TO_KEEP = """
    SELECT DISTINCT revisit.warc FROM captures AS removed
    {sqlite:CROSS} JOIN captures AS revisit ON revisit.original = removed.record
    WHERE removed.is_removed AND NOT revisit.is_removed ORDER BY 1"""
_WITH_REMOVABLE_RECORDS = """
    SELECT 1 FROM captures AS removed WHERE is_removed AND warc = ? AND NOT EXISTS (
        SELECT 1 FROM captures WHERE original = removed.record AND warc != removed.warc) LIMIT 1"""

log = logging.getLogger("spinrag")


def mark(db: Database, ids: Sequence[int]) -> None:
    if ids:  # a mirror knows its collection by the first record, which may be among them
        settings.put(db, "first_record", captures.first_record(db))
        db.run("UPDATE captures SET is_removed = TRUE WHERE id {in_list}", list(ids))


def mark_forgotten(db: Database) -> None:
    mark(db, of_forgotten(db))


def of_forgotten(db: Database) -> list[int]:
    """Return the ids of the captures of forgotten URLs that are not marked yet."""
    sql = "SELECT id, url FROM urls WHERE id > ? AND reason = 'forgotten' ORDER BY id"
    return [id for pages in db.paged(sql, size=PAGE_ROWS) for id in _captures_of(db, pages)]


def mark_noarchive(db: Database) -> None:
    """Mark the captures of the pages that now say noarchive.

    A response that is held back does not count, and neither does an error page that says so.
    """
    for pages in db.paged(
        """SELECT urls.id, urls.url FROM visits {sqlite:INDEXED BY visits_noarchive}
           {sqlite:CROSS} JOIN urls ON urls.id = visits.url
           WHERE noarchive AND visits.url > ? AND visits.id = coalesce(urls.visit, hidden_visit)
             AND (status BETWEEN 200 AND 299 OR status = 304)
           ORDER BY visits.url""",
        size=PAGE_ROWS,
    ):
        if ids := _captures_of(db, pages):
            with db.transaction():
                mark(db, ids)
                sql = "UPDATE visits SET archived = FALSE WHERE archived AND url {in_list}"
                db.run(sql, [id for id, _ in pages])


def _captures_of(db: Database, pages: Sequence[Row]) -> list[int]:
    """Return the unmarked captures of pages, given by id and URL, and of their scripts' data."""
    rows = db.with_values(
        """WITH wanted (id, url, key) AS ({values})
           SELECT captures.id FROM wanted {sqlite:CROSS} JOIN captures ON captures.key = wanted.key
           WHERE captures.url = wanted.url AND NOT is_removed
           UNION
           SELECT captures.id FROM wanted {sqlite:CROSS} JOIN captures ON captures.page = wanted.id
           WHERE NOT is_removed""",
        [(id, url, surt(url)) for id, url in pages],
    )
    return [id for (id,) in rows]


def is_unfinished(db: Database) -> bool:
    return bool(_marked_files(db) or db.rows("SELECT 1 FROM obsolete_warcs LIMIT 1"))


def check_finished(db: Database) -> None:
    """Raise SpinragError if the files of the archive still hold records that are to be removed."""
    if _marked_files(db):
        raise SpinragError(
            "the archive still holds records that are being removed. Wait for the command that"
            " removes them or, if it was interrupted, run `spinrag prune` to finish its work"
        )


def recover_from_crawl(db: Database) -> None:
    """Drop the records that a killed crawl never committed. The caller holds the crawl lock."""
    with db.transaction(is_alone=True):
        leases.unregister_all(db, db.now())
        truncate_uncommitted(db)
        requeue_lost_uploads(db)


def finish(db: Database) -> list[str]:
    """Rewrite the files that hold marked captures. The caller keeps all crawls out.

    A file that cannot be rewritten does not stop the others. Return the reasons for such failures.
    """
    lost, obsolete_bytes, failed = list(lost_files(db)), 0, {}
    if lost and not any(archive_folder(db).glob("*.warc.gz")) and is_unfinished(db):
        # With a shared store, the work is left to the machine whose folder has the files.
        return [f"its files are not in {archive_folder(db)}"]
    _delete_obsolete(db)  # whatever fails is tried again below
    for warc in _files_to_rewrite(db):
        if warc not in failed:
            try:
                obsolete_bytes += rewrite(db, warc, lost)
            except SpinragError as error:
                failed[warc] = str(error)
        if obsolete_bytes > MAX_OBSOLETE_BYTES:
            _delete_obsolete(db)
            obsolete_bytes = 0
    return [*failed.values(), *_delete_obsolete(db)]


def unfinished_error(failures: Sequence[str]) -> SpinragError:
    """Return the error that reports the failures of `finish`."""
    others = f" (and {count(len(failures) - 1, 'other failure')})" * (len(failures) > 1)
    return SpinragError(
        f"some records could not be removed from the archive: {failures[0]}{others}."
        " When that is fixed, `spinrag prune` or the next crawl removes them"
    )


def _marked_files(db: Database) -> list[int]:
    rows = db.rows("SELECT DISTINCT warc FROM captures WHERE is_removed ORDER BY 1 DESC")
    return [warc for (warc,) in rows]


def _files_to_rewrite(db: Database) -> Iterator[int]:
    """Yield files in an order in which no revisit loses its payload.

    The revisits that stay come first, so that the oldest of them gets the payload. The first pass
    over the marked captures then removes every revisit, and the second the originals that those
    still referred to. The second is needed only where two workers' files refer to each other.
    """
    yield from (warc for (warc,) in db.rows(_WITH_REVISITS_TO_KEEP))
    for _ in range(2):
        yield from (warc for warc in _marked_files(db) if db.rows(_WITH_REMOVABLE_RECORDS, warc))


def _delete_obsolete(db: Database) -> list[str]:
    """Write the CDXJ index, and then delete the files that it no longer names. Return failures."""
    if not (obsolete := db.rows("SELECT name, bucket FROM obsolete_warcs ORDER BY name")):
        return []
    folder, failures = archive_folder(db), []
    for name, _ in obsolete:
        temporary_path(db, name).unlink(missing_ok=True)  # first, as the disk may be full
    try:
        current = settings.load_options(db).bucket
        cdxj.refresh(db, current)
        buckets = {url: Bucket(url) for url in {url for _, url in obsolete if url}}
        for url, bucket in buckets.items():
            if url != current and (folder / cdxj.NAME).exists():
                with suppress(ownership.PrefixTakenError):  # the index there is another's
                    ownership.claim(db, bucket)
                    bucket.put(cdxj.NAME, folder / cdxj.NAME)
        shared = {url: ownership.shared_files(bucket) for url, bucket in buckets.items()}
    except SpinragError as error:
        return [str(error)]
    for name, url in obsolete:
        try:
            (folder / name).unlink(missing_ok=True)
            if url and name in shared[url]:
                raise ownership.shared_file_error(url, name)
            if url:
                buckets[url].delete(name)
        except (SpinragError, OSError) as error:
            failures.append(str(error))
        else:
            with db.transaction():
                db.run("DELETE FROM obsolete_warcs WHERE name = ?", name)
    return failures


def clean_archive(location: CollectionLocation, db: Database, has_lock: bool = False) -> None:
    """Remove the captures of pages that now say `noarchive`, and finish an interrupted removal.

    If another command is using the collection, that one does it when it ends. `has_lock` says
    that the caller already keeps all crawls out.
    """
    if db.rows("SELECT 1 FROM warcs LIMIT 1"):
        mark_noarchive(db)
    if not is_unfinished(db):
        return
    with suppress(CollectionBusyError), nullcontext() if has_lock else location.lock("crawl"):
        recover_from_crawl(db)
        if failures := finish(db):
            log.warning(f"Warning: {unfinished_error(failures)}.")
