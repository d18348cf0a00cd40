"""The benchmarks. Each has a `main`, which `python -m bench NAME` calls."""
