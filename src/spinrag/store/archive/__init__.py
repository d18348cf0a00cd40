"""Exact copies: WARC files, and what the store knows of them."""
