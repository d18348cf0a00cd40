"""Reads and writes the data of recrawls: due URLs, comparisons and changes."""
