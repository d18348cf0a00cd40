"""The header lines that one request adds to those of our identity."""

import re

from spinrag.model.network.request import Request

_COMPRESSED_ETAG = re.compile(r'((?:W/)?"[^"]+)-(?:gzip|br)"')


def build_request_headers(request: Request, identity: tuple[bytes, ...]) -> tuple[bytes, ...]:
    own_headers = (*identity, *_conditional_headers(request))
    return _add_script_headers(own_headers, request) if request.headers else own_headers


def _conditional_headers(request: Request) -> list[bytes]:
    """Return the conditional headers, except those whose value is not printable."""
    etags = _etags_to_match(request.etag)
    fields = {"If-None-Match": etags, "If-Modified-Since": request.last_modified}
    return [
        f"{k}: {value}".encode() for k, value in fields.items() if value and value.isprintable()
    ]


def _etags_to_match(etag: str) -> str:
    """Return the value of If-None-Match for a stored ETag.

    Apache's mod_deflate and mod_brotli add `-gzip` or `-br` to the ETag that they send, but Apache
    matches only the tag without it. So both forms are sent. The original comes last, because Caddy
    trims its own suffix only at the end of the header.
    """
    match = _COMPRESSED_ETAG.fullmatch(etag)
    return f'{match[1]}", {etag}' if match else etag


def _add_script_headers(own_headers: tuple[bytes, ...], request: Request) -> tuple[bytes, ...]:
    """Add the headers that a script asked for. Of our own, it may replace only Accept."""
    lines = {line.partition(b":")[0].lower(): line for line in own_headers}
    script_headers = [
        f"{name}: {value}".encode()
        for name, value in request.headers
        if (name == "accept" or name.encode() not in lines) and (name + value).isprintable()
    ]
    replaced = {lines.get(line.partition(b":")[0]) for line in script_headers}
    return (*(line for line in own_headers if line not in replaced), *script_headers)
