"""Rules that decide whether and when to fetch a URL. They return verdicts and do no I/O."""
