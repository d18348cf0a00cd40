"""Flags, made from the declarations of the options."""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import wraps
from typing import Annotated, Any, TypeVar, cast

import typer

from spinrag.model.options import DECLARATIONS, Declaration, flag, option_named

Command = TypeVar("Command", bound=Callable[..., None])
ResetOption = Annotated[
    list[str] | None,
    typer.Option(metavar="OPTION", help="Put a remembered option back to its default."),
]


def with_flags(*left_out: str) -> Callable[[Command], Command]:
    """Put a flag for each option in the place of a command's `**flags`.

    `left_out` names options, or groups of them.
    """

    def decorate(command: Command) -> Command:
        fixed = list(inspect.signature(command).parameters.values())[:-1]
        chosen = {n: d for n, d in DECLARATIONS.items() if not {n, d.group} & set(left_out)}
        command.__signature__ = inspect.Signature([*fixed, *_flags(chosen)])  # type: ignore[attr-defined]
        return command

    return decorate


def with_database(command: Command) -> Command:
    """A command that has --collection also gets --database, which `Collection` finds by itself."""
    parameters = inspect.signature(command).parameters
    if "collection" not in parameters:
        return command

    @wraps(command)
    def extended(database: str | None, **arguments: Any) -> None:
        if database is not None:
            os.environ["SPINRAG_DATABASE"] = database
        command(**arguments)

    info = typer.Option(metavar="URL", help="Keep the store in PostgreSQL. Else $SPINRAG_DATABASE.")
    kind: Any = Annotated[str | None, info]
    added = inspect.Parameter(
        "database", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind
    )
    extended.__signature__ = inspect.Signature([*parameters.values(), added])  # type: ignore[attr-defined]
    return cast(Command, extended)


def given(flags: Mapping[str, Any], reset: Iterable[str] | None) -> dict[str, Any]:
    chosen = {name: value for name, value in flags.items() if value not in (None, False, [], ())}
    return dict.fromkeys(map(option_named, reset or ())) | chosen


def _flags(options: Mapping[str, Declaration]) -> Iterator[inspect.Parameter]:
    for name, option in options.items():
        kind: Any = (
            bool if option.default is False else list[str] | None if option.repeats else str | None
        )
        note = (
            " May be repeated."
            if option.repeats
            else f" Default: {option.shown_default}." * bool(option.default)
        )
        info = typer.Option(
            flag(name),
            metavar=option.metavar,
            help=option.help + note,
            rich_help_panel=option.group,
        )
        default = False if kind is bool else None
        yield inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info]
        )
