"""What the benchmarks share: sites, servers, measuring and reporting."""
