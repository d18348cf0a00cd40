"""Checks for damage before an export, a mirror or a copy, so that none of them passes it on."""

from collections.abc import Iterable

from spinrag.maintenance.verify import archive_check
from spinrag.maintenance.verify.store_check import file_damage, store_damage, unreadable_as_damage
from spinrag.model.errors import VERIFY_ADVICE, DamagedStoreError, SpinragError
from spinrag.store.archive.files import Warc
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation


def require_intact_tables(db: Database, *tables: str) -> None:
    """Raise on damage, since SQLite skips some damaged rows and an export would just lack them."""
    with unreadable_as_damage():
        for table in tables:
            for fault in file_damage(db, f"quick_check({table})"):
                raise DamagedStoreError(f"the store is damaged. {fault} {VERIFY_ADVICE}")


def require_intact_files(db: Database, files: Iterable[Warc]) -> None:
    """Read every record of these WARC files, and raise SpinragError at the first damage."""
    for warc in files:
        if damage := archive_check.check_file(db, warc):
            raise SpinragError(f"the archive is damaged. {damage.describe(db)} {VERIFY_ADVICE}")
    for _, url in archive_check.revisits_without_payload(db):
        raise SpinragError(f"the archive is damaged. A copy of {url} is lost. {VERIFY_ADVICE}")


def require_intact_collection(location: CollectionLocation) -> None:
    """Check the store, and the WARC files that are in the folder."""
    with location.open() as db, db.snapshot():
        if faults := list(store_damage(db)):
            raise DamagedStoreError(f"the store is damaged. {faults[0]} {VERIFY_ADVICE}")
        files = archive_check.finished_files(db)
        require_intact_files(db, (warc for warc in files if warc.path(db).exists()))
