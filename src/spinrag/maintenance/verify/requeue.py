"""Makes the next plain recrawl fetch URLs in full, because some of their data was lost."""

from collections.abc import Iterable

from spinrag.maintenance.verify.result import RepairLog
from spinrag.store.db.database import Database
from spinrag.store.recrawl import runs


def refetch(db: Database, ids: Iterable[int], log: RepairLog) -> None:
    """Have URLs fetched without validators, and stored even if the page has not changed."""
    rows = [(id,) for id in ids]
    db.with_values(  # an unknown X-Robots-Tag differs from that of any answer
        """UPDATE visits SET etag = '', last_modified = '', robots_header = '?'
           WHERE id IN (SELECT visit FROM urls WHERE id IN ({values}))""",
        rows,
    )
    db.with_values("UPDATE checks SET visit = 0 WHERE url IN ({values})", rows)
    _mark_due(db, rows, log)


def archive_again(db: Database, urls: Iterable[str], log: RepairLog) -> None:
    """Mark URLs as not archived, so that they are fetched again without validators."""
    rows = db.with_values("SELECT id FROM urls WHERE url IN ({values})", [(u,) for u in set(urls)])
    db.with_values("UPDATE visits SET archived = FALSE WHERE url IN ({values})", rows)
    _mark_due(db, rows, log)


def _mark_due(db: Database, rows: list[tuple[int]], log: RepairLog) -> None:
    runs.mark_stale(db, rows)
    queued = db.with_values(  # a recrawl that was interrupted may think that it is done with them
        "UPDATE urls SET recrawl = 0 WHERE id IN ({values}) AND visit IS NOT NULL RETURNING id",
        rows,
    )
    log.queued.update(id for (id,) in queued)
