"""A URL a line."""

from collections.abc import Iterator

from spinrag.model.text import printable
from spinrag.model.verdict import State
from spinrag.report.export.request import Request
from spinrag.store import catalog
from spinrag.store.database import Database


def write(db: Database, request: Request) -> Iterator[str]:
    for entry in catalog.entries(db, None if request.everything else State.INDEXED):
        yield printable(entry.url) + "\n"
