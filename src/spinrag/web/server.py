"""Assembles the web application, and runs it on a port in a thread of its own."""

import logging
import mimetypes
import socket
import threading
from contextlib import nullcontext, suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Self

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from spinrag.collection import Collection
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.version import VERSION
from spinrag.search.index.forget_watcher import watching_for_forget
from spinrag.search.index.preload import preload
from spinrag.search.index.vector_updates import embedding_in_background
from spinrag.store.location import CollectionLocation
from spinrag.web import api, cached_pages, changes, dialog, invalid_requests, pages, url_list
from spinrag.web.access import AccessPolicy
from spinrag.web.guard import SecurityMiddleware
from spinrag.web.health import HealthCheck, add_health
from spinrag.web.intranet import IntranetSites
from spinrag.web.privacy_gate import PrivacyGate
from spinrag.web.templating import TemplateRenderer

log = logging.getLogger("spinrag")

# Windows takes these from its registry, where they are often wrong, and we forbid sniffing.
_STATIC_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

GRACE_SECONDS = 2  # requests that are under way at shutdown get this long to finish


def create_app(
    collection: Collection,
    location: CollectionLocation,
    access: AccessPolicy,
    health: HealthCheck | None = None,
) -> ASGIApp:
    renderer = TemplateRenderer(access)
    # FastAPI's own documentation pages load their scripts from another host.
    app = FastAPI(title="spinrag", version=VERSION, docs_url=None, redoc_url=None)
    for suffix, media_type in _STATIC_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    html_routes = APIRouter(include_in_schema=False)
    add_health(app, location, health)
    api.add_search(app, collection, access.public)
    dialog.add_dialog(app, location, access.public)
    pages.add_search(html_routes, collection, location, renderer, access.public)
    if not access.public:
        api.add_reports(app, collection)
        pages.add_reports(html_routes, collection, renderer)
        url_list.add_url_list(html_routes, collection, renderer)
        changes.add_changes(html_routes, collection, renderer)
        cached_pages.add_copies(html_routes, location, renderer)
    app.include_router(html_routes)

    @app.exception_handler(HTTPException)
    def on_http_error(request: Request, error: HTTPException) -> Response:
        return renderer.error(request, error.status_code, error.detail)

    @app.exception_handler(RequestValidationError)
    def on_invalid_request(request: Request, error: RequestValidationError) -> Response:
        return renderer.error(request, 400, invalid_requests.describe(error.errors()))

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


class WebServer:
    """A web server that binds its port when it is created, and answers inside a `with` block.

    Signals are left to the main thread, which may be running a crawl.
    """

    def __init__(
        self,
        collection: Collection,
        access: AccessPolicy,
        port: int,
        health: HealthCheck | None = None,
    ) -> None:
        self.access = access
        if access.public and access.exposed_names:
            collection = _without_intranet(collection, access)
        location = copy(collection._location)
        app = create_app(collection, location, access, health)
        self._gate = None
        if access.reserve_token:
            with_token = replace(access, token=access.reserve_token)
            locked = create_app(collection, location, with_token, health)
            app = self._gate = PrivacyGate(location, app, locked)
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            access_log=False,  # it would hold what people search for, and tokens
            log_config=None,
            log_level="error",
            server_header=False,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        self._listener = _listen(access.host, port)
        self._uvicorn = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._run, args=(collection, location), name="spinrag-web", daemon=True
        )
        address, self.port = self._listener.getsockname()[:2]
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        self.url = f"http://{f'[{address}]' if ':' in address else address}:{self.port}/"

    def link(self) -> str:
        """Return the URL to open. It has the reserve token if the collection now needs that."""
        if self._gate is None:
            return self.url
        with suppress(SpinragError):  # there is no collection yet, or its database is away
            self._gate.lock_if_private()
        return f"{self.url}?token={self.access.reserve_token}" if self._gate.is_locked else self.url

    def _run(self, collection: Collection, location: CollectionLocation) -> None:
        preload(location.index)
        with (
            collection.kept_open(),
            location.kept_open(),
            watching_for_forget(location),
            embedding_in_background(location) if location.dsn else nullcontext(),
        ):
            self._uvicorn.run([self._listener])

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._uvicorn.should_exit = True
        self._thread.join(GRACE_SECONDS + 1)
        self._listener.close()

    def is_running_after(self, seconds: float) -> bool:
        """Wait for so long, and return whether the server still runs."""
        self._thread.join(seconds)
        return self._thread.is_alive()


def _without_intranet(collection: Collection, access: AccessPolicy) -> Collection:
    """Return a view of the collection that hides the private sites which are added later.

    Raises UsageError if it has some already that --publish does not name.
    """
    intranet, view = IntranetSites(access.published), copy(collection)
    view._location = copy(collection._location)
    view._location.hidden_sites = intranet.hidden
    if view._location.exists():
        with view._location.open() as db:
            intranet.refuse_unpublished(db)
    return view


def _listen(host: str, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda info: info[0])  # IPv4, if it has both
        listener = socket.create_server(address, family=family)
    except UnicodeError:
        raise SpinragError(f"cannot listen on {host}: that is not a host name") from None
    except OSError as error:
        cause = (error.strerror or "").partition(" (while")[0]
        raise SpinragError(
            f"cannot listen on {host}, port {port}: {cause}. --host and --port choose another"
            " place, and --port 0 picks a free port"
        ) from None
    # Connections inherit this. Without it, each answer on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
