"""The protocols that spinrag follows, each described by a `Scheme` record."""
