"""The options that nearly every command has: --collection, --database and --json."""

import inspect
import os
import shlex
import subprocess
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, TypeVar, cast

import typer

from spinrag.cli.help import GENERAL

CommandFunction = TypeVar("CommandFunction", bound=Callable[..., None])

COLLECTION_HELP = "Default: $SPINRAG_COLLECTION, else ./spinrag-data."
CollectionOption = Annotated[
    str | None,
    typer.Option(
        "--collection",
        "-C",
        metavar="DIR",
        help=f"The collection's folder. {COLLECTION_HELP}",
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


def with_store_options(command: CommandFunction) -> CommandFunction:
    """Add --database to a command. Its value reaches `Collection` through the environment.

    A command without a collection accepts and ignores it and --collection, so that a script can
    pass them to every command.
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
    return cast(CommandFunction, extended)


def collection_flag(collection: str | None) -> str:
    """Return the ` -C DIR` that a suggested command needs to work on the same collection."""
    if not collection:
        return ""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return " " + join(["-C", collection])
