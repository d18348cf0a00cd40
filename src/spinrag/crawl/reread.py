"""Reading the stored pages again, when the selectors have changed."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from spinrag.extract.html import read_html
from spinrag.extract.selection import check
from spinrag.model.document import Selection, UnreadableError
from spinrag.model.errors import UsageError
from spinrag.model.options import flag, read_options
from spinrag.store import catalog, rereading, settings
from spinrag.store.database import Database
from spinrag.store.folder import Folder


def reselect(folder: Folder, given: Mapping[str, object]) -> None:
    """Change the selectors that a collection remembers, without a crawl."""
    chosen = read_options(given)
    if others := chosen.keys() - {"content_selector", "drop_selector"}:
        raise UsageError(f"{flag(min(others))} is an option of crawl; reindex takes only selectors")
    with folder.open() as db, folder.sole("crawl"):
        options = replace(settings.load_options(db), **chosen)
        check(options.selection)
        settings.save_options(db, options)
        apply(db, options.selection)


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
