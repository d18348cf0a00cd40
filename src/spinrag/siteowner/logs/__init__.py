"""Holding access logs against a robots.txt, to see who ignores it."""
