"""Keeps an index in OpenSearch in step with the store, for --index-to."""
