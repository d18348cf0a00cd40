"""Benchmarks that measure spinrag beside its peers, on sites served from this machine.

They run on Linux and need nginx, wget and the `bench` extra. `make bench` runs `bench speed`; each
of the others that docs/performance.md names runs as `python -m bench.NAME`.
"""

import sys
from collections.abc import Callable


class BenchError(Exception):
    """A benchmark cannot go on. The message says why, and what to do about it."""


def run(main: Callable[[], None]) -> None:
    try:
        main()
    except BenchError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
