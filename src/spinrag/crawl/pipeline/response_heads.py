"""What the head of a response says, to a crawl and to an import alike."""

from spinrag.extract.html.links import refresh_target
from spinrag.model.document import Link
from spinrag.model.job import Via
from spinrag.model.network.response import Failure, Response
from spinrag.model.text import one_line
from spinrag.model.url import MAX_URL_CHARACTERS, Base
from spinrag.model.verdict import Reason
from spinrag.model.visit import Visit
from spinrag.policy.politeness.block_detection import CHALLENGE
from spinrag.policy.robots.meta_tags import may_restrict


def visit_of(response: Response, at: float) -> Visit:
    headers = response.headers
    robots_header = one_line(", ".join(headers.all("x-robots-tag")))
    return Visit(
        at=at,
        status=response.status,
        content_type=one_line(headers.media_type, 100),
        size=response.size,
        etag=headers.get("etag")[:500],
        last_modified=headers.get("last-modified")[:100],
        robots_header=robots_header if robots_header and may_restrict(robots_header) else "",
    )


def refresh_link(response: Response) -> tuple[Link, ...]:
    return _link(response, refresh_target(response.headers.get("refresh")), Via.REFRESH)


def location_link(response: Response) -> tuple[Link, ...]:
    return _link(response, response.headers.get("location"), Via.REDIRECT)


def _link(response: Response, href: str | None, via: Via) -> tuple[Link, ...]:
    url = href and Base(response.url).resolve(href)
    return (Link(url[: MAX_URL_CHARACTERS + 1], via),) if url else ()


def challenge(status: int | None) -> Failure:
    return Failure(Reason.BLOCKED, f"{CHALLENGE}, HTTP {status}")
