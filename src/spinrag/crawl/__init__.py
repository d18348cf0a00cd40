"""The crawl engine: it takes URLs from the store, fetches and reads them, and stores the result."""
