"""Keeps an index in OpenSearch in step with the store and searches it, for --index-to."""
