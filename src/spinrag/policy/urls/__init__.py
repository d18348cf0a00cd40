"""Rules that judge a URL before it is queued."""
