"""General plumbing that knows nothing of crawling: processes, files, caches and decompression."""
