"""Reads an HTML page: its text, sections, links, forms and date."""
