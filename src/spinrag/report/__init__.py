"""Builds the results of the commands that inspect a collection, and the summary of a run."""
