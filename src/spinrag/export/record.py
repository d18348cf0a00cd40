"""Turn stored URLs into the records that the JSON Lines, CSV and GraphML exports write."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from email.utils import format_datetime
from typing import Any

from spinrag.export.cursor import selected_urls
from spinrag.export.pages import PageLoader
from spinrag.export.request import ExportRequest
from spinrag.model.dates import iso
from spinrag.model.document import Heading
from spinrag.model.verdict import State
from spinrag.store.db.database import Database
from spinrag.store.derived import list_pages
from spinrag.store.read import urls
from spinrag.store.read.listed_files import to_datetime


@dataclass(frozen=True, slots=True)
class ExportRecord:
    """One exported URL. What is read from its page is empty unless it is indexed."""

    url: str
    state: str
    reason: str
    detail: str
    status: int | None
    title: str
    description: str
    text: str
    """The main content."""
    comments: str
    """What readers have written under it."""
    language: str
    filetype: str
    date: str
    published: str | None
    author: str | None
    page_type: str | None
    headings: tuple[Heading, ...]
    meta: dict[str, str]
    structured_data: list[Any]
    """The page's JSON-LD values as they are, followed by its microdata items."""
    fields: dict[str, list[str]]
    """The values of each --field, in the order of the page."""
    content_type: str | None
    size: int | None
    digest: str | None
    etag: str | None
    last_modified: str | None
    fetched_at: str | None
    depth: int
    relevance: float | None
    """How relevant the page is to the crawl's topic, from 0 to 1."""
    cursor: str
    """The cursor of the whole export, to pass as `since` to the next one."""


def records(db: Database, request: ExportRequest) -> Iterator[ExportRecord]:
    loader = PageLoader(db)
    return (record_of(loader, entry, request.cursor) for entry in selected_urls(db, request))


def record_of(loader: PageLoader, entry: urls.UrlRecord, cursor: str = "") -> ExportRecord:
    db, is_indexed = loader.db, entry.verdict.state is State.INDEXED
    page = urls.page_at(db, entry if is_indexed else replace(entry, digest=None))
    if page.page_type:
        page = loader.boilerplate.for_url(entry.url).own_content(
            list_pages.typed(db, entry.id, page)
        )
    return ExportRecord(
        url=entry.url,
        state=entry.verdict.state.value,
        reason=entry.verdict.reason.value,
        detail=entry.verdict.detail,
        status=entry.status,
        title=page.title,
        description=page.description,
        text=page.text,
        comments=page.comments,
        language=page.language,
        filetype=page.filetype,
        date=page.date,
        published=page.published or None,
        author=page.author or None,
        page_type=page.page_type or None,
        headings=page.headings,
        meta=dict(page.meta),
        structured_data=json.loads(page.structured_data or "[]"),
        fields=loader.fields(entry.url, page),
        content_type=entry.content_type or None,
        size=entry.size,
        digest=entry.digest.hex() if entry.digest else None,
        etag=entry.etag or None,
        last_modified=entry.last_modified or _http_date(entry.listed_time),
        fetched_at=iso(entry.fetched_at) if entry.fetched_at else None,
        depth=entry.depth,
        relevance=entry.relevance,
        cursor=cursor,
    )


def _http_date(time: float | None) -> str | None:
    return None if time is None else format_datetime(to_datetime(time), usegmt=True)
