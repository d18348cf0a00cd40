"""Reads and writes WARC files, without using the database."""
