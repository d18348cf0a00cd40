"""Loads a robots.txt from a file, from standard input or from a site."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from spinrag.fetch.fetcher import Fetcher, run_loop
from spinrag.fetch.guard import AddressGuard, is_public
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.network.request import Request
from spinrag.model.network.response import Failure, Response
from spinrag.model.options import Options
from spinrag.model.url import UrlResolver, host_of, is_web, origin_of, parse_url, strip_wrappers
from spinrag.policy.robots.lexer import MAX_ROBOTS_BYTES

MAX_REDIRECTS = 10  # as in a crawl
_MAX_BYTES = MAX_ROBOTS_BYTES + 1  # one byte past the limit tells the parser that there is more

FULL_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_HOST = re.compile(r"(?!robots\.)(?:localhost|[\w-]+(?:\.[\w-]+)+(?<!\.txt))(?::\d+)?(?:/|$)", re.I)


@dataclass(frozen=True, slots=True)
class RobotsSource:
    """The content of a robots.txt and where it came from."""

    data: bytes
    """This is empty if the site has no robots.txt."""
    name: str
    """The file, or the URL that was asked for."""
    status: int | None = None
    """The HTTP status of the last response, or None for a file."""

    @property
    def is_absent(self) -> bool:
        """Whether a 4xx or endless redirects let robots fetch anything (RFC 9309, 2.3.1)."""
        return self.status is not None and self.status >= 300

    @property
    def absence(self) -> str:
        """A sentence that explains what the absence of the file means to robots."""
        is_redirect = self.status is not None and self.status < 400
        answer = (
            "redirects without reaching a file" if is_redirect else f"answers HTTP {self.status}"
        )
        return f"{self.name} {answer}, which tells robots that they may fetch anything."


def names_robots_file(url: str) -> bool:
    """Return whether a URL names a file such as /robots.txt or /drafts/robots-new.txt."""
    name = url.partition("?")[0].rpartition("/")[2].lower()
    return "robots" in name and name.endswith(".txt")


def load_robots_txt(file_or_url: str, options: Options | None = None) -> RobotsSource:
    """Read a file, a URL, or `-` for standard input.

    A URL stands for its site's /robots.txt, unless it names a draft. A site that fails or answers
    5xx or 429 has no rules to read, and raises SpinragError.
    """
    if file_or_url == "-":
        return RobotsSource(sys.stdin.buffer.read(_MAX_BYTES), "standard input")
    text = strip_wrappers(file_or_url)
    if not text:
        raise UsageError("name a robots.txt: a file, a URL, or - for standard input")
    if not FULL_URL.match(text):
        path = Path(file_or_url)
        try:
            path = path / "robots.txt" if path.is_dir() else path
            with path.open("rb") as file:
                return RobotsSource(file.read(_MAX_BYTES), str(path))
        except OSError as error:
            # Not by the kind of error: a URL may be too long for a file name, or hold a `?`.
            if os.path.lexists(path) or not _HOST.match(text):
                raise UsageError(f"cannot read {path}: {error.strerror}") from None
    return run_loop(_fetch(text, options or Options()))


async def _fetch(text: str, options: Options) -> RobotsSource:
    url = parse_url(text)
    if not is_web(url):
        raise UsageError(f"{url} is not an http or https URL; save its robots.txt to a file")
    guard = AddressGuard(options.allow_network)
    guard.trust_seed(host_of(url))
    async with Fetcher(options, guard) as fetcher:
        if not FULL_URL.match(text) and not await fetcher.speaks_tls(url):
            url = parse_url(text, "http")
        if not names_robots_file(url):
            url = origin_of(url) + "/robots.txt"
        result = await _follow_redirects(url, fetcher, guard)
    if isinstance(result, Failure):
        no_file = "" if FULL_URL.match(text) else f"there is no file {text}, and "
        raise SpinragError(f"{no_file}cannot fetch {url}: {result.detail}")
    if result.status >= 500 or result.status == 429:
        raise SpinragError(
            f"{url} answers {result.status_text}; while it does, polite robots keep off the whole"
            " site"
        )
    return RobotsSource(result.body if result.is_success else b"", url, result.status)


async def _follow_redirects(url: str, fetcher: Fetcher, guard: AddressGuard) -> Response | Failure:
    is_private = True
    for _ in range(MAX_REDIRECTS + 1):
        result = await fetcher.fetch(Request(url, _MAX_BYTES, truncate=True))
        if isinstance(result, Failure) or not result.is_redirect:
            break
        target = UrlResolver(url).resolve(result.headers.get("location"))
        if target is None or not is_web(target):
            break
        is_private = is_private and bool(result.address) and not is_public(result.address)
        if is_private:  # a public site may not send us into our own network
            guard.trust_redirect(host_of(target))
        url = target
    return result
