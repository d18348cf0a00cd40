"""Checks the store, the index and the archive of a collection, and repairs them."""
