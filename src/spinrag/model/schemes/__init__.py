"""What each URL scheme means: HTTP, FTP and Gopher."""
