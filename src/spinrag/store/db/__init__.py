"""The database connection, for SQLite and for PostgreSQL, and the schema."""
