"""A URL a line."""

from collections.abc import Iterator

from spinrag.model.text import printable
from spinrag.model.url_list import line_for
from spinrag.report.export.cursor import entries
from spinrag.report.export.request import Request
from spinrag.store.database import Database


def write(db: Database, request: Request) -> Iterator[str]:
    for entry in entries(db, request):
        yield printable(line_for(entry.url)) + "\n"
