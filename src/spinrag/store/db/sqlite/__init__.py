"""Keeps the store in a SQLite file."""
