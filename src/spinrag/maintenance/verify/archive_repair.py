"""Repairing the archive: each damaged file is set aside, and rewritten with its whole records.

The URLs are queued in the transaction that drops their captures, and a file is replaced only
afterwards. So after a kill nothing is forgotten, and the next `verify` finds what is left to do.
"""

from spinrag.maintenance.verify import archive_check, requeue
from spinrag.maintenance.verify.archive_check import FileDamage
from spinrag.maintenance.verify.lost_captures import restore_captures_of
from spinrag.maintenance.verify.result import RepairLog
from spinrag.store import damaged_files, settings
from spinrag.store.archive import cdxj, removal
from spinrag.store.archive.repair import lost_files
from spinrag.store.archive.rewrite import rewrite
from spinrag.store.db.database import Database
from spinrag.store.location import archive_folder


def repair_archive(db: Database, files: list[FileDamage], log: RepairLog) -> None:
    """Only the holder of the crawl lock may call this."""
    removal.recover_from_crawl(db)
    to_rewrite = [file for file in files if file.ranges]
    for file in to_rewrite:
        _set_aside(db, file, log)
    with db.transaction(is_alone=True):
        for file in files:
            _correct_captures(db, file, log)
        orphans = list(archive_check.revisits_without_payload(db, set()))
        removal.mark(db, [id for id, _ in orphans])
        requeue.archive_again(db, (url for _, url in orphans), log)
        removal.mark_forgotten(db)
    lost = list(lost_files(db))
    for file in to_rewrite:
        rewrite(db, file.id, lost, damaged_at=[one.start for one in file.ranges])
    if failures := removal.finish(db):
        raise removal.unfinished(failures)


def _set_aside(db: Database, file: FileDamage, log: RepairLog) -> None:
    if (path := archive_folder(db) / file.warc.name).exists():
        kept = damaged_files.set_aside(db.folder, path)
    else:
        with file.warc._replace(size=file.actual_size or 0).open(db) as source:
            kept = damaged_files.save_copy(db.folder, file.warc.name, source)
    log.set_aside.append(str(kept))


def _correct_captures(db: Database, file: FileDamage, log: RepairLog) -> None:
    """Make the captures of a file say what its whole records say."""
    db.with_values("DELETE FROM captures WHERE id IN ({values})", [(e.id,) for e in file.lost])
    if file.actual_size is None:
        db.run("DELETE FROM warcs WHERE id = ?", file.id)
    elif file.unlisted:
        restore_captures_of(db, file.id, file.warc, file.actual_size)
    requeue.archive_again(db, (entry.url for entry in file.lost), log)


def rewrite_cdxj(db: Database) -> None:
    """Write index.cdxj again, even if the store takes it to be current."""
    options = settings.load_options(db)
    cdxj.invalidate(db)
    cdxj.refresh(db, options.bucket)
