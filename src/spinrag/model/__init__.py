"""The records that all other packages share: URLs, responses, documents, verdicts and options."""
