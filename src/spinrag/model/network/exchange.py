"""The record of a request and its response, for the archive."""

from typing import IO

from spinrag.model.records import record


@record
class Exchange:
    """A request and its response, as they were sent and received."""

    url: str
    at: float
    address: str
    request: bytes
    head: bytes
    """This and `request` are in the form of HTTP/1.1, and empty for other protocols."""
    status: int
    media_type: str
    payload: IO[bytes]
    """It is not chunked, but still has its Content-Encoding. The archiver closes it."""
    size: int
    digest: bytes
    """This is the SHA-1 of the payload."""
    truncated: str = ""
    """If the payload is incomplete, this says why: length, time, disconnect or unspecified."""
    credentialed: bool = False
    only_if_changed: bool = False
    """If true, it is not archived when the latest capture of its URL has the same content."""
    page: int | None = None
    """This is the id of the rendered page whose scripts requested it as data."""
