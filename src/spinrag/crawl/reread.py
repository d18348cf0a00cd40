"""Reading the stored pages again, when the selectors have changed."""

import threading
from contextlib import suppress

from spinrag.extract.html import read_html
from spinrag.model.document import Selection, UnreadableError
from spinrag.store import catalog, rereading
from spinrag.store.database import Database


def apply(db: Database, selection: Selection, stop: threading.Event | None = None) -> int:
    """Bring the stored text in line with `selection`, and count the contents that this changed.

    Only for the holder of the crawl lock. It costs nothing if the text is in line already. After
    a kill, or when `stop` is set, the next call goes on from the last commit.
    """
    total = 0
    while not (stop and stop.is_set()):
        if (digests := rereading.next_digests(db, selection)) is None:
            break
        changed = {}
        for digest in digests:
            with suppress(UnreadableError):  # it keeps the text that it has
                document = read_html(*catalog.source(db, digest), selection).document
                if document != catalog.document(db, digest):
                    changed[digest] = document
        rereading.commit(db, selection, digests, changed)
        total += len(changed)
    return total
