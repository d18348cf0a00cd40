"""Implements the Robots Exclusion Protocol: robots.txt, meta tags and X-Robots-Tag headers."""
