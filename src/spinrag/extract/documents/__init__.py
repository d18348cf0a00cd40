"""Holds the readers that may hang, crash or take much memory. A crawl runs them in isolation."""
