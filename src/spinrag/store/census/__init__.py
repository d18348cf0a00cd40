"""The count of the servers that a collection has seen."""
