"""Rules that decide what to fetch and when, and what to index. They do no I/O."""
