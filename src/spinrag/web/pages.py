"""The routes that people see. Each asks the collection, and hands the answer to a template."""

import time
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse

from spinrag.collection import Collection
from spinrag.model.errors import SpinragError, UsageError
from spinrag.search.query.cost import MAX_COST, MAX_OFFSET, cost_of
from spinrag.search.query.parser import parse
from spinrag.search.search import Facets, Hit, Results
from spinrag.store.archive import versions
from spinrag.store.location import CollectionLocation
from spinrag.web import chart, filters, growth, outline
from spinrag.web.api import looking_up
from spinrag.web.templating import TemplateRenderer, link

PAGE_HITS = 10
LISTED_WORDS = 30
LISTED_SIMILAR = 5
MAX_RECOUNT_COST = MAX_COST // 4  # a page searches once, and once more for each kind of filter


def add_search(
    app: FastAPI,
    collection: Collection,
    folder: CollectionLocation,
    render: TemplateRenderer,
    public: bool,
) -> None:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/")
    def search(
        request: Request,
        q: str = "",
        page: Annotated[int, Query(ge=1, le=MAX_OFFSET // PAGE_HITS)] = 1,
    ) -> Response:
        if not q.strip():
            return render(request, "home.html", status=None if public else collection.status())
        offset = (page - 1) * PAGE_HITS
        results = collection.search(q, PAGE_HITS, offset, public=public, facets=True)
        last_page = max(1, -(-min(results.total, MAX_OFFSET) // PAGE_HITS))
        if page > last_page:
            return RedirectResponse(link("/", q=q, page=last_page), 303)

        def facets_of(wider: str) -> Facets | None:
            """Count without one kind of filter, unless that would multiply an expensive query."""
            if cost_of(parse(wider)) > MAX_RECOUNT_COST:
                return results.facets
            return collection.search(wider, 0, public=public, facets=True).facets

        groups = filters.groups(q, results.facets, facets_of)
        return render(
            request,
            "results.html",
            query=q,
            results=results,
            groups=groups,
            cached=() if public else _cached(folder, results),
            page=page,
            last_page=last_page,
            is_crawling=not (public or results.hits) and collection.status().running,
        )

    @routes.get("/similar")
    def similar(request: Request, url: str) -> Response:
        with looking_up(collection):
            results = collection.similar(url, PAGE_HITS, public=public)
        cached = () if public else _cached(folder, results)
        return render(request, "similar.html", url=url, results=results, cached=cached)

    @routes.get("/connect")
    def connect(request: Request) -> Response:
        return render(request, "connect.html", paths=app.openapi()["paths"])

    @routes.get("/opensearch.xml")
    def opensearch(request: Request) -> Response:
        response = render(request, "opensearch.xml")
        response.headers["Content-Type"] = "application/opensearchdescription+xml; charset=utf-8"
        return response

    @routes.get("/robots.txt")
    def robots() -> Response:
        return PlainTextResponse("User-agent: *\nDisallow: /\n")  # search results are a trap

    app.include_router(routes)


def _cached(folder: CollectionLocation, results: Results) -> set[str]:
    with folder.borrow() as db:
        return versions.with_copies(db, [hit.page for hit in results.hits])


def add_reports(app: FastAPI, collection: Collection, render: TemplateRenderer) -> None:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/page")
    def page(request: Request, url: str) -> Response:
        try:
            report = collection.show(url, LISTED_WORDS)
        except SpinragError:
            return render(request, "why.html", 404, url=url, answer=collection.why(url))
        blocks = outline.blocks(report.text, report.headings)
        is_cut = len(report.text) > outline.MAX_CHARACTERS
        similar: tuple[Hit, ...] = ()
        with suppress(SpinragError):  # it is not indexed
            similar = collection.similar(report.url, LISTED_SIMILAR).hits
        return render(
            request, "page.html", page=report, blocks=blocks, is_cut=is_cut, similar=similar
        )

    @routes.get("/words")
    def words(request: Request, word: str = "", site: str = "") -> Response:
        word = word.strip()
        with looking_up(collection):
            found = collection.words(word or None, site=site or None, limit=LISTED_WORDS)
        hosts = collection.status().hosts
        return render(request, "words.html", word=word, site=site, found=found, hosts=hosts)

    @routes.get("/dashboard")
    def dashboard(request: Request) -> Response:
        status = collection.status()
        progress = chart.draw(status.timeline, time.time() if status.running else None)
        census = collection.census(limit=0)
        servers = growth.draw(census.growth)
        return render(
            request, "dashboard.html", status=status, chart=progress, census=census, growth=servers
        )

    @routes.get("/why")
    def why(request: Request, url: str = "") -> Response:
        try:
            answer = collection.why(url) if url.strip() else None
        except UsageError as error:
            return render(request, "why.html", 400, url=url, answer=None, mistake=str(error))
        return render(request, "why.html", url=url, answer=answer)

    app.include_router(routes)
