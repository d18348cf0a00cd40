"""Turns the text of a query into a tantivy query, and ranks what it matches."""
