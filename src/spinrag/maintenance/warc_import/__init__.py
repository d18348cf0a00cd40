"""Runs `import`, which indexes WARC files without using the network."""
