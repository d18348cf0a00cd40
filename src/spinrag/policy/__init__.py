"""May we fetch it, and when? Rules take the clock and return verdicts; they do no I/O."""
