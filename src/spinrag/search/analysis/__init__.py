"""Turns text into the terms of the index."""
