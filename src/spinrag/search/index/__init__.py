"""Holds the tantivy index, and the indexer that keeps it in step with the store."""
