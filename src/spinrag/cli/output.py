"""All printing goes through here, so that text from a page cannot send terminal escape codes.

Results go to standard output, and messages to standard error.
"""

import errno
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple, TextIO

from spinrag.model.records import fields_of
from spinrag.model.text import printable

_ANSI_CODES = {"bold": "1", "dim": "2", "link": "36", "match": "1;33", "old": "1;31", "new": "1;32"}


class ClosedPipeError(Exception):
    """The program that reads our output has exited, as in `spinrag export | head`."""


class Styled(NamedTuple):
    """A piece of text that is coloured when it goes to a terminal."""

    text: str
    style: Literal["bold", "dim", "link", "match", "old", "new"]


def _write_styled(stream: TextIO, parts: Iterable[str | Styled]) -> None:
    has_colour = (
        stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )

    def render(part: str | Styled) -> str:
        if isinstance(part, str):
            return printable(part)
        text = printable(part.text)
        return f"\x1b[{_ANSI_CODES[part.style]}m{text}\x1b[0m" if has_colour else text

    _write_line(stream, "".join(map(render, parts)))


def _write_line(stream: TextIO, line: str) -> None:
    with detect_closed_pipe():
        stream.write(line + "\n")


@contextmanager
def detect_closed_pipe() -> Iterator[None]:
    """Raise ClosedPipeError for a closed pipe, which Typer would report as a failure."""
    try:
        yield
    except OSError as error:
        is_closed_on_windows = os.name == "nt" and error.errno == errno.EINVAL
        if isinstance(error, BrokenPipeError) or (is_closed_on_windows and not error.filename):
            raise ClosedPipeError from None
        raise


def flush() -> None:
    with detect_closed_pipe():
        sys.stdout.flush()


def echo(*parts: str | Styled) -> None:
    _write_styled(sys.stdout, parts)


def echo_err(*parts: str | Styled) -> None:
    with suppress(ClosedPipeError, OSError):  # the message may be about that very error
        flush()
    _write_styled(sys.stderr, parts)


def echo_notes(notes: Iterable[str]) -> None:
    for note in notes:
        echo_err(f"- {note}")


def echo_table(header: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    """Print a table, with numbers aligned to the right and text to the left."""
    body = list(rows)
    cells = [list(header), *([c if isinstance(c, str) else f"{c:,}" for c in row] for row in body)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [str.ljust if isinstance(cell, str) else str.rjust for cell in body[0]]
    for number, row in enumerate(cells):
        line = "  ".join(a(c, w) for a, c, w in zip(aligns, row, widths, strict=True)).rstrip()
        echo(line if number else Styled(line, "dim"))


def echo_omitted(number: int) -> None:
    """Say how many rows a table left out because of --limit, if it left out any."""
    if number > 0:
        echo(Styled(f"and {number:,} more; --limit N lists more, and --json all", "dim"))


def echo_csv(lines: Iterable[str]) -> None:
    """Print lines of CSV in UTF-8, and leave their line endings as they are."""
    with detect_closed_pipe():
        sys.stdout.buffer.writelines(map(str.encode, lines))


def echo_json(value: object) -> None:
    """Print JSON as one line of ASCII, which is safe in any terminal and any encoding."""
    _write_line(sys.stdout, json.dumps(value, default=fields_of).replace("\x7f", "\\u007f"))
