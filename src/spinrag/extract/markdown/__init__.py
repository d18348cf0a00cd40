"""Converting a stored page to Markdown."""
