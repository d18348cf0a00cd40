"""Renders the templates. Every value is escaped, and none is ever marked as safe."""

import re
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from urllib.parse import quote, unquote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from spinrag.model.schemes.registry import SCHEMES, scheme_for
from spinrag.model.text import byte_size, count, duration, printable
from spinrag.model.url import scheme_of
from spinrag.model.version import VERSION
from spinrag.web.access import FEED_PATH, AccessPolicy
from spinrag.web.sandbox import RAW

_NOT_IN_XML = re.compile("[\ufffe\uffff]")
_XML_TYPES = {
    "changes.xml": "application/atom+xml; charset=utf-8",
    "opensearch.xml": "application/opensearchdescription+xml; charset=utf-8",
}
_LANGUAGES = dict(
    pair.split(":")
    for pair in """
    ar:Arabic bg:Bulgarian ca:Catalan cs:Czech da:Danish de:German el:Greek en:English es:Spanish
    et:Estonian fa:Persian fi:Finnish fr:French fy:Frisian he:Hebrew hi:Hindi hr:Croatian
    hu:Hungarian id:Indonesian it:Italian ja:Japanese ko:Korean lt:Lithuanian lv:Latvian
    nb:Norwegian nl:Dutch no:Norwegian pl:Polish pt:Portuguese ro:Romanian ru:Russian sk:Slovak
    sl:Slovenian sr:Serbian sv:Swedish ta:Tamil th:Thai tr:Turkish uk:Ukrainian vi:Vietnamese
    zh:Chinese
    """.split()
)


class TemplateRenderer:
    """Renders pages and errors with the filters and globals that all templates share."""

    def __init__(self, access: AccessPolicy) -> None:
        self._templates = Environment(
            loader=PackageLoader("spinrag.web"),
            autoescape=True,
            undefined=StrictUndefined,
            finalize=lambda value: _sanitize(value) if type(value) is str else value,
            auto_reload=False,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.globals.update(
            link=link,
            version=VERSION,
            feed=link(FEED_PATH, key=access.feed_key),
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
            split_at_spans=_split_at_spans,
            readable=_readable,
            second=lambda at: at[:19].replace("T", " ") + " UTC",
            uri=lambda url: quote(url, safe="%/:?#[]@!$&'()*+,;="),
        )
        self._templates.tests["web_url"] = lambda url: scheme_for(url).opens_in_browser
        self._templates.tests["stored_url"] = lambda url: scheme_of(url) in SCHEMES

    def __call__(
        self, request: Request, template: str, code: int = 200, **context: object
    ) -> Response:
        origin = f"{request.scope['scheme']}://{request.headers['host']}"
        path = request.scope["path"]
        html = self._templates.get_template(template).render(context, origin=origin, path=path)
        return HTMLResponse(html, code, media_type=_XML_TYPES.get(template))

    def error(
        self, request: Request, code: int, message: str, template: str = "error.html"
    ) -> Response:
        if request.scope["path"].startswith(("/api/", "/openapi.json", "/opensearch/")):
            return JSONResponse({"detail": printable(message)}, code)
        if request.scope["path"].startswith(RAW):
            template = "framed.html"
        return self(request, template, code, phrase=HTTPStatus(code).phrase, message=message)


def link(path: str, **parameters: object) -> str:
    """Build a URL from a path and those parameters that have a value."""
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{path}?{query}" if query else path


def language_name(code: str) -> str:
    return _LANGUAGES.get(code, code)


def _sanitize(text: str) -> str:
    return printable(text if text.isascii() else _NOT_IN_XML.sub(" ", text))


def _split_at_spans(text: str, spans: Sequence[tuple[int, int]]) -> Iterator[tuple[str, bool]]:
    """Split `text` at the spans, and yield each piece with whether it is one of them."""
    position = 0
    for start, end in spans:
        yield text[position:start], False
        yield text[start:end], True
        position = end
    yield text[position:], False


def _readable(url: str) -> str:
    """Return a URL as an address bar shows it."""
    return unquote(url.removeprefix("https://").removeprefix("http://"))
