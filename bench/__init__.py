"""Benchmarks that measure spinrag beside other crawlers, on sites served from this machine.

They run on Linux and need nginx, wget and the `bench` extra. `make bench` runs `bench.speed`;
`python -m bench.traps` shows how the crawlers fare on traps.
"""


class BenchError(Exception):
    """A benchmark cannot go on. The message says why, and what to do about it."""
