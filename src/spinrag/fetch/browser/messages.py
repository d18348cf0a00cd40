"""What passes between the engine and a browser."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from spinrag.fetch.browser.clock import Clock
from spinrag.model.network.response import Response


@dataclass(frozen=True, slots=True)
class Subrequest:
    """A request that a page would make."""

    url: str
    method: str
    headers: tuple[tuple[str, str], ...]
    """Names are in lower case."""
    is_code: bool
    """Whether it is for a script or a style sheet, which pages share."""


@dataclass(frozen=True, slots=True)
class RenderRequest:
    source: Response
    fetch: Callable[[Subrequest], Awaitable[Response | None]]
    """None fails the request. A redirect comes back as a wish for its target."""
    is_download: Callable[[str], bool]
    """Whether going to a URL would leave the page where it is."""
    clock: Clock
    seconds: float
    """By that clock."""
    max_size: int


@dataclass(frozen=True, slots=True)
class Rendered:
    html: bytes = b""
    """In UTF-8. Empty if the page was lost."""
    moved_to: str = ""
    trouble: str = ""
    """Why it was lost, or taken before it was done."""
