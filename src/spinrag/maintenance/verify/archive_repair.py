"""Repairs the archive: each damaged file is set aside, and rewritten with its intact records.

The URLs are queued in the transaction that drops their captures, and a file is replaced only
afterwards. So after a kill nothing is forgotten, and the next `verify` finds what is left to do.
"""

from spinrag.maintenance.verify import archive_check, requeue
from spinrag.maintenance.verify.archive_check import FileDamage
from spinrag.maintenance.verify.lost_captures import restore_captures
from spinrag.maintenance.verify.result import RepairLog
from spinrag.store import damaged_files
from spinrag.store.archive import removal
from spinrag.store.archive.repair import lost_files
from spinrag.store.archive.rewrite import rewrite
from spinrag.store.db.database import Database


def repair_archive(db: Database, files: list[FileDamage], log: RepairLog) -> None:
    """Repair the damaged files. The caller holds the crawl lock."""
    removal.recover_from_crawl(db)
    to_rewrite = [file for file in files if file.ranges]
    for file in to_rewrite:
        _set_aside(db, file, log)
    with db.transaction(is_alone=True):
        for file in files:
            _correct_captures(db, file, log)
        orphans = list(archive_check.revisits_without_payload(db))
        removal.mark(db, [id for id, _ in orphans])
        requeue.archive_again(db, (url for _, url in orphans), log)
        removal.mark_forgotten(db)
    lost = list(lost_files(db))
    for file in to_rewrite:
        rewrite(db, file.warc.id, lost, damaged_at=[one.start for one in file.ranges])
    if failures := removal.finish(db):
        raise removal.unfinished_error(failures)


def _set_aside(db: Database, file: FileDamage, log: RepairLog) -> None:
    if (path := file.warc.path(db)).exists():
        kept = damaged_files.set_aside(db.folder, path)
    else:
        with file.warc._replace(size=file.actual_size or 0).open(db) as source:
            kept = damaged_files.save_copy(db.folder, file.warc.name, source)
    log.set_aside.append(str(kept))


def _correct_captures(db: Database, file: FileDamage, log: RepairLog) -> None:
    """Make the captures of a file agree with its intact records."""
    db.with_values("DELETE FROM captures WHERE id IN ({values})", [(e.id,) for e in file.lost])
    if file.actual_size is None:
        db.run("DELETE FROM warcs WHERE id = ?", file.warc.id)
    elif file.unlisted:
        restore_captures(db, file.warc)
    requeue.archive_again(db, (capture.url for capture in file.lost), log)
