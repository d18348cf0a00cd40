"""What can be wrong with a command, found out before it changes anything."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spinrag.crawl.run.credentials import login_in
from spinrag.extensions.focus.rescore import check_topic
from spinrag.extract.html import selectors
from spinrag.fetch import identity
from spinrag.fetch.browser import install
from spinrag.model.errors import UsageError
from spinrag.model.options import Options, read_options
from spinrag.model.text import one_line
from spinrag.model.url import SCHEMES, parse_url, scheme_of
from spinrag.store.archive import ownership
from spinrag.store.archive.s3 import Bucket
from spinrag.store.db.database import Database
from spinrag.store.db.postgres.dialect import MAX_INDEXED_BYTES
from spinrag.store.location import CollectionLocation

log = logging.getLogger("spinrag")


def checked(seeds: Sequence[str], given: Mapping[str, object]) -> dict[str, Any]:
    """The options as read, with the login that the seeds carry. It needs no collection."""
    chosen = read_options(given)
    for seed in seeds:
        check_seed(seed)
    if login := login_in(seeds):
        chosen["user"] = login
    options = Options(**chosen)
    identity.check(options)
    install.check(options)
    selectors.check(options.selection)
    check_topic(options.topic)
    for path in options.backlinks:
        from spinrag.extensions.backlinks import (
            source_at,  # with the readers of WARC files and logs
        )

        source_at(Path(path))
    if seeds:
        check_limits(options)
    return chosen


def check_seed(text: str) -> None:
    url = parse_url(text)
    if scheme_of(url) not in SCHEMES:
        raise UsageError(
            f"cannot crawl {url}: a seed starts with http://, https://, ftp://, ftps:// or gopher://"
        )


def storable_seeds(
    folder: CollectionLocation, seeds: Sequence[str], chosen: Mapping[str, Any]
) -> Sequence[str]:
    """Return the seeds without those that are too long for the store, as a list of seeds is read.

    Links are cut to a length that fits when they are found. Seeds and examples are the only URLs
    that are stored as they are given.
    """
    if not folder.address:
        return seeds
    too_long = [
        text
        for text in (*seeds, *chosen.get("like", ()))
        if len(parse_url(text)) > MAX_INDEXED_BYTES
    ]
    kept = [text for text in seeds if text not in too_long]
    for text in too_long:
        problem = (
            f"{one_line(parse_url(text), 100)} is too long: a store in PostgreSQL takes URLs of up"
            f" to {MAX_INDEXED_BYTES:,} characters, counted after percent-encoding"
        )
        if not kept or text in chosen.get("like", ()):
            raise UsageError(problem)
        log.warning(f"The seed {problem}. The crawl goes on without it.")
    return kept


def check_limits(options: Options, is_remembered: bool = False) -> None:
    if options.survey and not (options.max_pages or options.max_time):
        subject = "this collection is a survey, which" if is_remembered else "--survey"
        way_out = ", or --reset survey" if is_remembered else ""
        raise UsageError(
            f"{subject} has no end of its own: give --max-pages or --max-time{way_out}"
        )


def check_outputs(db: Database, options: Options, is_spread: bool) -> None:
    """The bucket and the search server, which the collection may have remembered."""
    if options.bucket:
        bucket = Bucket(options.bucket, retries=1)
        ownership.claim(db, bucket)
        bucket.check()
    elif options.archive and is_spread:
        raise UsageError("on a cluster the archive needs a place for all: --archive-to s3://BUCKET")
    if options.index_to:
        from spinrag.search.opensearch.indexer import claim

        claim(db, options)
