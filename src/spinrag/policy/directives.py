"""What a page asks of robots, in meta tags and X-Robots-Tag headers. Restrictions add up."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spinrag.model.dates import time_of
from spinrag.model.document import Link
from spinrag.model.job import Via

# These take a value after a colon. Any other word before a colon is the name of a robot.
_WITH_VALUE = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_SCOPED = re.compile(r"\s*([a-z][\w-]*)\s*:(.*)", re.DOTALL)
_VALUED = re.compile(r"(max-[a-z-]+)\s*:\s*(\S+)")
_UNAVAILABLE = re.compile(r"unavailable_after\s*:\s*((?:[a-z]+,)?[^,]+)")


@dataclass(frozen=True, slots=True)
class Directives:
    noindex: str = ""
    """The tag or header that says so, as evidence; empty if none does."""
    nofollow: str = ""
    snippet_limit: int | None = None
    noarchive: str = ""

    def applied_to(self, links: tuple[Link, ...]) -> tuple[Link, ...]:
        if not self.nofollow:
            return links
        return tuple(
            link if link.via is Via.IMAGE else link._replace(via=Via.NOFOLLOW) for link in links
        )


UNRESTRICTED = Directives()


def directives_for(
    robot_name: str, meta: Iterable[tuple[str, str]], headers: Iterable[str], now: float
) -> Directives:
    name = robot_name.lower()
    sources = [
        (f'<meta name="{key}" content="{content}">', content.lower())
        for key, content in meta
        if key in ("robots", name)
    ]
    sources += [(f"X-Robots-Tag: {value}", ",".join(_meant_for(name, value))) for value in headers]
    if not sources:
        return UNRESTRICTED

    noindex = nofollow = noarchive = ""
    limits: list[int] = []
    for evidence, text in sources:
        words = set(re.split(r"[\s,;]+", _VALUED.sub(" ", text)))
        if words & {"noindex", "none"} or _has_expired(text, now):
            noindex = noindex or evidence
        if words & {"nofollow", "none"}:
            nofollow = nofollow or evidence
        if words & {"noarchive", "nocache"}:
            noarchive = noarchive or evidence
        if "nosnippet" in words:
            limits.append(0)
        limits += [int(n) for n in re.findall(r"max-snippet\s*:\s*(\d{1,9})", text)]
    return Directives(noindex, nofollow, min(limits, default=None), noarchive)


def _meant_for(name: str, header: str) -> Iterator[str]:
    """The parts of a header that bind us: `otherbot:` scopes everything after it."""
    binds = True
    for part in header.lower().split(","):
        if (scoped := _SCOPED.match(part)) and scoped[1] not in _WITH_VALUE:
            binds, part = scoped[1] in ("robots", name), scoped[2]
        if binds:
            yield part


def _has_expired(text: str, now: float) -> bool:
    if not (match := _UNAVAILABLE.search(text)):
        return False
    expiry = time_of(match[1].upper())
    return expiry is not None and expiry < now
