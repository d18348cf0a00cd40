"""The records that pass between the engine and the fetcher."""
