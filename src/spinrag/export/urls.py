"""A URL a line."""

from collections.abc import Iterator

from spinrag.export.cursor import entries
from spinrag.export.request import ExportRequest
from spinrag.model.text import printable
from spinrag.model.url_list import line_for
from spinrag.store.db.database import Database


def write(db: Database, request: ExportRequest) -> Iterator[str]:
    for entry in entries(db, request):
        yield printable(line_for(entry.url)) + "\n"
