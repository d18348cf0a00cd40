"""Reads the robots directives in meta tags and X-Robots-Tag headers. Restrictions add up."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spinrag.model.dates import parse_timestamp
from spinrag.model.document import Link
from spinrag.model.job import Via

# These take a value after a colon. Any other word before a colon is the name of a robot.
_WITH_VALUE = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_SCOPED = re.compile(r"\s*([a-z][\w-]*)\s*:(.*)", re.DOTALL)
_VALUED = re.compile(r"max-[a-z-]+\s*:\s*[^\s,;]+")  # the value `none` is not the directive
_SNIPPET_LIMIT = re.compile(r"nosnippet|max-snippet\s*:\s*\d+", re.IGNORECASE)
_RESTRICTION = re.compile(
    r"\bno(?:ne|index|follow|snippet|archive|cache)\b|max-snippet\s*:\s*\d|unavailable_after",
    re.IGNORECASE,
)
_UNAVAILABLE = re.compile(r"unavailable_after\s*:\s*((?:[a-z]+,)?[^,]+)")


@dataclass(frozen=True, slots=True)
class RobotsMeta:
    """The restrictions that a page puts on our robot."""

    noindex: str = ""
    """This quotes the tag or header that says so, and is empty if none does."""
    nofollow: str = ""
    snippet_limit: int | None = None
    noarchive: str = ""
    expires: float | None = None
    """This is the time that `unavailable_after` names."""

    def apply_nofollow(self, links: tuple[Link, ...]) -> tuple[Link, ...]:
        if not self.nofollow:
            return links
        return tuple(
            link if link.via is Via.IMAGE else link._replace(via=Via.NOFOLLOW) for link in links
        )


UNRESTRICTED = RobotsMeta()


def parse_robots_meta(
    robot_name: str, meta: Iterable[tuple[str, str]], headers: Iterable[str], now: float
) -> RobotsMeta:
    name = robot_name.lower()
    sources = [
        (f'<meta name="{key}" content="{content}">', content.lower())
        for key, content in meta
        if key in ("robots", name)
    ]
    sources += [(f"X-Robots-Tag: {value}", ",".join(_parts_for(name, value))) for value in headers]
    if not sources:
        return UNRESTRICTED

    noindex = nofollow = noarchive = ""
    limits: list[int] = []
    expiries: list[float] = []
    for evidence, text in sources:
        words = set(re.split(r"[\s,;]+", _VALUED.sub(" ", text)))
        if (expiry := _parse_expiry(text)) is not None:
            expiries.append(expiry)
        if words & {"noindex", "none"} or (expiry is not None and expiry < now):
            noindex = noindex or evidence
        if words & {"nofollow", "none"}:
            nofollow = nofollow or evidence
        if words & {"noarchive", "nocache"}:
            noarchive = noarchive or evidence
        if "nosnippet" in words:
            limits.append(0)
        limits += [int(n) for n in re.findall(r"max-snippet\s*:\s*(\d{1,9})", text)]
    limit, expires = min(limits, default=None), min(expiries, default=None)
    return RobotsMeta(noindex, nofollow, limit, noarchive, expires)


def may_restrict(text: str) -> bool:
    """Return whether the text of tags or headers holds a directive for any robot."""
    return _RESTRICTION.search(text) is not None


def only_limits_snippets(header: str) -> bool:
    return _SNIPPET_LIMIT.fullmatch(header) is not None


def _parts_for(name: str, header: str) -> Iterator[str]:
    """Yield the parts of a header that apply to us. `otherbot:` scopes everything after it."""
    applies = True
    for part in header.lower().split(","):
        if (scoped := _SCOPED.match(part)) and scoped[1] not in _WITH_VALUE:
            applies, part = scoped[1] in ("robots", name), scoped[2]
        if applies:
            yield part


def _parse_expiry(text: str) -> float | None:
    match = _UNAVAILABLE.search(text)
    return parse_timestamp(match[1].upper()) if match else None
