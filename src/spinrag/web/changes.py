"""What recrawls found: as a page, and as a feed."""

from datetime import UTC, datetime, timedelta
from typing import Annotated
from uuid import NAMESPACE_URL, uuid5

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.responses import RedirectResponse

from spinrag.collection import Collection
from spinrag.model.dates import LAST_TIME
from spinrag.model.errors import UsageError
from spinrag.report.changes import coverage, time_of_since
from spinrag.report.diff import marked
from spinrag.search.query.cost import MAX_OFFSET
from spinrag.web.access import FEED
from spinrag.web.templating import TemplateRenderer, link

PAGE_CHANGES = 20
FEED_ENTRIES = 200

_EVER = datetime.fromtimestamp(0, UTC)
_PERIODS = {"": "Latest recrawl", "1d": "Day", "7d": "Week", "30d": "Month", "1970-01-02": "All"}


def add_changes(app: FastAPI, collection: Collection, render: TemplateRenderer) -> None:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/changes")
    def changes(
        request: Request,
        since: str = "",
        page: Annotated[int, Query(ge=1, le=MAX_OFFSET // PAGE_CHANGES)] = 1,
    ) -> Response:
        since = since.strip()
        facts = {"since": since, "periods": _PERIODS, "marked": marked, "page": page}
        facts["coverage"] = coverage
        try:
            offset = (page - 1) * PAGE_CHANGES
            start = _in_utc(since) if since else None
            found = collection.changes(start, PAGE_CHANGES, offset=offset)
        except UsageError as error:
            mistake = str(error).replace("--since", "This field")
            return render(request, "changes.html", 400, found=None, mistake=mistake, **facts)
        last_page = max(1, -(-min(found.total, MAX_OFFSET) // PAGE_CHANGES))
        if page > last_page:
            return RedirectResponse(link("/changes", since=since, page=last_page), 303)
        return render(request, "changes.html", 200, found=found, last_page=last_page, **facts)

    @routes.get(FEED)
    def feed(request: Request) -> Response:
        found = collection.changes(_EVER, FEED_ENTRIES)
        response = render(
            request,
            "changes.xml",
            changes=found.changes,
            updated=max((change.at for change in found.changes), default=_EVER.isoformat()),
            folder=collection.path,
            urn=_urn,
            marked=marked,
        )
        response.headers["Content-Type"] = "application/atom+xml; charset=utf-8"
        return response

    app.include_router(routes)


def _in_utc(since: str) -> datetime:
    """The page prints its times in UTC, so it reads them in UTC too."""
    return _EVER + timedelta(seconds=min(max(time_of_since(since, UTC), 0), LAST_TIME))


def _urn(*facts: object) -> str:
    """The same by whatever name or port the server is reached."""
    return uuid5(NAMESPACE_URL, ascii(facts)).urn
