"""The HTTP client, with cookies, request headers and the reading of malformed responses."""
