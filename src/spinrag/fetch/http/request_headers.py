"""The header lines that one request adds to those of our identity."""

import re

from spinrag.model.network.request import Request

_COMPRESSED_ETAG = re.compile(r'((?:W/)?"[^"]+)-(?:gzip|br)"')


def headers_of(request: Request, identity: tuple[bytes, ...]) -> tuple[bytes, ...]:
    ours = (*identity, *_conditions(request))
    return _with_theirs(ours, request) if request.headers else ours


def _conditions(request: Request) -> list[bytes]:
    """A server may have put anything in its validators."""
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


def _with_theirs(ours: tuple[bytes, ...], request: Request) -> tuple[bytes, ...]:
    """A script may say what it accepts, and add to our headers. It replaces no other."""
    lines = {line.partition(b":")[0].lower(): line for line in ours}
    theirs = [
        f"{name}: {value}".encode()
        for name, value in request.headers
        if (name == "accept" or name.encode() not in lines) and (name + value).isprintable()
    ]
    replaced = {lines.get(line.partition(b":")[0]) for line in theirs}
    return (*(line for line in ours if line not in replaced), *theirs)
