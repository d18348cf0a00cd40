"""Looks up URLs, pages and visits."""
