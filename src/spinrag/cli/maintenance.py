"""The commands `import`, `forget`, `prune`, `reindex`, `verify` and `copy`."""

from typing import Annotated, Any

import typer

import spinrag
from spinrag.cli import progress
from spinrag.cli.flags import ResetOption, options_from, with_flags
from spinrag.cli.output import Styled, echo, echo_err, echo_json, echo_notes
from spinrag.cli.shared_options import CollectionOption, JsonOption, collection_flag
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.text import byte_size, count, duration
from spinrag.store.db.postgres.dsn import is_dsn

LISTED_URLS = 20  # `forget` prints this many of the URLs that it removed; a dry run prints more


@with_flags(only=["extension"])
def import_warc(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE", help="Files in WARC, gzipped or not, or WACZ.")
    ],
    archive: Annotated[
        bool, typer.Option("--archive", help="Also keep the copies, for `mirror` and cached pages.")
    ] = False,
    reset: ResetOption = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
    **flags: Any,
) -> None:
    """Index the pages in web archives, such as those of wget or Heritrix. Nothing is fetched.

    Examples:
      spinrag import site.warc.gz
      spinrag import --archive site.wacz
    """
    progress.stop_on_sigterm()
    try:
        result = spinrag.Collection(collection).import_warc(
            *files, archive=archive, **options_from(flags, reset)
        )
    except KeyboardInterrupt:
        echo_err("It was stopped early, and nothing is lost: the same command reads the rest.")
        raise
    if json:
        echo_json(result)
    if not result.records:
        raise SpinragError(
            "; ".join(result.damage)
            or "found no response from a web, FTP or Gopher server to import"
        )
    done = f"Read {count(result.records, 'record')} in {duration(result.seconds)}: "
    added = f"{result.taken:,} new" + f", {result.copied:,} copied" * archive
    echo_err(Styled(done, "bold"), f"{added}. The collection has {result.indexed:,} indexed.")
    for damage in result.damage:
        echo_err(f"- {damage}. What came before is kept.")
    echo_notes(result.notes)
    if result.indexed:
        echo_err(f"Next: spinrag search{collection_flag(collection)} WORDS")


def forget(
    patterns: Annotated[
        list[str],
        typer.Argument(metavar="URL", help="A URL, or a pattern in which * stands for anything."),
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what matches, and remove nothing.")
    ] = False,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Remove pages from the store, the index and the archive, and exclude them from later crawls.

    Examples:
      spinrag forget https://example.org/docs/draft.html
      spinrag forget --dry-run 'https://example.org/docs/old/*'
    """
    result = spinrag.Collection(collection).forget(*patterns, dry_run=dry_run)
    if json:
        echo_json(result)
    else:
        listed = result.urls if dry_run else result.urls[:LISTED_URLS]
        for url in listed:
            echo(url)
        if left := result.total - len(listed):
            echo_err(f"and {left:,} more")
    done = f"{'Would forget' if dry_run else 'Forgot'} {count(result.total, 'URL')}"
    already = f", {result.already:,} forgotten before" * bool(result.already)
    echo_err(Styled(done, "bold"), f": {result.pages:,} in search{already}.")
    echo_notes(result.notes)


def prune(
    keep_versions: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Keep the newest N versions of each page, counting the current one."
        ),
    ] = None,
    older_than: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Remove only what was last seen longer ago, such as 30d, or before a date.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count what would go, and remove nothing.")
    ] = False,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Free the space of old visits, versions and captures. Current pages always stay.

    With both limits, a version stays if either keeps it. With neither, every version stays, and
    only repeated answers are removed.

    Examples:
      spinrag prune --keep-versions 3
      spinrag prune --older-than 90d --dry-run
    """
    result = spinrag.Collection(collection).prune(
        keep_versions=keep_versions, older_than=older_than, dry_run=dry_run
    )
    if json:
        echo_json(result)
    done = f"{'Would remove' if dry_run else 'Removed'} {count(result.versions, 'old version')}"
    echo_err(
        Styled(done, "bold"),
        f", and in all {count(result.visits, 'visit')}, {count(result.captures, 'capture')} and"
        f" {count(result.changes, 'reported change')}, about {byte_size(result.bytes)}.",
    )
    echo_notes(result.notes)


@with_flags(
    only="content_selector drop_selector field no_index boost index_to ca_cert proxy".split()
)
def reindex(
    reset: ResetOption = None,
    json: JsonOption = False,
    collection: CollectionOption = None,
    **flags: Any,
) -> None:
    """Build the search index again from the store. Nothing is fetched.

    Examples:
      spinrag reindex --drop-selector .comments
      spinrag reindex --field price=.price
      spinrag reindex --no-index /drafts/ --boost /guide/=2
      spinrag reindex --reset drop-selector
    """
    pages = spinrag.Collection(collection).reindex(**options_from(flags, reset))
    if json:
        echo_json({"indexed": pages})
    else:
        echo_err(f"Indexed {count(pages, 'page')}.")


def verify(
    repair: Annotated[
        bool,
        typer.Option(
            "--repair", help="Keep everything that is intact, and queue the rest for a recrawl."
        ),
    ] = False,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Check the store, the index and the archive for damage. The exit code is 1 if any is left.

    Examples:
      spinrag verify
      spinrag verify --repair
    """
    result = spinrag.Collection(collection).verify(repair)
    flag = collection_flag(collection)
    if json:
        echo_json(result)
    else:
        for damage in result.damage:
            echo(damage.message)
    if not result.damage:
        echo_err("Nothing is damaged.")
    elif not result.repaired:
        advice = f" Run `spinrag verify --repair{flag}`."
        echo_err(Styled("The collection is damaged.", "bold"), advice)
    elif result.queued:
        advice = f" Run `spinrag recrawl{flag}` to fetch {count(result.queued, 'URL')} again."
        echo_err(Styled("Repaired.", "bold"), advice)
    else:
        echo_err(Styled("Repaired.", "bold"), " Nothing has to be fetched again.")
    echo_notes([*(f"A damaged file is kept as {path}" for path in result.set_aside), *result.notes])
    if not result.ok:
        raise typer.Exit(1)


def copy(
    places: Annotated[
        list[str],
        typer.Argument(metavar="[SOURCE] TARGET", help="Each is a folder or a postgresql:// URL."),
    ],
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Copy a collection to PostgreSQL, or back. Without a SOURCE it is the usual one.

    Examples:
      spinrag copy spinrag-data postgresql://db.example.org/crawl
      spinrag copy postgresql://db.example.org/crawl docs-data
    """
    if len(places) > 2:
        raise UsageError("copy wants a source and a target, and no more")
    if len(places) == 1:
        source = spinrag.Collection(collection)
    elif is_dsn(places[0]):
        source = spinrag.Collection(collection, database=places[0])
    else:
        source = spinrag.Collection(places[0], database="")
    result = source.copy(places[-1])
    if json:
        echo_json(result)
    echo_err(Styled(f"Copied {count(result.urls, 'URL')}", "bold"), f" to {result.target}.")
    echo_notes(result.notes)
