"""Keeps captures in WARC files, and lists them in the tables warcs and captures."""
