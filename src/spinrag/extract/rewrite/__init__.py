"""Finds and replaces the URLs in HTML and CSS source, for the archive and the mirror."""
