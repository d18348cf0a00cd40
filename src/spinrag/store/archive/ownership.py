"""Decides which collection may write under a prefix of a bucket.

A prefix has one index.cdxj, so it takes one collection. A small object there holds the id of that
collection. A copy that `spinrag copy` has made reads the same files as its source, and has an id of
its own. The first of the two that adds to the archive keeps the prefix, and the other is refused.
A second object lists the files that they share, and neither of them deletes those.
"""

import re
import secrets

from spinrag.model.errors import SpinragError
from spinrag.store import settings
from spinrag.store.archive.s3 import Bucket
from spinrag.store.db.database import Database

OWNER_OBJECT = ".spinrag-owner"
SHARED_OBJECT = ".spinrag-shared"
MAX_OWNER_BYTES = 100

_INDEX_OBJECT = "index.cdxj"
_FILENAME = re.compile(rb'"filename": ?"([^"]*)"')
_IDS = "collection_ids"
"""This setting has the ids of the collections that this one was copied from, and last its own."""


class PrefixTakenError(SpinragError):
    """The prefix belongs to another collection."""


def claim(db: Database, bucket: Bucket) -> None:
    """Make the prefix this collection's, or raise PrefixTakenError if it is another's."""
    with db.transaction():
        *sources, own = settings.get(db, _IDS) or _add_id(db)
    owner = _owner(bucket)
    if owner == own:
        return
    if (owner is not None and owner not in sources) or _indexes_unknown_files(db, bucket):
        raise _prefix_taken_error(bucket)
    claimed = f"claimed {bucket.url}"
    if owner is not None:
        bucket.put(OWNER_OBJECT, own.encode())
    elif not bucket.create(OWNER_OBJECT, own.encode()):
        # Either another command was quicker, or these keys may write but not read.
        if (_owner(bucket) or settings.get(db, claimed)) not in (*sources, own):
            raise _prefix_taken_error(bucket)
    settings.put(db, claimed, own)


def record_copy(db: Database) -> None:
    """Give a new copy an id of its own, and list the files that it shares with its source.

    Call it in the transaction that makes the copy.
    """
    _add_id(db)
    for (url,) in db.rows("SELECT DISTINCT bucket FROM warcs WHERE state = 'uploaded'"):
        bucket = Bucket(url, retries=1)
        rows = db.rows("SELECT name FROM warcs WHERE state = 'uploaded' AND bucket = ?", url)
        names = shared_files(bucket) | {name for (name,) in rows}
        bucket.put(SHARED_OBJECT, "".join(f"{name}\n" for name in sorted(names)).encode())


def shared_files(bucket: Bucket) -> set[str]:
    """Return the names of the files under the prefix that more than one collection reads."""
    file = bucket.open_if_readable(SHARED_OBJECT)
    return set(file.read().decode(errors="replace").split()) if file else set()


def shared_file_error(url: str, name: str) -> SpinragError:
    return SpinragError(
        f"{url}/{name} was not deleted, because `spinrag copy` has made two collections that read"
        f" it. If the other one is no longer needed, delete {url}/{SHARED_OBJECT}"
    )


def _add_id(db: Database) -> list[str]:
    ids = [*(settings.get(db, _IDS) or ()), secrets.token_hex(16)]
    settings.put(db, _IDS, ids)
    return ids


def _owner(bucket: Bucket) -> str | None:
    file = bucket.open_if_readable(OWNER_OBJECT)
    return file.read(MAX_OWNER_BYTES).decode(errors="replace") if file else None


def _indexes_unknown_files(db: Database, bucket: Bucket) -> bool:
    """Return whether the index under the prefix names a file that this collection does not have."""
    rows = db.rows("SELECT name FROM warcs UNION SELECT name FROM obsolete_warcs")
    known = {name.encode() for (name,) in rows}
    lines = bucket.open_if_readable(_INDEX_OBJECT) or ()
    return any(name not in known for line in lines for name in _FILENAME.findall(line))


def _prefix_taken_error(bucket: Bucket) -> PrefixTakenError:
    return PrefixTakenError(
        f"{bucket.url} holds the archive of another collection, which this one may not change."
        " Give this collection a prefix of its own with --archive-to. If the other one no longer"
        f" exists, you can instead delete {OWNER_OBJECT} and {_INDEX_OBJECT} under that prefix"
    )
