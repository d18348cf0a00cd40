"""The `spinrag` command."""

import os
import sys
from typing import NoReturn

import typer

from spinrag.cli import crawl, demo, export, mcp, reports, search, serve, words
from spinrag.cli.output import ClosedPipeError, tell
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.text import one_line
from spinrag.model.version import VERSION

_QUERY_SETTINGS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}

app = typer.Typer(
    help="Turn sites into a search engine.",
    epilog="Start with: spinrag crawl https://example.org/docs/\n\nThen: spinrag search install",
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
)
for command in (
    crawl.crawl,
    search.search,
    words.show,
    words.words,
    serve.serve,
    *reports.COMMANDS,
    export.export,
    mcp.mcp,
    demo.demo,
):
    # In a query, -word is no option.
    settings = _QUERY_SETTINGS if command is search.search else None
    app.command(context_settings=settings)(command)


@app.callback(invoke_without_command=True)
def _before_any_command(
    context: typer.Context,
    collection: reports.CollectionOption = None,
    version: bool = typer.Option(False, "--version", help="Show the version."),
) -> None:
    if collection:
        os.environ["SPINRAG_COLLECTION"] = collection
    if version or context.invoked_subcommand is None:
        typer.echo(f"spinrag {VERSION}" if version else context.get_help())
        raise typer.Exit


def main() -> NoReturn:
    """Exit with 0 when done, 1 when the job could not be done, 2 for wrong usage, 130 on Ctrl-C."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        code = app(prog_name="spinrag", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        _fail(error.format_message(), error.exit_code)
    except SpinragError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(130)
    except (BrokenPipeError, ClosedPipeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    sys.exit(code or 0)


def _fail(message: str, code: int) -> NoReturn:
    tell(f"spinrag: {one_line(message, 4000)}")
    sys.exit(code)
