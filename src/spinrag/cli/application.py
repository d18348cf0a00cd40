"""From the arguments to a command, and from its end to an exit code."""

import gc
import os
import re
from collections.abc import Container
from importlib import import_module
from keyword import iskeyword
from typing import Annotated

import typer

from spinrag.cli.commands import COMMANDS, COMPLETING, overview
from spinrag.cli.help import PlainCommand, PlainGroup
from spinrag.cli.output import flush, show, tell
from spinrag.cli.shared_options import CollectionOption, with_place
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.text import one_line
from spinrag.model.version import VERSION
from spinrag.system.process import tune_interpreter

# Typer quotes an argument that is in the wrong place.
_PASSWORD = re.compile(r"(?<=://)\S*@|(?<=password=)[^&\s)]*")
_SETTINGS = {  # in a query, -word is no option
    "search": {"ignore_unknown_options": True, "help_option_names": ["--help"]}
}
# On Windows, Typer expands * and $NAME in the shell's stead. That would spoil queries and patterns.
_TAKING_FILES = {"import", "logs"}


def application(loaded: Container[str] = COMMANDS) -> typer.Typer:
    """With all commands. Those that are not in `loaded` have only a name and a summary."""
    app = typer.Typer(
        name="spinrag",
        cls=PlainGroup,
        help="Turn sites into a search engine.",
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(invoke_without_command=True)(with_place(_before_any_command))
    for name, (module, summary) in COMMANDS.items():
        if name not in loaded:
            app.command(name, short_help=summary)(lambda: None)
            continue
        function = module if iskeyword(name) else name
        command = getattr(import_module(f"spinrag.cli.{module}"), function)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, short_help=summary)
        else:
            app.command(
                name, cls=PlainCommand, short_help=summary, context_settings=_SETTINGS.get(name)
            )(with_place(command))
    return app


def _before_any_command(
    context: typer.Context,
    collection: CollectionOption = None,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version or context.invoked_subcommand is None:
        show(f"spinrag {VERSION}" if version else overview())
        raise typer.Exit
    if collection:  # as if it stood after the command
        given = {"collection": collection}
        context.default_map = dict.fromkeys(COMMANDS, given) | {"cluster": {"crawl": given}}


def run(arguments: list[str]) -> int:
    """Gives 0 when done, 1 when the job could not be done, 2 for wrong usage, 130 on Ctrl-C."""
    tune_interpreter()
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # or Typer has every package searched
    named = _commands_named(arguments)
    try:
        code = application(named)(
            prog_name="spinrag",
            standalone_mode=False,
            windows_expand_args=bool(named & _TAKING_FILES),
        )
        flush()
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        message = _PASSWORD.sub("", error.format_message())
        advice = f" (see `{context.command_path} --help`)" if context else ""
        return _fail(message.removesuffix(".") + advice, error.exit_code)
    except SpinragError as error:
        return _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except typer.Abort:
        return 130
    except BrokenPipeError:
        raise
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    gc.freeze()  # spares the interpreter a last walk over all objects
    return code or 0


def _commands_named(arguments: list[str]) -> set[str]:
    """Those that may be called or completed. Loading all would double the time to start."""
    if os.environ.get(COMPLETING):
        typed = os.environ.get("COMP_WORDS", "") + " " + os.environ.get("_TYPER_COMPLETE_ARGS", "")
        return COMMANDS.keys() & re.findall(r"\w+", typed)
    return COMMANDS.keys() & arguments[:1] or COMMANDS.keys() & arguments


def _fail(message: str, code: int) -> int:
    tell(f"spinrag: {one_line(message, 4000)}")
    return code
