"""The `spinrag` command."""

import os
import sys
from contextlib import suppress
from typing import NoReturn

from spinrag.cli import output
from spinrag.cli.commands import COMPLETING, overview
from spinrag.model.version import VERSION


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="replace")
    code = 0
    try:
        code = _answer(sys.argv[1:])
        output.flush()
    except (output.ClosedPipeError, OSError) as error:
        # Or the interpreter would complain as it tries to write the rest.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not (code or isinstance(error, output.ClosedPipeError | BrokenPipeError)):
            output.tell(f"spinrag: cannot write the result: {error}")
            code = 1
    except KeyboardInterrupt:
        code = 130
    if code == 130:  # after a second Ctrl-C, a thread may still be waiting for a server
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(code)
    sys.exit(code)


def _answer(arguments: list[str]) -> int:
    """The commonest questions are answered without Typer, which takes a while to load."""
    if arguments in ([], ["-h"], ["--help"]) and not os.environ.get(COMPLETING):
        output.show(overview())
    elif arguments == ["--version"]:
        output.show(f"spinrag {VERSION}")
    else:
        from spinrag.cli.application import run

        return run(arguments)
    return 0
