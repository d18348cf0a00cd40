"""Benchmarks that measure spinrag beside its peers, on sites served from this machine.

They run on Linux and need nginx, wget and the `bench` extra. Run one as `python -m bench NAME`.
`benchmarks` has a module for each, `peers` starts the other crawlers, and `harness` serves sites
and measures. The servers and generated sites that the tests use too are in tests/support.
"""
