"""Checking the store, the index and the archive of a collection, and repairing them."""
