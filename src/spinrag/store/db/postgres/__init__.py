"""Keeps the store in PostgreSQL. Only `dsn` and `dialect` work without psycopg."""
