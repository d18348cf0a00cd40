"""The options that nearly every command has."""

import inspect
import os
import shlex
import subprocess
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, TypeVar, cast

import typer

from spinrag.cli.help import GENERAL

Command = TypeVar("Command", bound=Callable[..., None])

FOLDER_HELP = "Default: $SPINRAG_COLLECTION, else ./spinrag-data."
CollectionOption = Annotated[
    str | None,
    typer.Option(
        "--collection",
        "-C",
        metavar="DIR",
        help=f"The collection's folder. {FOLDER_HELP}",
        rich_help_panel=GENERAL,
    ),
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print the result as JSON.", rich_help_panel=GENERAL)
]
_DatabaseOption = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help="Keep the store in PostgreSQL. Default: $SPINRAG_DATABASE.",
        rich_help_panel=GENERAL,
    ),
]
_IgnoredCollection = Annotated[str | None, typer.Option("--collection", "-C", hidden=True)]
_IgnoredDatabase = Annotated[str | None, typer.Option(hidden=True)]


def with_place(command: Command) -> Command:
    """Add --database, which `Collection` finds by itself.

    A command without a collection ignores it and --collection, so that a script can give them to
    every command.
    """
    parameters = inspect.signature(command).parameters
    added: dict[str, Any] = (
        {"database": _DatabaseOption}
        if "collection" in parameters
        else {"collection": _IgnoredCollection, "database": _IgnoredDatabase}
    )

    @wraps(command)
    def extended(**arguments: Any) -> None:
        if arguments["database"] is not None:
            os.environ["SPINRAG_DATABASE"] = arguments["database"]
        command(**{name: value for name, value in arguments.items() if name not in added})

    extra = (
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in added.items()
    )
    extended.__signature__ = inspect.Signature([*parameters.values(), *extra])  # type: ignore[attr-defined]
    return cast(Command, extended)


def collection_flag(collection: str | None) -> str:
    """What a suggested command needs at its end to work on the same collection."""
    if not collection:
        return ""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return " " + join(["-C", collection])
