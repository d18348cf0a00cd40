"""Builds the search index from the store, and answers queries from it."""
