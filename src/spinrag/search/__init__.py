"""The search engine: building the index from the store, and answering queries from it."""
