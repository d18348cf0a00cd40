"""Decides which hosts' rows a worker's transaction may write, so that workers commit side by side.

Invariant: only one transaction at a time writes the rows of a host. If the host has an owner, that
is the owner's. Otherwise it is the one that has locked the host's row in `hosts`. No transaction
waits for such a lock: what it has for any other host becomes a message in that host's inbox.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from spinrag.model.job import DiscoveredLink
from spinrag.store.db.database import Database

# A transaction also tries to lock the hosts of this many messages, in case they have no owner.
OLDEST_MESSAGES = 500

_LOCK_HOSTS = f"""
    WITH named (name) AS (SELECT unnest(CAST(?1 AS TEXT[]))
                          UNION SELECT host FROM inbox WHERE host = ANY(?2)
                          UNION (SELECT host FROM inbox ORDER BY id LIMIT {OLDEST_MESSAGES})),
         free AS (SELECT name FROM hosts WHERE name IN (SELECT name FROM named) AND owner IS NULL
                  FOR UPDATE SKIP LOCKED)
    SELECT name FROM named JOIN hosts USING (name) WHERE owner = ?3
    UNION ALL SELECT name FROM free"""


class HostOwner(NamedTuple):
    """A worker, and the hosts that it has leased."""

    worker: int
    hosts: Collection[str]


@dataclass(slots=True)
class HostMessage:
    """What a transaction leaves to the next one that may write the rows of a host."""

    links: list[DiscoveredLink] = field(default_factory=list)
    page_ids: set[int] = field(default_factory=set)
    """These pages are to be compared again with those that share their canonical URL."""
    copy_keys: set[bytes] = field(default_factory=set)
    """Among the pages with these keys, the one to index is to be chosen again."""


@dataclass(slots=True)
class HostAccess:
    """The hosts whose rows a transaction may write, and the messages that it sends."""

    hosts: Collection[str] | None = None
    """This is None if the transaction has the whole store."""
    home: str = ""
    """The messages that it sends to its own successor go to this one of its hosts."""
    received: HostMessage = field(default_factory=HostMessage)
    """This merges the messages that it has taken out of the inbox."""
    messages: defaultdict[str, HostMessage] = field(
        default_factory=lambda: defaultdict(HostMessage)
    )

    def may_write(self, host: str) -> bool:
        return self.hosts is None or host in self.hosts

    def check_again(self, page_ids: Collection[int], copy_keys: Collection[bytes]) -> None:
        """Have pages deduplicated once more after the commit.

        Two transactions that run side by side do not see each other's copies. The one that commits
        last sees both when it looks again.
        """
        if self.hosts is not None and (page_ids or copy_keys):
            self.messages[self.home].page_ids.update(page_ids)
            self.messages[self.home].copy_keys.update(copy_keys)


@contextmanager
def host_transaction(
    db: Database, owner: HostOwner, needed: set[str], linked: set[str]
) -> Iterator[HostAccess]:
    """Run a block that has to write the `needed` hosts, and has links to the `linked` ones.

    In the rare case that another worker has one of the needed hosts, the block has the whole store.
    """
    named = needed | linked
    _add_hosts(db, named.difference(owner.hosts))
    with db.shared_transaction():
        rows = db.rows(_LOCK_HOSTS, list(named), list(owner.hosts), owner.worker)
        if needed <= (hosts := {host for (host,) in rows}):
            yield HostAccess(hosts, min(needed or hosts, default=""))
            return
    with db.transaction():
        yield HostAccess()


def _add_hosts(db: Database, hosts: set[str]) -> None:
    """Give new hosts the row that is locked for them. Others can see it only after a commit."""
    sql = "SELECT name FROM hosts WHERE name IN ({values})"
    known = {name for (name,) in db.with_values(sql, [(host,) for host in hosts])}
    if new := [(host,) for host in sorted(hosts - known)]:  # in order, or two might deadlock
        with db.shared_transaction():
            db.with_values("INSERT INTO hosts (name) {values} ON CONFLICT DO NOTHING", new)
