"""The `import` command."""

from typing import Annotated

import typer

import spinrag
from spinrag.cli import progress
from spinrag.cli.output import Styled, show_json, tell, tell_notes
from spinrag.cli.shared_options import CollectionOption, JsonOption, collection_flag
from spinrag.model.errors import SpinragError
from spinrag.model.text import count, duration


def import_warc(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE", help="Files in WARC, gzipped or not, or WACZ.")
    ],
    archive: Annotated[
        bool, typer.Option("--archive", help="Also keep the copies, for `mirror` and cached pages.")
    ] = False,
    json: JsonOption = False,
    collection: CollectionOption = None,
) -> None:
    """Index the pages in web archives, such as those of wget or Heritrix. Nothing is fetched.

    Examples:
      spinrag import site.warc.gz
      spinrag import --archive site.wacz
    """
    progress.stop_on_sigterm()
    try:
        result = spinrag.Collection(collection).import_warc(*files, archive=archive)
    except KeyboardInterrupt:
        tell("It was stopped early, and nothing is lost: the same command reads the rest.")
        raise
    if json:
        show_json(result)
    if not result.records:
        raise SpinragError(
            "; ".join(result.damage) or "found no answer of a web, FTP or Gopher server to import"
        )
    done = f"Read {count(result.records, 'record')} in {duration(result.seconds)}: "
    news = f"{result.taken:,} new" + f", {result.copied:,} copied" * archive
    tell(Styled(done, "bold"), f"{news}. The collection has {result.indexed:,} indexed.")
    for damage in result.damage:
        tell(f"- {damage}. What came before is kept.")
    tell_notes(result.notes)
    if result.indexed:
        tell(f"Next: spinrag search{collection_flag(collection)} WORDS")
