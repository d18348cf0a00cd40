"""A request and its answer as they went over the wire, for the archive."""

from typing import IO

from spinrag.model.records import record


@record
class Exchange:
    url: str
    at: float
    address: str
    request: bytes
    head: bytes
    """This and `request` are in the form of HTTP/1.1, and empty for FTP and Gopher."""
    status: int
    media_type: str
    payload: IO[bytes]
    """Without chunking, and still under its Content-Encoding. Whoever archives it closes it."""
    size: int
    digest: bytes
    """The SHA-1 of the payload."""
    truncated: str = ""
    """Why the payload stops short: length, time, disconnect or unspecified."""
    credentialed: bool = False
    only_if_changed: bool = False
    """Whether it needs no record of its own if the latest capture of its URL says the same."""
    page: int | None = None
    """The id of the rendered page whose scripts requested it as data."""
