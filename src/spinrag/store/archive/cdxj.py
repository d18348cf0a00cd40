"""The archive's index, for replay tools."""

from spinrag.store.database import Database


def refresh(db: Database) -> None:
    """Bring archive/index.cdxj in line with the store. Only for the holder of the crawl lock."""
