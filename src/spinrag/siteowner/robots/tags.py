"""Writes the robots meta tag and the X-Robots-Tag header for a page."""

from dataclasses import dataclass

from spinrag.model.errors import UsageError
from spinrag.siteowner.known_robots import robots_of_kind
from spinrag.siteowner.robots.writer import valid_robot_name


@dataclass(frozen=True, slots=True)
class RobotsTags:
    """A meta tag and a header that both say whether to index a page and follow its links."""

    index: bool
    follow: bool
    meta: str
    header: str


def tags_for(index: bool, follow: bool, robot: str | None = None) -> RobotsTags:
    """Return the tags for one robot, or for all if none is named."""
    if robot and robots_of_kind(robot):
        raise UsageError(f"a tag is for all robots or for one, not for a kind such as {robot}")
    name = "robots" if robot in (None, "*") else valid_robot_name(robot or "").lower()
    content = f"{'index' if index else 'noindex'}, {'follow' if follow else 'nofollow'}"
    scope = "" if name == "robots" else f"{name}: "
    meta = f'<meta name="{name}" content="{content}">'
    return RobotsTags(index, follow, meta, f"X-Robots-Tag: {scope}{content}")
