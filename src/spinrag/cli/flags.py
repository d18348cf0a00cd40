"""Flags, made from the declarations of the options."""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Annotated, Any

import typer

from spinrag.cli.shared_options import Command
from spinrag.model.options import DECLARATIONS, Declaration, flag, option_named

OF_CRAWL_ALONE = (
    *("Reach", "Content", "survey", "ignore_robots", "links_only"),
    *("ascend", "backlinks", "topic", "like", "forms", "max_submissions"),
)
ResetOption = Annotated[
    list[str] | None,
    typer.Option(metavar="OPTION", help="Put a remembered option back to its default."),
]


def with_flags(*left_out: str, only: Collection[str] = ()) -> Callable[[Command], Command]:
    """Put a flag for each option in the place of a command's `**flags`.

    `left_out` names options, or groups of them. `only` names the sole options to take.
    """

    def decorate(command: Command) -> Command:
        fixed = list(inspect.signature(command).parameters.values())[:-1]
        chosen = {
            name: option
            for name, option in DECLARATIONS.items()
            if (not only or name in only) and not {name, option.group} & set(left_out)
        }
        command.__signature__ = inspect.Signature([*fixed, *_flags(chosen)])  # type: ignore[attr-defined]
        return command

    return decorate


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
