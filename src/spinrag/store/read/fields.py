"""Finds the user's fields (--field) that no stored page has a value for."""

from collections.abc import Sequence

from spinrag.extract.html.fields import matched_names
from spinrag.store.compression import decompress_text
from spinrag.store.db.database import Database
from spinrag.store.read.urls import PAGE_ROWS


def unmatched_fields(db: Database, names: Sequence[str]) -> Sequence[str]:
    """Return those of the named fields that have a value on none of the current pages."""
    sql = """SELECT urls.id, fields FROM urls JOIN contents ON digest = urls.content
             WHERE urls.id > ? AND length(fields) > 0 ORDER BY urls.id"""
    rows = db.walk(sql, size=PAGE_ROWS)
    while names and (row := next(rows, None)):
        matched = matched_names(decompress_text(row[1]))
        names = [name for name in names if name not in matched]
    return names
