"""Defines the JSON API. Each route returns what its command prints with --json."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Response

from spinrag.collection import Collection
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.records import fields_of
from spinrag.report.census import Census
from spinrag.report.changes import Changes
from spinrag.report.page import PageReport
from spinrag.report.status import Status
from spinrag.report.url_list import UrlList
from spinrag.report.why import Explanation
from spinrag.report.words import Vocabulary, WordUsage
from spinrag.search.index.schema import IndexUnavailableError
from spinrag.search.query.cost import MAX_OFFSET
from spinrag.search.search import Results
from spinrag.web.url_list import Filters

MAX_LIMIT = 1000
MAX_PUBLIC_LIMIT = 100

Url = Annotated[str, Query(min_length=1, description="The URL of a page.")]
WordLimit = Annotated[int, Query(ge=1, le=MAX_LIMIT, description="How many to list.")]


@dataclass(frozen=True, slots=True)
class ApiProblem:
    """The body of an error response."""

    detail: str


def add_search(app: FastAPI, collection: Collection, public: bool) -> None:
    max_limit = MAX_PUBLIC_LIMIT if public else MAX_LIMIT

    @app.get("/api/search", **_schema(Results))
    def search(
        q: Annotated[str, Query(description="The query.")],
        limit: Annotated[int, Query(ge=0, le=max_limit, description="How many hits.")] = 10,
        offset: Annotated[int, Query(ge=0, le=MAX_OFFSET, description="Hits to skip.")] = 0,
        facets: Annotated[bool, Query(description="Count the hits of each filter.")] = False,
        correct: Annotated[bool, Query(description="Search for the corrected spelling.")] = True,
        typing: Annotated[bool, Query(description="The last word may be unfinished.")] = False,
    ) -> Response:
        """The best pages for a query. Titles and snippets are plain text, not HTML."""
        results = collection.search(
            q, limit, offset, public=public, facets=facets, correct=correct, typing=typing
        )
        return _json(results)

    @app.get("/api/similar", **_schema(Results))
    def similar(
        url: Url,
        limit: Annotated[int, Query(ge=1, le=max_limit, description="How many pages.")] = 10,
    ) -> Response:
        """The pages that are similar to a given page, in the shape of a search."""
        with not_found_as_404(collection):
            return _json(collection.similar(url, limit, public=public))

    @app.get("/api/suggest", **_schema(list[str]))
    def suggest(
        q: Annotated[str, Query(description="What has been typed so far.")],
        limit: Annotated[int, Query(ge=1, le=MAX_PUBLIC_LIMIT, description="How many.")] = 8,
    ) -> Response:
        """Whole queries that complete a text."""
        return _json(collection.suggest(q, limit, public=public))

    @app.get("/opensearch/suggest", include_in_schema=False)
    def suggest_to_browser(q: str) -> Response:
        return _json([q, collection.suggest(q, public=public)], "application/x-suggestions+json")


def add_reports(app: FastAPI, collection: Collection) -> None:
    @app.get("/api/show", **_schema(PageReport))
    def show(url: Url, words: WordLimit = 30) -> Response:
        """A page's text, its most distinctive words, and its links out and in."""
        with not_found_as_404(collection):
            return _json(collection.show(url, words))

    @app.get("/api/words", **_schema(Vocabulary | WordUsage))
    def words(
        word: Annotated[str, Query(description="List where this word occurs.")] = "",
        site: Annotated[str, Query(description="Count on this site alone.")] = "",
        limit: WordLimit = 20,
    ) -> Response:
        """The commonest and the most distinctive words, or the use of one word."""
        with not_found_as_404(collection):
            return _json(collection.words(word or None, site=site or None, limit=limit))

    @app.get("/api/status", **_schema(Status))
    def status() -> Response:
        """How far the crawl is, and what became of the URLs."""
        return _json(collection.status())

    @app.get("/api/urls", **_schema(UrlList))
    def urls(
        query: Filters,
        limit: Annotated[int, Query(ge=0, le=MAX_LIMIT, description="How many.")] = 100,
        offset: Annotated[int, Query(ge=0, description="URLs to skip.")] = 0,
    ) -> Response:
        """The URLs that match the filters, with what became of each and where it was found."""
        return _json(collection.urls(**asdict(query), limit=limit, offset=offset))

    @app.get("/api/census", **_schema(Census))
    def census(
        limit: Annotated[int | None, Query(ge=0, description="How many servers. Else all.")] = None,
    ) -> Response:
        """The servers seen, by protocol, software, top-level domain and TLS, and over time."""
        return _json(collection.census(limit))

    @app.get("/api/changes", **_schema(Changes))
    def changes(
        since: Annotated[str, Query(description="A date, or a time ago such as 7d.")] = "",
        limit: Annotated[int, Query(ge=0, le=MAX_LIMIT, description="How many.")] = 100,
        offset: Annotated[int, Query(ge=0, description="Changes to skip.")] = 0,
    ) -> Response:
        """What the latest recrawl found added, changed or gone, or all of them since a time."""
        return _json(collection.changes(since.strip() or None, limit, offset=offset))

    @app.get("/api/why", **_schema(Explanation))
    def why(url: Url) -> Response:
        """What became of a URL, by which rule, and the links that led to it."""
        return _json(collection.why(url))


@contextmanager
def not_found_as_404(collection: Collection) -> Iterator[None]:
    """Respond with 404 if the block asks for a page or a site that the collection lacks."""
    try:
        yield
    except (UsageError, IndexUnavailableError):
        raise
    except SpinragError as error:
        collection.status()  # raises if the fault lies with the collection
        raise HTTPException(404, str(error)) from None


def _schema(model: object) -> dict[str, Any]:
    """Describe a response for OpenAPI. Routes build their own, which skips slow validation."""
    error = {"model": ApiProblem, "description": "The request is wrong, and `detail` says how."}
    return {"response_model": model, "responses": {"4XX": error}}


def _json(value: object, media_type: str = "application/json") -> Response:
    return Response(json.dumps(value, default=fields_of), media_type=media_type)
