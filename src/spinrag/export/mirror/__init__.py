"""Writing the archive as a tree of files that can be browsed offline."""
