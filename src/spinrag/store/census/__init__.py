"""Keeps the census, which lists every server that a collection has seen."""
