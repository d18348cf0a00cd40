"""Removes pages from the store, the index and the archive."""
