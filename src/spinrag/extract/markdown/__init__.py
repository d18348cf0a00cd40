"""Converts a stored page to Markdown."""
