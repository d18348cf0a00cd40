"""Rules that judge a page by its content."""
