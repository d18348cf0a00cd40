"""Commits a batch. What is slow, and harmless if left behind by a crash, is written first."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from spinrag.model.host import HostState
from spinrag.model.url import host_of
from spinrag.store import privacy
from spinrag.store.archive.writer import ArchiveWriter
from spinrag.store.db.database import Database
from spinrag.store.frontier import queue
from spinrag.store.recrawl import invalidate
from spinrag.store.write import inbox
from spinrag.store.write.batch import Batch, write, write_contents
from spinrag.store.write.host_access import HostAccess, HostOwner, host_transaction


@contextmanager
def committing(
    db: Database,
    archive: ArchiveWriter,
    batch: Batch,
    states: Sequence[HostState] = (),
    owner: HostOwner | None = None,
) -> Iterator[set[str]]:
    """Commit a batch, and with it the messages that other workers have left for its hosts.

    The block runs in the transaction and sees what it wrote. It gets the hosts that have received
    links from others. Only the batch of an `owner` can be committed beside other batches.
    """
    recrawl_writes = None
    if batch.recrawled:
        from spinrag.store.recrawl.apply import RecrawlWriter  # a first crawl need not load it

        recrawl_writes = RecrawlWriter(db, batch).writes
    # If the store already holds private content, its directory was made private on opening.
    if batch.has_private_content and not privacy.holds_private_content(db):
        privacy.make_private(db.folder)
    write_contents(db, batch)
    appended = archive.append(batch.exchanges)
    for outcome in batch.recrawled:  # also the captures that were not kept
        if outcome.visit and outcome.visit.exchange:
            outcome.visit.exchange.payload.close()
    with _transaction(db, batch, states, owner) as access:
        if db.has_shared_transactions:
            access.received = inbox.receive(db, access)
        linked = {host_of(link.url) for link in access.received.links}
        batch.links = access.received.links + inbox.keep_own(batch.links, access)
        batch.hosts = set(filter(access.may_write, batch.hosts | linked))
        if recrawl_writes:
            recrawl_writes.before_batch()
        changed_robots = write(db, batch, states, access)
        appended.commit(db)
        if recrawl_writes:
            recrawl_writes.after_batch()
        invalidate.apply_sitemap_dates(db, batch.sitemap_dates)
        for file in changed_robots:
            invalidate.apply_robots_change(db, file)
        queue.update_host_flags(db, batch.hosts | {state.name for state in states})
        inbox.send(db, access)
        yield linked
        if recrawl_writes:
            recrawl_writes.before_commit()
    archive.on_commit()


@contextmanager
def _transaction(
    db: Database, batch: Batch, states: Sequence[HostState], owner: HostOwner | None
) -> Iterator[HostAccess]:
    if owner and db.has_shared_transactions and not (batch.is_exclusive or batch.seeds):
        needed = batch.written_hosts() | {state.name for state in states}
        linked = {host_of(link.url) for link in batch.links}
        with host_transaction(db, owner, needed, linked) as access:
            yield access
    else:
        with db.transaction():
            yield HostAccess()
