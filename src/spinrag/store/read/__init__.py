"""Queries that look up URLs, pages and visits."""
