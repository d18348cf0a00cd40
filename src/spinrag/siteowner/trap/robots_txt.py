"""Adding the trap to the site's robots.txt, without changing what that says of anything else."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote, unquote, urljoin, urlsplit

from spinrag.policy.robots.lexer import MAX_ROBOTS_BYTES, lines_of, record_on, token_of
from spinrag.siteowner.trap.blocklist import log
from spinrag.siteowner.trap.marker import NOTE
from spinrag.siteowner.trap.messages import TrapRequest, TrapResponse

PATH = "/robots.txt"
MAX_BYTES = MAX_ROBOTS_BYTES + 1  # one byte past the limit tells the parser that there is more
MAX_REQUESTS = 6  # robots follow five redirects (RFC 9309, 2.3.1.2)

UNASKED_HEADERS = frozenset(
    "accept-encoding range if-range if-match if-none-match if-modified-since if-unmodified-since"
    " content-length transfer-encoding".split()
)
"""Left out when the site is asked, so that it gives the whole file, as it is."""

_OF_THE_OLD_BODY = re.compile(
    r"content-(?:type|encoding|range|md5|digest|disposition)|etag|last-modified|accept-ranges"
    r"|(?:repr-)?digest|trailer",
    re.IGNORECASE,
)
_SENT_BY_THE_SERVER = ("x-accel-redirect", "x-sendfile", "x-lighttpd-send-file")
_TEXT = ("Content-Type", "text/plain; charset=utf-8")


def moved_to(call: TrapRequest, asked: str, reply: TrapResponse) -> tuple[str, str] | None:
    """The path and query, if `reply` redirects to another file of the same site."""
    if not (300 <= reply.status < 400 and reply.header("location")):
        return None
    try:
        target = urlsplit(urljoin(quote(asked), reply.header("location")))
    except ValueError:
        return None
    is_here = target.netloc.lower() in ("", call.header("host").lower())
    path = unquote(target.path)
    return (path, target.query) if is_here and path not in (asked, PATH) else None


def signed(reply: TrapResponse, trap: str) -> TrapResponse:
    """What robots get in place of the site's own `reply`."""
    if 300 <= reply.status < 400 and (location := reply.header("location")):
        # To https or to www, a robot comes back here. From elsewhere it does not.
        return reply if location.endswith(PATH) else _unsigned(reply, trap, "is a redirect")
    if reply.status >= 500 or reply.status == 429:
        # This closes the whole site (2.3.1.4), where a 200 would open what the real file closes.
        later = [(key, value) for key, value in reply.headers if key.lower() == "retry-after"]
        return TrapResponse(reply.status, [_TEXT, *later], with_trap(b"", trap))
    if reply.status >= 300:
        return TrapResponse(200, [_TEXT], with_trap(b"", trap))
    if any(map(reply.header, _SENT_BY_THE_SERVER)):
        return _unsigned(reply, trap, "is sent by the web server")
    body = reply.body
    if encoding := reply.header("content-encoding"):
        from spinrag.system.decompress import (  # rarely needed, and not light
            DecompressionError,
            unpack,
        )

        try:
            body = unpack(body, encoding, MAX_BYTES).data
        except DecompressionError:
            return _unsigned(reply, trap, "cannot be unpacked")
    kept = [(key, value) for key, value in reply.headers if not _OF_THE_OLD_BODY.fullmatch(key)]
    return TrapResponse(200, [_TEXT, *kept], with_trap(body, trap))


def _unsigned(reply: TrapResponse, trap: str, why: str) -> TrapResponse:
    log.warning("robots.txt %s; add `Disallow: %s` to each of its groups yourself", why, trap)
    return reply


def with_trap(data: bytes, trap: str) -> bytes:
    """A robot obeys only the groups that name it, so every group gets the rule."""
    lines = list(lines_of(data))
    records = [record_on(line) or ("", "") for line in lines]
    groups = list(_groups(records))
    if not groups and "".join(lines).lstrip().startswith("<"):
        lines = []  # the page that some sites serve for every path
    additions: dict[int, list[str]] = {}
    lacking: list[str] = []
    has_default = False
    for agents, allowed in groups:
        # First in the group, for the readers that take the first match and not the longest.
        additions[agents[-1]] = [f"Disallow: {path}" for path in _closing(trap, allowed)]
        has_default = has_default or any(token_of(records[n][1]) == "*" for n in agents)
        # Some readers let a Crawl-delay end a group, and would leave those above it without.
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
    """Where each group's User-agent lines are, and the paths that it allows."""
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


def _closing(trap: str, allowed: Sequence[str]) -> list[str]:
    """The longest match wins, so wildcards pad a second rule past any Allow that reaches in."""
    longest = 0
    for path in allowed:
        start, wildcard, _ = path.removesuffix("$").partition("*")
        start = unquote(start)
        if start.startswith(trap) or (wildcard and trap.startswith(start)):
            longest = max(longest, len(quote(path, "/*%", errors="surrogateescape")))
    return [trap] if longest < len(trap) else [trap, trap.ljust(longest + 1, "*")]
