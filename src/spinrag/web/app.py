"""Assembles the web application from its routes and its error handlers."""

import logging
import mimetypes
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from spinrag.collection import Collection
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.version import VERSION
from spinrag.store.location import CollectionLocation
from spinrag.web import api, cached_pages, changes, pages
from spinrag.web.access import AccessPolicy
from spinrag.web.guard import SecurityMiddleware
from spinrag.web.templating import TemplateRenderer

log = logging.getLogger("spinrag")

# Windows takes these from its registry, where they are often wrong, and we forbid sniffing.
_STATIC_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def create_app(
    collection: Collection, location: CollectionLocation, access: AccessPolicy
) -> ASGIApp:
    renderer = TemplateRenderer(access)
    # FastAPI's own documentation pages load their scripts from another host.
    app = FastAPI(title="spinrag", version=VERSION, docs_url=None, redoc_url=None)
    for suffix, media_type in _STATIC_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    html_routes = APIRouter(include_in_schema=False)
    api.add_search(app, collection, access.public)
    pages.add_search(html_routes, collection, location, renderer, access.public)
    if not access.public:
        api.add_reports(app, collection)
        pages.add_reports(html_routes, collection, renderer)
        changes.add_changes(html_routes, collection, renderer)
        cached_pages.add_copies(html_routes, location, renderer)
    app.include_router(html_routes)

    @app.exception_handler(HTTPException)
    def on_http_error(request: Request, error: HTTPException) -> Response:
        return renderer.error(request, error.status_code, error.detail)

    @app.exception_handler(RequestValidationError)
    def on_invalid_request(request: Request, error: RequestValidationError) -> Response:
        problems = (f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors())
        return renderer.error(request, 400, "; ".join(problems))

    @app.exception_handler(SpinragError)
    def on_spinrag_error(request: Request, error: SpinragError) -> Response:
        if isinstance(error, UsageError):
            return renderer.error(request, 400, str(error))
        if access.public:  # the message may name a folder
            log.error("%s", error)
            return renderer.error(request, 503, "Search is not available right now.")
        return renderer.error(request, 503, str(error))

    @app.exception_handler(Exception)
    def on_crash(request: Request, error: Exception) -> Response:
        """Respond with 500. The server logs the traceback afterwards."""
        return renderer.error(request, 500, "This is a fault in spinrag; its log has the details.")

    return SecurityMiddleware(app, access, renderer)
