"""The optional features of a crawl. Each has a folder, and the engine names none of them."""
