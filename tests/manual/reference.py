"""Writes docs/reference/commands.md from the commands themselves: `make reference`."""

import inspect
import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from typer.main import get_command

from spinrag.cli.application import application
from spinrag.cli.commands import COMMANDS
from spinrag.cli.help import option_row
from spinrag.model.options import DECLARATIONS

PAGE = Path(__file__).parents[2] / "docs/reference/commands.md"
EVERYWHERE = ("collection", "database", "json")
INTRODUCTION = """\
# Commands

<!-- Made by `make reference`. -->

`spinrag COMMAND --help` says the same. Results go to standard output, and messages to standard
error.

| Option | Meaning |
|---|---|
| `--collection DIR`, `-C` | The folder. Else `$SPINRAG_COLLECTION`, else `./spinrag-data` |
| `--database URL` | Store it [in PostgreSQL](../guides/cluster.md). Else `$SPINRAG_DATABASE` |
| `--json` | Print the result as JSON |
| `--version` | Without a command: show the version |
| `--install-completion` | Without a command: have your shell complete commands and options |

| Exit code | Meaning |
|---|---|
| 0 | Done, even if some pages failed |
| 1 | The job could not be done: no seed could be read, the collection is busy, the disk is full |
| 2 | Wrong usage |
| 130 | Interrupted |

`NO_COLOR` turns colour off.
"""


def commands() -> Iterator[tuple[str, object]]:
    every = get_command(application()).commands
    for name in COMMANDS:
        if inner := getattr(every[name], "commands", None):
            yield from ((f"{name} {word}", command) for word, command in inner.items())
        else:
            yield name, every[name]


def text() -> str:
    every = dict(commands())
    of_crawl = {option.name: option.help for option in every["crawl"].params}
    index = ", ".join(f"[{name}](#{name.replace(' ', '-')})" for name in every)
    sections = (
        part
        for name, command in every.items()
        for part in _section(name, command, {} if name == "crawl" else of_crawl)
    )
    return "\n\n".join([INTRODUCTION.strip(), index, *sections]) + "\n"


def _section(name: str, command, of_crawl: dict[str, str]) -> Iterator[str]:
    yield f"## {name}"
    about, _, examples = inspect.cleandoc(command.help).partition("Examples:\n")
    yield _escaped(about.strip())
    yield f"```text\n{textwrap.dedent(examples)}\n```"
    shown = [p for p in command.params if not p.hidden and p.name not in EVERYWHERE]
    shared = [p for p in shown if p.name in DECLARATIONS and of_crawl.get(p.name) == p.help]
    own = [p for p in shown if p not in shared]
    for panel, options in groupby(own, lambda p: name == "crawl" and p.rich_help_panel):
        yield _table(panel or "Takes", options)
    if len(shared) == len(DECLARATIONS):
        yield "It takes all the groups of options of [crawl](#crawl)."
    elif shared:
        yield f"As in [crawl](#crawl): {', '.join(f'`{p.opts[0]}`' for p in shared)}."


def _table(title: str, parameters: Iterable) -> str:
    cells = ((f"`{name}`", _escaped(text)) for name, text in map(_row, parameters))
    rows = (f"| {_cell(name)} | {_cell(text)} |" for name, text in cells)
    return "\n".join([f"| {title} | Meaning |", "|---|---|", *rows])


def _row(parameter) -> tuple[str, str]:
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper(), parameter.help or ""
    return option_row(parameter)


def _escaped(help: str) -> str:
    return help.replace("$", r"\$").replace("*", r"\*").replace("<", r"\<")


def _cell(text: str) -> str:
    return text.replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(text())
