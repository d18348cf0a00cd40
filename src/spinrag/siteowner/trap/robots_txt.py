"""Adds the trap to the site's robots.txt, without changing what that says of anything else."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote, unquote, urljoin, urlsplit

from spinrag.policy.robots.lexer import (
    MAX_ROBOTS_BYTES,
    parse_robots_line,
    product_token,
    split_robots_lines,
)
from spinrag.siteowner.trap.blocklist import log
from spinrag.siteowner.trap.messages import TrapRequest, TrapResponse

ROBOTS_PATH = "/robots.txt"
DEFAULT_TRAP_PATH = "/spider-trap/"
NOTE = "# spider trap: "  # tells an audit and the log check where the trap is
MAX_BYTES = MAX_ROBOTS_BYTES + 1  # one byte past the limit tells the parser that there is more
MAX_REQUESTS = 6  # robots follow five redirects (RFC 9309, 2.3.1.2)

DROPPED_HEADERS = frozenset(
    "accept-encoding range if-range if-match if-none-match if-modified-since if-unmodified-since"
    " content-length transfer-encoding".split()
)
"""These are left out of the request to the site, so that it sends the whole, unencoded file."""

_BODY_HEADERS = re.compile(
    r"content-(?:type|encoding|range|md5|digest|disposition)|etag|last-modified|accept-ranges"
    r"|(?:repr-)?digest|trailer",
    re.IGNORECASE,
)
_SENDFILE_HEADERS = ("x-accel-redirect", "x-sendfile", "x-lighttpd-send-file")
_TEXT = ("Content-Type", "text/plain; charset=utf-8")


def traps_noted_in(robots_txt: bytes) -> list[str]:
    notes = (line for line in split_robots_lines(robots_txt) if line.startswith(NOTE + "/"))
    return [note.removeprefix(NOTE).strip() for note in notes]


def local_redirect(
    request: TrapRequest, current: str, response: TrapResponse
) -> tuple[str, str] | None:
    """Return the path and query, if `response` redirects to another file of the same site."""
    if not (300 <= response.status < 400 and response.header("location")):
        return None
    try:
        target = urlsplit(urljoin(quote(current), response.header("location")))
    except ValueError:
        return None
    is_here = target.netloc.lower() in ("", request.header("host").lower())
    path = unquote(target.path)
    return (path, target.query) if is_here and path not in (current, ROBOTS_PATH) else None


def amend_response(response: TrapResponse, trap: str) -> TrapResponse:
    """Return the robots.txt that robots get in place of the site's own `response`."""
    if 300 <= response.status < 400 and (location := response.header("location")):
        # To https or to www, a robot comes back here. From elsewhere it does not.
        comes_back = location.endswith(ROBOTS_PATH)
        return response if comes_back else _unchanged(response, trap, "is a redirect")
    if response.status >= 500 or response.status == 429:
        # This closes the whole site (2.3.1.4), where a 200 would open what the real file closes.
        retry_after = [header for header in response.headers if header[0].lower() == "retry-after"]
        return TrapResponse(response.status, [_TEXT, *retry_after], with_trap(b"", trap))
    if response.status >= 300:
        return TrapResponse(200, [_TEXT], with_trap(b"", trap))
    if any(map(response.header, _SENDFILE_HEADERS)):
        return _unchanged(response, trap, "is sent by the web server")
    body = response.body
    if encoding := response.header("content-encoding"):
        # This is rarely needed, and slow to import.
        from spinrag.system.decompress import DecompressionError, unpack

        try:
            body = unpack(body, encoding, MAX_BYTES).data
        except DecompressionError:
            return _unchanged(response, trap, "cannot be decompressed")
    kept = [(key, value) for key, value in response.headers if not _BODY_HEADERS.fullmatch(key)]
    return TrapResponse(200, [_TEXT, *kept], with_trap(body, trap))


def _unchanged(response: TrapResponse, trap: str, why: str) -> TrapResponse:
    log.warning("robots.txt %s; add `Disallow: %s` to each of its groups yourself", why, trap)
    return response


def with_trap(data: bytes, trap: str) -> bytes:
    """Add a Disallow for the trap to every group, as a robot obeys only those that name it."""
    lines = list(split_robots_lines(data))
    records = [parse_robots_line(line) or ("", "") for line in lines]
    groups = list(_groups(records))
    if not groups and "".join(lines).lstrip().startswith("<"):
        lines = []  # the page that some sites serve for every path
    additions: dict[int, list[str]] = {}
    lacking: list[str] = []
    has_default = False
    for agents, allowed in groups:
        # First in the group, for the parsers that take the first match and not the longest.
        additions[agents[-1]] = [f"Disallow: {path}" for path in _paths_to_disallow(trap, allowed)]
        has_default = has_default or any(product_token(records[n][1]) == "*" for n in agents)
        # Some parsers let a Crawl-delay end a group, and would leave those above it without.
        fields = range(agents[0], agents[-1])
        split = max((n for n in fields if records[n][0] in ("crawl-delay", "sitemap")), default=-1)
        lacking += [lines[n] for n in agents if n < split]
    rule = f"Disallow: {trap}"
    default = [] if has_default else ["User-agent: *", rule, ""]
    if groups and len(data) > MAX_ROBOTS_BYTES // 2:  # robots may not read to the end
        additions[groups[0][0][0] - 1], default = default, []
    amended = [NOTE + trap, *additions.get(-1, ())]
    for number, line in enumerate(lines):
        amended += [line, *additions.get(number, ())]
    amended += ["", *([*lacking, rule, ""] if lacking else ()), *default]
    return "\n".join(amended).encode("utf-8", "surrogateescape")


def _groups(records: Sequence[tuple[str, str]]) -> Iterator[tuple[list[int], list[str]]]:
    """Yield the indexes of each group's User-agent lines, and the paths that it allows."""
    agents: list[int] = []
    allowed: list[str] = []
    in_rules = False
    for number, (field, value) in enumerate(records):
        if field == "user-agent":
            if in_rules:
                yield agents, allowed
                agents, allowed, in_rules = [], [], False
            agents.append(number)
        elif field in ("allow", "disallow") and agents:
            in_rules = True
            if field == "allow":
                allowed.append(value)
    if agents:
        yield agents, allowed


def _paths_to_disallow(trap: str, allowed: Sequence[str]) -> list[str]:
    """Return the paths to disallow. The longest match wins, so one is padded past any Allow."""
    longest = 0
    for path in allowed:
        start, wildcard, _ = path.removesuffix("$").partition("*")
        start = unquote(start)
        if start.startswith(trap) or (wildcard and trap.startswith(start)):
            longest = max(longest, len(quote(path, "/*%", errors="surrogateescape")))
    return [trap] if longest < len(trap) else [trap, trap.ljust(longest + 1, "*")]
