"""What can be wrong with a command, found out before it changes anything."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spinrag.crawl.logins import login_in
from spinrag.crawl.refocus import check_topic
from spinrag.extract import selection
from spinrag.fetch import access
from spinrag.fetch.browser import install
from spinrag.model.errors import UsageError
from spinrag.model.options import Options, read_options
from spinrag.model.url import SCHEMES, parse_url, scheme_of
from spinrag.store.archive.bucket import Bucket
from spinrag.store.database import Database


def checked(seeds: Sequence[str], given: Mapping[str, object]) -> dict[str, Any]:
    """The options as read, with the login that the seeds carry. It needs no collection."""
    chosen = read_options(given)
    for seed in seeds:
        check_seed(seed)
    if login := login_in(seeds):
        chosen["user"] = login
    options = Options(**chosen)
    access.check(options)
    install.check(options)
    selection.check(options.selection)
    check_topic(options.topic)
    for path in options.backlinks:
        from spinrag.crawl.referrers import source_at  # with the readers of WARC files and logs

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


def check_limits(options: Options, is_remembered: bool = False) -> None:
    if options.survey and not (options.max_pages or options.max_time):
        subject = "this collection is a survey, which" if is_remembered else "--survey"
        way_out = ", or --reset survey" if is_remembered else ""
        raise UsageError(
            f"{subject} has no end of its own: give --max-pages or --max-time{way_out}"
        )


def check_outlets(db: Database, options: Options, is_spread: bool) -> None:
    """The bucket and the search server, which the collection may have remembered."""
    if options.bucket:
        Bucket(options.bucket, retries=1).check()
    elif options.archive and is_spread:
        raise UsageError("on a cluster the archive needs a place for all: --archive-to s3://BUCKET")
    if options.index_to:
        from spinrag.search.feeder import claim

        claim(db, options.index_to)
