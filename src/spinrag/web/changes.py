"""Shows the changes that recrawls found, as a page and as an Atom feed."""

import math
from datetime import UTC, datetime, timedelta
from typing import Annotated
from uuid import NAMESPACE_URL, uuid5

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from spinrag.collection import Collection
from spinrag.model.dates import MAX_TIMESTAMP
from spinrag.model.errors import UsageError
from spinrag.report.changes import describe_coverage, parse_since
from spinrag.report.diff import highlight_diff
from spinrag.search.query.cost import MAX_OFFSET
from spinrag.web.access import FEED_PATH
from spinrag.web.templating import TemplateRenderer, link

PAGE_CHANGES = 20
FEED_ENTRIES = 200

_EPOCH = datetime.fromtimestamp(0, UTC)
_PERIODS = {"": "Latest recrawl", "1d": "Day", "7d": "Week", "30d": "Month", "1970-01-02": "All"}


def add_changes(routes: APIRouter, collection: Collection, render: TemplateRenderer) -> None:

    @routes.get("/changes")
    def changes(
        request: Request,
        since: str = "",
        page: Annotated[int, Query(ge=1, le=MAX_OFFSET // PAGE_CHANGES)] = 1,
    ) -> Response:
        since = since.strip()
        context = {"since": since, "periods": _PERIODS, "marked": highlight_diff, "page": page}
        context["coverage"] = describe_coverage
        try:
            offset = (page - 1) * PAGE_CHANGES
            start = _parse_since(since) if since else None
            found = collection.changes(start, PAGE_CHANGES, offset=offset)
        except UsageError as error:
            input_error = str(error).replace("--since", "This field")
            return render(
                request, "changes.html", 400, found=None, input_error=input_error, **context
            )
        last_page = max(1, math.ceil(min(found.total, MAX_OFFSET) / PAGE_CHANGES))
        if page > last_page:
            return RedirectResponse(link("/changes", since=since, page=last_page), 303)
        return render(request, "changes.html", 200, found=found, last_page=last_page, **context)

    @routes.get(FEED_PATH)
    def feed(request: Request) -> Response:
        found = collection.changes(_EPOCH, FEED_ENTRIES)
        return render(
            request,
            "changes.xml",
            changes=found.changes,
            updated=max((change.at for change in found.changes), default=_EPOCH.isoformat()),
            folder=collection.path,
            urn=_urn,
            marked=highlight_diff,
        )


def _parse_since(since: str) -> datetime:
    """Parse `since` as a time in UTC, because the page prints its times in UTC."""
    return _EPOCH + timedelta(seconds=min(max(parse_since(since, UTC), 0), MAX_TIMESTAMP))


def _urn(*parts: object) -> str:
    """Return an Atom id that does not depend on the host name or the port of the server."""
    return uuid5(NAMESPACE_URL, ascii(parts)).urn
