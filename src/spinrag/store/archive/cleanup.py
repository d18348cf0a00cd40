"""Finishes the removals from the archive. Every command that writes does this before it ends."""

import logging
from contextlib import nullcontext, suppress

from spinrag.model.errors import CollectionBusyError
from spinrag.store.archive import removal
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation

log = logging.getLogger("spinrag")


def clean_archive(location: CollectionLocation, db: Database, has_lock: bool = False) -> None:
    """Remove the captures of pages that now say `noarchive`, and finish an interrupted removal.

    If another command is using the collection, that one does it when it ends. `has_lock` says
    that the caller already keeps all crawls out.
    """
    if db.rows("SELECT 1 FROM warcs LIMIT 1"):
        removal.mark_noarchive(db)
    if not removal.is_unfinished(db):
        return
    with suppress(CollectionBusyError), nullcontext() if has_lock else location.lock("crawl"):
        removal.recover_from_crawl(db)
        if failures := removal.finish(db):
            log.warning(f"Warning: {removal.unfinished_error(failures)}.")
