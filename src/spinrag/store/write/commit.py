"""The order in which a batch reaches the disk: first what is slow and harmless if left behind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from spinrag.model.host import HostState
from spinrag.store import privacy
from spinrag.store.archive.writer import ArchiveWriter
from spinrag.store.db.database import Database
from spinrag.store.frontier import queue
from spinrag.store.recrawl import invalidate
from spinrag.store.recrawl.apply import RecrawlWriter
from spinrag.store.write.batch import Batch, write, write_contents


@contextmanager
def committing(
    db: Database, archive: ArchiveWriter, batch: Batch, states: Sequence[HostState] = ()
) -> Iterator[None]:
    """The block runs in the batch's transaction, and sees what it wrote."""
    revisits = RecrawlWriter(db, batch).writes
    # Once the store holds private content, the folder was closed when the store was opened.
    if batch.has_private_content and not privacy.holds_private_content(db):
        privacy.make_private(db.folder)
    write_contents(db, batch)
    appended = archive.append(batch.exchanges)
    for outcome in batch.revisits:  # also the copies that were not kept
        if outcome.visit and outcome.visit.exchange:
            outcome.visit.exchange.payload.close()
    with db.transaction():
        revisits.before_batch()
        changed_rules = write(db, batch, states)
        appended.commit(db)
        revisits.after_batch()
        invalidate.write_dates(db, batch.dates)
        for file in changed_rules:
            invalidate.after_new_rules(db, file)
        queue.update_host_flags(db, batch.hosts | {state.name for state in states})
        yield
    archive.committed()
