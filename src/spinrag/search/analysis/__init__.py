"""This package turns text into the terms of the index."""
