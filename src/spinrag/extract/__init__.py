"""Parsers that turn the bytes of a response into text, links and metadata. They do no I/O."""
