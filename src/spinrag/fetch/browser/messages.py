"""The records that pass between the crawler and the browser."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from spinrag.fetch.browser.clock import RenderClock
from spinrag.model.network.response import Response


@dataclass(frozen=True, slots=True)
class Subrequest:
    """A request that a page would make."""

    url: str
    method: str
    headers: tuple[tuple[str, str], ...]
    """Their names are in lower case."""
    is_code: bool
    """It is true for a script or a style sheet, which pages share."""


@dataclass(frozen=True, slots=True)
class RenderRequest:
    """A page to render, with its limits and the function that fetches for it."""

    source: Response
    fetch: Callable[[Subrequest], Awaitable[Response | None]]
    """Returning None fails the request. After a redirect it is called again for the target."""
    is_download: Callable[[str], bool]
    """It returns whether going to a URL would download a file and leave the page as it is."""
    clock: RenderClock
    seconds: float
    """This is the time limit, as `clock` measures it."""
    max_size: int


@dataclass(frozen=True, slots=True)
class Rendered:
    """The result of rendering a page."""

    html: bytes = b""
    """It is in UTF-8, and empty if rendering failed."""
    moved_to: str = ""
    trouble: str = ""
    """It says why rendering failed, or why the page was taken before it was done."""
