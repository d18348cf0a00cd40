"""Stores the messages that transactions leave for the hosts of other workers, and delivers them.

A message is committed with the batch that sends it, and deleted by the batch that applies it. So
a kill neither loses nor repeats one. `host_access.py` says when there is a need for messages.
"""

import json
from dataclasses import asdict, fields
from typing import Any

from spinrag.model.job import DiscoveredLink, JobKind, Via
from spinrag.model.url import host_of
from spinrag.model.verdict import Verdict
from spinrag.store.db.database import Database
from spinrag.store.frontier import queue
from spinrag.store.write.duplicates import deduplicate
from spinrag.store.write.host_access import HostAccess, HostMessage

MESSAGES_AT_ONCE = 2_000

_LINK_FIELDS = [field.name for field in fields(DiscoveredLink)]
"""Each message names these, so that it can still be read after a field has been added."""


def keep_own(links: list[DiscoveredLink], access: HostAccess) -> list[DiscoveredLink]:
    """Return the links that the transaction may write, and put the others in messages."""
    if access.hosts is None:
        return links
    own: list[DiscoveredLink] = []
    for link in links:
        host = host_of(link.url)
        (own if host in access.hosts else access.messages[host].links).append(link)
    return own


def send(db: Database, access: HostAccess) -> None:
    db.with_values(
        "INSERT INTO inbox (host, has_links, message) {values}",
        [(host, bool(one.links), _encode(one)) for host, one in access.messages.items()],
    )


def receive(db: Database, access: HostAccess) -> HostMessage:
    """Take the oldest messages for the transaction's hosts out of the inbox, and merge them."""
    chosen, hosts = ("TRUE", []) if access.hosts is None else ("host {in_list}", [[*access.hosts]])
    rows = db.rows(
        f"""DELETE FROM inbox
            WHERE id IN (SELECT id FROM inbox WHERE {chosen} ORDER BY id LIMIT {MESSAGES_AT_ONCE})
            RETURNING id, message""",
        *hosts,
    )
    merged = HostMessage()
    for _, text in sorted(rows):
        names, links, page_ids, copy_keys = json.loads(text)
        merged.links += (_decode_link(dict(zip(names, link, strict=True))) for link in links)
        merged.page_ids.update(page_ids)
        merged.copy_keys.update(map(bytes.fromhex, copy_keys))
    return merged


def deliver_all(db: Database) -> None:
    """Finish what the workers have left to each other. The transaction must have the whole store.

    That includes the log entries of a worker that lost its connection just after a commit.
    """
    while (received := receive(db, HostAccess())) != HostMessage():
        queue.add(db, received.links)
        queue.update_host_flags(db, {host_of(link.url) for link in received.links})
        deduplicate(db, [], access=HostAccess(received=received))
    for log in ("changes", "revisions"):
        entries = f"SELECT url FROM unnumbered WHERE log = '{log}' ORDER BY place"
        db.run(f"INSERT INTO {log} (url) {entries}")
    db.run("DELETE FROM unnumbered")


def _encode(message: HostMessage) -> str:
    links = [[getattr(link, name) for name in _LINK_FIELDS] for link in message.links]
    keys = [key.hex() for key in message.copy_keys]
    return json.dumps([_LINK_FIELDS, links, list(message.page_ids), keys], default=asdict)


def _decode_link(link: dict[str, Any]) -> DiscoveredLink:
    link["kind"], link["via"] = JobKind(link["kind"]), Via(link["via"])
    link["verdict"], link["redirects"] = Verdict.from_row(**link["verdict"]), (*link["redirects"],)
    return DiscoveredLink(**link)
