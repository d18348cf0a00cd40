"""Checks access logs against a robots.txt, to see which robots ignore it."""
