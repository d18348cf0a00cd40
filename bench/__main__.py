"""`python -m bench NAME` runs the module of that name in bench/benchmarks."""

import pkgutil
import sys
from importlib import import_module

import bench
from bench import benchmarks

if __name__ == "__main__":
    names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    name = sys.argv.pop(1) if len(sys.argv) > 1 else ""
    if name not in names:
        sys.exit(f"Name a benchmark: {', '.join(names)}.")
    bench.run(import_module(f"bench.benchmarks.{name}").main)
