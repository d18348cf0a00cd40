"""Commits the results of a crawl."""
