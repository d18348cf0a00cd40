"""Computes the link graph, boilerplate, list pages and variants from the stored pages."""
