"""Filling in the templates. All that goes in is escaped: nothing is ever marked as safe."""

import re
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from urllib.parse import quote, unquote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from spinrag.model.text import byte_size, count, duration, printable
from spinrag.model.url import SCHEMES, scheme_of
from spinrag.model.version import VERSION
from spinrag.web.access import FEED, AccessPolicy
from spinrag.web.languages import language_name
from spinrag.web.sandbox import RAW

_NOT_IN_XML = re.compile("[\ufffe\uffff]")


class TemplateRenderer:
    def __init__(self, access: AccessPolicy) -> None:
        self._templates = Environment(
            loader=PackageLoader("spinrag.web"),
            autoescape=True,
            undefined=StrictUndefined,
            finalize=lambda value: _showable(value) if type(value) is str else value,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.globals.update(
            link=link,
            version=VERSION,
            feed=link(FEED, key=access.feed_key),
            public=access.public,
            has_token=bool(access.token),
            name=access.names[0] if access.names else "",
        )
        self._templates.filters.update(
            bytes=byte_size,
            counted=count,
            duration=duration,
            language=language_name,
            minute=lambda at: at[:16].replace("T", " ") + " UTC",
            number="{:,}".format,
            pieces=_pieces,
            readable=_readable,
            second=lambda at: at[:19].replace("T", " ") + " UTC",
            uri=lambda url: quote(url, safe="%/:?#[]@!$&'()*+,;="),
        )
        self._templates.tests["web_url"] = lambda url: url.startswith(("http://", "https://"))
        self._templates.tests["stored_url"] = lambda url: scheme_of(url) in SCHEMES

    def __call__(
        self, request: Request, template: str, code: int = 200, **facts: object
    ) -> Response:
        origin = f"{request.scope['scheme']}://{request.headers['host']}"
        html = self._templates.get_template(template).render(
            facts, origin=origin, path=request.scope["path"]
        )
        return HTMLResponse(html, code)

    def error(
        self, request: Request, code: int, message: str, template: str = "error.html"
    ) -> Response:
        if request.scope["path"].startswith(("/api/", "/openapi.json", "/opensearch/")):
            return JSONResponse({"detail": printable(message)}, code)
        if request.scope["path"].startswith(RAW):
            template = "framed.html"
        return self(request, template, code, phrase=HTTPStatus(code).phrase, message=message)


def link(path: str, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{path}?{query}" if query else path


def _showable(text: str) -> str:
    return printable(text if text.isascii() else _NOT_IN_XML.sub(" ", text))


def _pieces(text: str, spans: Sequence[tuple[int, int]]) -> Iterator[tuple[str, bool]]:
    """`text` in pieces, each with whether it is one of the spans."""
    position = 0
    for start, end in spans:
        yield text[position:start], False
        yield text[start:end], True
        position = end
    yield text[position:], False


def _readable(url: str) -> str:
    """As an address bar shows it."""
    return unquote(url.removeprefix("https://").removeprefix("http://"))
