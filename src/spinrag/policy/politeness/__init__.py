"""Rules that keep the load on a host low: throttling, back-off and retries."""
