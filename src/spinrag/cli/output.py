"""Everything that is printed passes here, so that no page can steer the terminal.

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

_CODES = {"bold": "1", "dim": "2", "link": "36", "match": "1;33", "old": "1;31", "new": "1;32"}


class ClosedPipeError(Exception):
    """The reader has seen enough, as in `spinrag export | head`."""


class Styled(NamedTuple):
    text: str
    style: Literal["bold", "dim", "link", "match", "old", "new"]


def _write(stream: TextIO, parts: Iterable[str | Styled]) -> None:
    has_colour = (
        stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )

    def render(part: str | Styled) -> str:
        if isinstance(part, str):
            return printable(part)
        text = printable(part.text)
        return f"\x1b[{_CODES[part.style]}m{text}\x1b[0m" if has_colour else text

    _put(stream, "".join(map(render, parts)))


def _put(stream: TextIO, line: str) -> None:
    with into_a_pipe():
        stream.write(line + "\n")


@contextmanager
def into_a_pipe() -> Iterator[None]:
    """Around writing to standard output. Typer would take a closed pipe for a failure."""
    try:
        yield
    except OSError as error:
        is_closed_on_windows = os.name == "nt" and error.errno == errno.EINVAL
        if isinstance(error, BrokenPipeError) or (is_closed_on_windows and not error.filename):
            raise ClosedPipeError from None
        raise


def flush() -> None:
    with into_a_pipe():
        sys.stdout.flush()


def show(*parts: str | Styled) -> None:
    _write(sys.stdout, parts)


def tell(*parts: str | Styled) -> None:
    with suppress(ClosedPipeError, OSError):  # that may be what is to be told
        flush()
    _write(sys.stderr, parts)


def tell_notes(notes: Iterable[str]) -> None:
    for note in notes:
        tell(f"- {note}")


def show_table(header: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    """Numbers to the right, text to the left."""
    body = list(rows)
    cells = [list(header), *([c if isinstance(c, str) else f"{c:,}" for c in row] for row in body)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [str.ljust if isinstance(cell, str) else str.rjust for cell in body[0]]
    for number, row in enumerate(cells):
        line = "  ".join(a(c, w) for a, c, w in zip(aligns, row, widths, strict=True)).rstrip()
        show(line if number else Styled(line, "dim"))


def show_json(value: object) -> None:
    """One line of ASCII, which is safe in any terminal and under any encoding."""
    _put(sys.stdout, json.dumps(value, default=fields_of).replace("\x7f", "\\u007f"))
