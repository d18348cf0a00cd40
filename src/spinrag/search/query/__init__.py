"""Turns the text of a query into a tree that an index can run, and ranks what it matches."""
