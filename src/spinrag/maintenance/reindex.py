"""Builds the search index again from the store."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from spinrag.crawl.run.field_notes import unmatched_field_notes, warn_of_dropped_fields
from spinrag.crawl.run.reparse import reparse
from spinrag.extract.html.selectors import validate_selectors
from spinrag.fetch.ca_bundle import read_ca_cert
from spinrag.model.errors import UsageError
from spinrag.model.options import flag, read_options
from spinrag.search.index import indexer
from spinrag.search.index.vector_updates import update_vectors
from spinrag.store import backup, settings
from spinrag.store.location import CollectionLocation
from spinrag.store.write.index_options import apply_index_options

log = logging.getLogger("spinrag")

REINDEX_OPTIONS = (
    "content_selector",
    "drop_selector",
    "field",
    "no_index",
    "boost",
    "index_to",
    "ca_cert",
    "proxy",
)
INDEX_SECONDS = 10  # how long to wait for a search that is bringing the index up to date


def reindex(location: CollectionLocation, overrides: Mapping[str, object]) -> None:
    """Build the index again, in the place and with the rules that are now given."""
    from spinrag.search.opensearch.indexer import OpenSearchIndexer

    chosen = read_options(overrides)
    if others := chosen.keys() - set(REINDEX_OPTIONS):
        raise UsageError(
            f"{flag(min(others))} is an option of crawl; reindex takes only selectors, "
            "--field, --no-index, --boost, --index-to, --ca-cert and --proxy"
        )
    with location.open() as db:
        before = settings.load_options(db)
        options = replace(before, **chosen)
        validate_selectors(options.selection)
        if chosen.get("ca_cert"):
            read_ca_cert(chosen["ca_cert"])
        opensearch = OpenSearchIndexer(db, options, afresh=True) if options.index_to else None
        # On PostgreSQL, a machine may build its index while others crawl, or without writing.
        if chosen or not location.dsn or (db.may_write() and not location.is_crawling()):
            with location.lock("crawl"):
                with db.transaction(is_alone=True):
                    settings.save_options(db, options)
                    apply_index_options(db, before, options)
                backup.save(db)
                reparse(db, options.selection)
        if chosen.get("field"):
            warn_of_dropped_fields(before, options)
            for note in unmatched_field_notes(db, options):
                log.warning(note)
        if opensearch:
            opensearch.finalize()
        else:
            indexer.rebuild(location, INDEX_SECONDS)
    update_vectors(location)
