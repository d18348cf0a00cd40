"""Serves the list of URLs as a page and as CSV. A public server has neither."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import chain, islice
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse, StreamingResponse

from spinrag.collection import Collection
from spinrag.model.verdict import State
from spinrag.web.templating import TemplateRenderer, link

PAGE_URLS = 50
CSV_LINES_PER_PIECE = 1000  # each piece of a streamed response costs a switch of threads


@dataclass(frozen=True, slots=True)
class UrlQuery:
    """The filters in the query string. They are the arguments of `Collection.urls`."""

    state: Annotated[str, Query(description="Only this state, such as failed.")] = ""
    reason: Annotated[str, Query(description="Only this reason, such as not-found.")] = ""
    host: Annotated[str, Query(description="Only this host.")] = ""
    text: Annotated[str, Query(description="Only the URLs that contain this text.")] = ""
    pattern: Annotated[str, Query(description="Only what this trap pattern left out.")] = ""


Filters = Annotated[UrlQuery, Depends()]


def add_url_list(routes: APIRouter, collection: Collection, render: TemplateRenderer) -> None:
    @routes.get("/urls")
    def page(request: Request, query: Filters, page: Annotated[int, Query(ge=1)] = 1) -> Response:
        filters, offset = asdict(query), (page - 1) * PAGE_URLS
        found = collection.urls(**filters, limit=PAGE_URLS, offset=offset)
        last_page = max(1, math.ceil(found.total / PAGE_URLS))
        if page > last_page:
            return RedirectResponse(link("/urls", **filters, page=last_page), 303)
        in_use = collection.urls(limit=0) if any(filters.values()) else found
        return render(
            request,
            "urls.html",
            filters=filters,
            found=found,
            states=[state.value for state in State],
            reasons=sorted({query.reason, *(group.reason for group in in_use.reasons)} - {""}),
            offset=offset,
            page=page,
            last_page=last_page,
        )

    @routes.get("/urls.csv")
    def csv(query: Filters) -> Response:
        lines = collection.urls_csv(**asdict(query))
        header = next(lines)  # a wrong filter raises its error here, before the response starts
        headers = {"Content-Disposition": 'attachment; filename="urls.csv"'}
        return StreamingResponse(chain([header], _in_pieces(lines)), 200, headers, "text/csv")


def _in_pieces(lines: Iterator[str]) -> Iterator[str]:
    while piece := "".join(islice(lines, CSV_LINES_PER_PIECE)):
        yield piece
