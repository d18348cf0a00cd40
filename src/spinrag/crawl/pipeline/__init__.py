"""The steps from a response to its outcome and its links."""
