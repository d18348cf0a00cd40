"""Freeing the space that old visits, versions and captures take in store, archive and index."""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from spinrag.maintenance.prune import queries
from spinrag.maintenance.prune.retention import Retention
from spinrag.model import option_values
from spinrag.model.errors import UsageError
from spinrag.model.text import one_line
from spinrag.search.index import indexer
from spinrag.store import settings
from spinrag.store.archive import removal
from spinrag.store.location import CollectionLocation

Age = str | float | timedelta | datetime


@dataclass(frozen=True, slots=True)
class Pruned:
    """What was removed or, in a dry run, would be."""

    dry_run: bool
    versions: int
    """Earlier versions of pages and files."""
    visits: int
    captures: int
    """Answers in the WARC files."""
    changes: int
    """Entries of `changes`."""
    bytes: int
    """An estimate of the space that is freed: the compressed size of the texts and captures."""
    notes: tuple[str, ...]


def prune(
    location: CollectionLocation, keep_versions: int | None, older_than: Age | None, dry_run: bool
) -> Pruned:
    """Remove what the limits do not keep, and shrink the files that held it."""
    retention = Retention(_versions(keep_versions), _cutoff(older_than))
    notes: list[str] = []
    with location.open() as db:
        if dry_run:
            with db.snapshot():
                totals = queries.prune(db, retention, dry_run=True)
        else:
            with location.lock("crawl"):
                db.enable_secure_delete()
                removal.recover_from_crawl(db)
                removal.mark_noarchive(db)
                totals = queries.prune(db, retention, dry_run=False)
                failures = removal.finish(db)
                if settings.get(db, queries.INDEX_HAS_PRUNED_TEXT) and location.index.exists():
                    indexer.rebuild(location)  # the index keeps the words of deleted documents
                    settings.put(db, queries.INDEX_HAS_PRUNED_TEXT, False)
                notes += db.scrub()
            if failures:
                raise removal.unfinished(failures)
    if retention == Retention():
        notes.append("Every version stays. To remove some, give --keep-versions or --older-than")
    return Pruned(
        dry_run=dry_run,
        versions=totals.versions,
        visits=totals.visits,
        captures=totals.captures,
        changes=totals.findings,
        bytes=totals.bytes,
        notes=tuple(notes),
    )


def _versions(given: int | None) -> int | None:
    try:
        return None if given is None else option_values.whole_number(1)(given)
    except ValueError as wanted:
        raise UsageError(
            f"--keep-versions counts the current version too, so it wants {wanted},"
            f" not {one_line(str(given), 80)!r}"
        ) from None


def _cutoff(age: Age | None) -> float | None:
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
