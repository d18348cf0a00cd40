"""The store in PostgreSQL. Only `address` works without the extra `cluster`."""
