"""From the arguments to a command, and from its end to an exit code."""

import gc
import os
import re
import sys
from importlib import import_module
from keyword import iskeyword
from typing import NoReturn

import typer

from spinrag.cli.commands import COMMANDS, overview
from spinrag.cli.flags import with_database
from spinrag.cli.output import ClosedPipeError, tell
from spinrag.cli.reports import CollectionOption
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.process import tune_interpreter
from spinrag.model.text import one_line
from spinrag.model.version import VERSION

# Typer quotes an argument that is in the wrong place.
_PASSWORD = re.compile(r"(?<=://)\S*@|(?<=password=)[^&\s)]*")
_SETTINGS = {  # in a query, -word is no option
    "search": {"ignore_unknown_options": True, "help_option_names": ["--help"]}
}


def _application(arguments: list[str]) -> typer.Typer:
    """With just the command that is called, if that is plain: loading all takes a while."""
    app = typer.Typer(
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
    )
    app.callback(invoke_without_command=True)(with_database(_before_any_command))
    for name in COMMANDS.keys() & arguments[:1] or COMMANDS:
        module, summary = COMMANDS[name]
        command = getattr(
            import_module(f"spinrag.cli.{module}"), module if iskeyword(name) else name
        )
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, short_help=summary)
        else:
            app.command(name, short_help=summary, context_settings=_SETTINGS.get(name))(
                with_database(command)
            )
    return app


def _before_any_command(
    context: typer.Context,
    collection: CollectionOption = None,
    version: bool = typer.Option(False, "--version", help="Show the version."),
) -> None:
    if collection:
        os.environ["SPINRAG_COLLECTION"] = collection
    if version or context.invoked_subcommand is None:
        typer.echo(f"spinrag {VERSION}" if version else overview())
        raise typer.Exit


def run() -> NoReturn:
    """Exit with 0 when done, 1 when the job could not be done, 2 for wrong usage, 130 on Ctrl-C."""
    tune_interpreter()
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # or Typer has every package searched
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    try:
        code = _application(sys.argv[1:])(prog_name="spinrag", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        _fail(_PASSWORD.sub("", error.format_message()), error.exit_code)
    except SpinragError as error:
        _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(130)
    except (BrokenPipeError, ClosedPipeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    gc.freeze()  # spares the interpreter a last walk over all objects
    sys.exit(code or 0)


def _fail(message: str, code: int) -> NoReturn:
    tell(f"spinrag: {one_line(message, 4000)}")
    sys.exit(code)
