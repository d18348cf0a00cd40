"""Format `--help` as plain text.

Typer's own help wraps the examples, so that they cannot be pasted. Here a paragraph of a docstring
is left unwrapped if it has indented lines.
"""

import shutil
import textwrap
from collections.abc import Iterator
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from spinrag.cli.commands import overview
from spinrag.cli.output import detect_closed_pipe, echo

GENERAL = "General"  # the group of options that comes last
MAX_COLUMNS = 100
MIN_COLUMNS = 60
NAME_COLUMNS = 26  # a longer name gets a line of its own

Row = tuple[str, str]


# The contexts have the type Any, because Typer keeps their class private.
class PlainCommand(TyperCommand):
    """A command whose help is plain text."""

    def get_help(self, ctx: Any) -> str:
        return _format_help(self, ctx)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with detect_closed_pipe():  # help is printed while parsing
            return super().parse_args(ctx, args)


class PlainGroup(TyperGroup):
    """A group of commands whose help is plain text."""

    def get_help(self, ctx: Any) -> str:
        return _format_help(self, ctx) if ctx.parent else overview()

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args and not ctx.resilient_parsing:
            echo(self.get_help(ctx))
            raise typer.Exit
        with detect_closed_pipe():
            return super().parse_args(ctx, args)


def _format_help(command: TyperCommand | TyperGroup, context: Any) -> str:
    width = max(MIN_COLUMNS, min(MAX_COLUMNS, shutil.get_terminal_size().columns))
    usage = ["Usage:", context.command_path]
    groups: dict[str, list[Row]] = {"Arguments": [], "Commands": [], "Options": []}
    if isinstance(command, TyperGroup):
        usage.append("COMMAND")
        groups["Commands"] = [
            (name, (sub.help or "").partition("\n")[0]) for name, sub in command.commands.items()
        ]
    for parameter in command.params:
        if isinstance(parameter, TyperArgument):
            name = parameter.metavar or parameter.name.upper()
            repeated = name + "..." * (parameter.nargs == -1 and " " not in name)
            usage.append(repeated if parameter.required else f"[{repeated}]")
            groups["Arguments"].append((name, parameter.help or ""))
        elif isinstance(parameter, TyperOption) and not parameter.hidden:
            groups.setdefault(parameter.rich_help_panel or "Options", []).append(
                option_row(parameter)
            )
    groups[GENERAL] = [*groups.pop(GENERAL, ()), ("-h, --help", "Show this.")]
    paragraphs = (
        text if "\n " in text else _wrap(text, width) for text in (command.help or "").split("\n\n")
    )
    return "\n\n".join(
        [" ".join([*usage, "[OPTIONS]"]), *paragraphs, *_format_tables(groups, width)]
    )


def option_row(option: TyperOption) -> Row:
    names = ", ".join([*sorted(option.opts, key=len), *option.secondary_opts])
    default = f" Default: {option.default}." if option.default and option.show_default else ""
    value = "" if option.is_flag else f" {option.metavar}"
    return names + value, f"{option.help}{default}"


def _format_tables(groups: dict[str, list[Row]], width: int) -> Iterator[str]:
    lengths = (len(name) for rows in groups.values() for name, _ in rows)
    indent = " " * (max(length for length in lengths if length <= NAME_COLUMNS) + 4)
    for title, rows in groups.items():
        lines = [title]
        for name, text in rows:
            wrapped = _wrap(text, width, indent)
            fits = len(name) <= NAME_COLUMNS
            lines.append(f"  {name}" + (wrapped[len(name) + 2 :] if fits else f"\n{wrapped}"))
        if rows:
            yield "\n".join(lines)


def _wrap(text: str, width: int, indent: str = "") -> str:
    return textwrap.fill(
        text,
        width,
        initial_indent=indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
