"""Reads the robots.txt files that crawls have stored."""

from spinrag.store.db.database import Database


def robots_txt(db: Database, origin: str) -> bytes:
    """Return the robots.txt of an origin. It is empty if there is none or it was never fetched."""
    return bytes(db.value("SELECT body FROM robots WHERE origin = ?", origin) or b"")
