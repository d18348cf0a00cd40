"""Reads sitemaps and feeds."""
