"""The well-known robots, which known_robots.toml lists."""

import re
import tomllib
from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from importlib.resources import files


class RobotKind(StrEnum):
    SEARCH = "search"
    AI = "ai"
    ARCHIVE = "archive"
    SEO = "seo"
    PREVIEW = "preview"
    """Fetches a link that somebody shared, to show its title."""


@dataclass(frozen=True, slots=True)
class Robot:
    token: str
    """Its name in robots.txt, where case does not matter."""
    owner: str
    kind: RobotKind


ROBOTS: tuple[Robot, ...] = tuple(
    Robot(token, owner, RobotKind(kind))
    for kind, owners in tomllib.loads(
        files("spinrag.siteowner").joinpath("known_robots.toml").read_text("utf-8")
    ).items()
    for token, owner in owners.items()
)

_BY_TOKEN = {robot.token.lower(): robot for robot in ROBOTS}
_ENGINE = _BY_TOKEN["heritrix"]  # its users give their own name after it
_KINDS = {kind.value: kind for kind in RobotKind} | {
    "search-engines": RobotKind.SEARCH,
    "ai-crawlers": RobotKind.AI,
    "archives": RobotKind.ARCHIVE,
    "archivers": RobotKind.ARCHIVE,
}
_SLIP = 0.93  # about a letter too many or too few; real names such as Googlebot-Mobile differ more
_WORD = re.compile(r"[\w.-]+", re.ASCII)
_ADDRESS = re.compile(r"https?://[^\s;)]*|@[\w.-]*")


def robot_named(token: str) -> Robot | None:
    return _BY_TOKEN.get(token.lower())


def robots_of_kind(word: str) -> list[Robot]:
    """None at all if `word` names no kind."""
    kind = _KINDS.get(word.lower().replace(" ", "-"))
    return [robot for robot in ROBOTS if robot.kind is kind]


def robot_misspelt_as(token: str) -> Robot | None:
    if robot_named(token):
        return None
    close = get_close_matches(token.lower(), _BY_TOKEN, 1, _SLIP)
    return _BY_TOKEN[close[0]] if close else None


def words_in(user_agent: str) -> list[str]:
    """What may be a robot's name in a User-Agent header. The addresses in it are not."""
    return [word.rstrip(".") for word in _WORD.findall(_ADDRESS.sub(" ", user_agent))]


def robot_in(user_agent: str) -> Robot | None:
    """The robot that a User-Agent header claims to be: the first, as in "A (like B)"."""
    named = [robot for word in words_in(user_agent) if (robot := robot_named(word))]
    return min(named, key=lambda robot: robot is _ENGINE, default=None)
