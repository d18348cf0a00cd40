"""Tells the main content of a page from the furniture around it."""
