"""The `spinrag` command."""

import sys
from typing import NoReturn

from spinrag.cli.commands import overview


def main() -> NoReturn:
    if sys.argv[1:] in ([], ["-h"], ["--help"]):  # Typer and Rich take longer to load than all this
        print(overview())
        sys.exit(0)
    from spinrag.cli.application import run

    run()
