"""Turning the text of a query into a tantivy query, and ranking what it matches."""
