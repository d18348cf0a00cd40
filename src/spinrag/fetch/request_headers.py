"""The header lines that one request adds to those of our identity."""

from spinrag.model.request import Request


def headers_of(request: Request, identity: tuple[bytes, ...]) -> tuple[bytes, ...]:
    ours = (*identity, *_conditions(request))
    return _with_theirs(ours, request) if request.headers else ours


def _conditions(request: Request) -> list[bytes]:
    """A server may have put anything in its validators."""
    fields = {"If-None-Match": request.etag, "If-Modified-Since": request.last_modified}
    return [
        f"{k}: {value}".encode() for k, value in fields.items() if value and value.isprintable()
    ]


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
