"""Reading and writing WARC files, with no database."""
