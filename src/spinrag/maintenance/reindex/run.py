"""Reading the stored pages again, when the selectors have changed."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from spinrag.extract.html.reader import read_html
from spinrag.extract.html.selectors import check
from spinrag.fetch.ca_bundle import read_authority
from spinrag.maintenance.reindex import queries
from spinrag.model.document import Selection, UnreadableError
from spinrag.model.errors import UsageError
from spinrag.model.options import flag, read_options
from spinrag.search.index import indexer
from spinrag.store import backup, settings
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls

REINDEX_OPTIONS = ("content_selector", "drop_selector", "index_to", "ca_cert", "proxy")
INDEX_SECONDS = 10  # of waiting for a search that is bringing the index up to date


def reindex(folder: CollectionLocation, given: Mapping[str, object]) -> None:
    """Build the index again, in the place and with the selectors that are now given."""
    from spinrag.search.opensearch.indexer import OpenSearchIndexer

    chosen = read_options(given)
    if others := chosen.keys() - set(REINDEX_OPTIONS):
        raise UsageError(
            f"{flag(min(others))} is an option of crawl; reindex takes only selectors, "
            "--index-to, --ca-cert and --proxy"
        )
    with folder.open() as db:
        options = replace(settings.load_options(db), **chosen)
        check(options.selection)
        if chosen.get("ca_cert"):
            read_authority(chosen["ca_cert"])
        feeder = OpenSearchIndexer(db, options, afresh=True) if options.index_to else None
        if chosen or not folder.address:  # a machine may index while others crawl
            with folder.sole("crawl"):
                settings.save_options(db, options)
                backup.save(db)
                apply(db, options.selection)
        if feeder:
            feeder.settle()
        else:
            indexer.rebuild(folder, INDEX_SECONDS)


def apply(db: Database, selection: Selection, stop: threading.Event | None = None) -> int:
    """Bring the stored text in line with `selection`, and count the contents that this changed.

    Only for the holder of the crawl lock. It costs nothing if the text is in line already. After
    a kill, or when `stop` is set, the next call goes on from the last commit.
    """
    total = 0
    while not (stop and stop.is_set()):
        if (digests := queries.next_digests(db, selection)) is None:
            break
        changed = {}
        for digest in digests:
            with suppress(UnreadableError):  # it keeps the text that it has
                document = read_html(*urls.source(db, digest), selection).document
                if document != urls.document(db, digest):
                    changed[digest] = document
        queries.commit(db, selection, digests, changed)
        total += len(changed)
    return total
