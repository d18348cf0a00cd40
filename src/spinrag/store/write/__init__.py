"""Committing the results of a crawl."""
