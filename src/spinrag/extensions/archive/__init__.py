"""--archive: writing each response to a WARC file, with the files that a page needs."""
