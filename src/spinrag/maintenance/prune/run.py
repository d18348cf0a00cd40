"""Frees the space that old visits, versions and captures take in store, archive and index."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from spinrag.maintenance.prune import queries
from spinrag.maintenance.prune.retention import Retention
from spinrag.model import option_values
from spinrag.model.errors import UsageError
from spinrag.model.text import one_line
from spinrag.search.index import indexer
from spinrag.store import settings
from spinrag.store.archive import removal
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.recrawl import runs

Age = str | float | timedelta | datetime


@dataclass(frozen=True, slots=True)
class Pruned:
    """Counts what was removed or, in a dry run, would be."""

    dry_run: bool
    versions: int
    """This counts earlier versions of pages and files."""
    visits: int
    captures: int
    """This counts responses in the WARC files."""
    changes: int
    """This counts entries of `spinrag changes`."""
    bytes: int
    """This estimates the freed space by the compressed size of the texts and captures."""
    notes: tuple[str, ...]


def prune(
    location: CollectionLocation, keep_versions: int | None, older_than: Age | None, dry_run: bool
) -> Pruned:
    """Remove what the limits do not keep, and shrink the files that held it."""
    retention = Retention(_parse_versions(keep_versions), _parse_cutoff(older_than))
    notes: list[str] = []
    with location.open() as db:
        if dry_run:
            with db.snapshot():
                pruned = _prune_rows(db, retention, dry_run=True)
        else:
            with location.lock("crawl"):
                db.enable_secure_delete()
                removal.recover_from_crawl(db)
                removal.mark_noarchive(db)
                pruned = _prune_rows(db, retention, dry_run=False)
                failures = removal.finish(db)
                if settings.get(db, queries.INDEX_HAS_PRUNED_TEXT) and location.index.exists():
                    indexer.rebuild(location)  # the index keeps the words of deleted documents
                    settings.put(db, queries.INDEX_HAS_PRUNED_TEXT, False)
                notes += db.scrub()
            if failures:
                raise removal.unfinished_error(failures)
    if retention == Retention():
        notes.append("Every version stays. To remove some, give --keep-versions or --older-than")
    return replace(pruned, notes=tuple(notes))


def _prune_rows(db: Database, retention: Retention, dry_run: bool) -> Pruned:
    """Delete old rows, and mark old captures as removed."""
    forgotten = removal.of_forgotten(db)  # earlier releases left these in the archive
    versions = visits = changes = size = 0
    captures = len(forgotten)
    for deletions in queries.plan_deletions(db, retention):
        versions += deletions.versions
        visits += len(deletions.visits)
        captures += len(deletions.captures)
        changes += len(deletions.findings)
        size += queries.estimate_bytes(db, deletions)
        if not dry_run:
            queries.delete(db, deletions)
    if not dry_run:
        with db.transaction(is_alone=True):
            removal.mark(db, forgotten)
            runs.drop_without_findings(db)
            queries.drop_unused_contents(db)
    return Pruned(dry_run, versions, visits, captures, changes, size, notes=())


def _parse_versions(given: int | None) -> int | None:
    try:
        return None if given is None else option_values.whole_number(1)(given)
    except ValueError as wanted:
        raise UsageError(
            f"--keep-versions counts the current version too, so it wants {wanted},"
            f" not {one_line(str(given), 80)!r}"
        ) from None


def _parse_cutoff(age: Age | None) -> float | None:
    """Return the time that `--older-than` names. A date without a zone is local."""
    if age is None:
        return None
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(age, datetime):
            return age.timestamp()
        if not isinstance(age, str):
            seconds = age.total_seconds() if isinstance(age, timedelta) else age
            return time.time() - option_values.seconds(f"{seconds:f}")
        text = age.strip()
        with suppress(ValueError):
            return datetime.fromisoformat(text).timestamp()
        # Whoever writes a bare 30 probably means days, and seconds would remove far more.
        if text == "0" or text[-1:].isalpha():
            return time.time() - option_values.seconds(text)
    raise UsageError(
        "--older-than wants a time with its unit, such as 12h, 30d or 8w, or a date such as"
        f" 2026-01-31, not {one_line(str(age), 80)!r}"
    )
