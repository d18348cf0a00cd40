"""This package keeps the store in a SQLite file."""
