"""Records which pages `Collection.stream` has yielded, and finds those that it has not.

A stream follows the log of revisions. That log names a page again when it is read anew or found to
be a list, so the table `streamed` decides what is new. The position in the log only tells the
workers how far the consumer is behind, and each run starts it again from zero.
"""

from collections.abc import Sequence
from typing import NamedTuple

from spinrag.store import settings
from spinrag.store.db.database import Database

_POSITION = "stream_position"

_NEXT = """
    SELECT sequence, urls.id, urls.content
    FROM revisions {sqlite:CROSS} JOIN urls ON urls.id = revisions.url
    WHERE sequence > ? AND {sqlite:+}state = 'indexed' AND urls.id {not_in_list}
      AND NOT EXISTS (
          SELECT 1 FROM streamed
          WHERE streamed.url = urls.id AND streamed.content IS NOT DISTINCT FROM urls.content)
      AND NOT EXISTS (
          SELECT 1 FROM urls AS copy LEFT JOIN streamed ON streamed.url = copy.id
          WHERE copy.copy_key = urls.copy_key AND copy.content IS NOT NULL
            AND (streamed.content = copy.content OR {sqlite:+}copy.id {in_list}))
    ORDER BY sequence LIMIT 1"""


class Revision(NamedTuple):
    """An indexed page at its place in the log of revisions."""

    sequence: int
    id: int
    digest: bytes | None


def begin_run(db: Database) -> None:
    settings.put(db, _POSITION, 0)


def next_revision(db: Database, after: int, unsaved: Sequence[Revision]) -> Revision | None:
    """Return the first page after a position of which no copy was yielded or is among `unsaved`."""
    ids = [revision.id for revision in unsaved]
    return next(map(Revision._make, db.rows(_NEXT, after, ids, ids)), None)


def save(db: Database, yielded: Sequence[Revision], position: int) -> None:
    """Record these pages as yielded, and that the log has no other page up to `position`."""
    with db.shared_transaction():
        db.with_values(
            """WITH new AS ({values:url, content BLOB})
               INSERT INTO streamed (url, content) SELECT * FROM new WHERE TRUE
               ON CONFLICT (url) DO UPDATE SET content = excluded.content""",
            [(revision.id, revision.digest) for revision in yielded],
        )
        settings.put(db, _POSITION, position)


def count_backlog(db: Database, limit: int) -> int:
    """Count the revisions that the consumer has yet to pass, but stop at `limit`."""
    sql = "SELECT count(*) FROM (SELECT 1 FROM revisions WHERE sequence > ? LIMIT ?) AS backlog"
    return int(db.value(sql, settings.get(db, _POSITION), limit))
