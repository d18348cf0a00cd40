"""`import`: indexing WARC files, with no network."""
