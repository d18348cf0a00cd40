"""Which robot a User-Agent header names, and which group of robots.txt binds it."""

import re
from functools import lru_cache
from typing import NamedTuple

from spinrag.model.text import one_line
from spinrag.policy.robots.lexer import lines_of, record_on, token_of
from spinrag.policy.robots.matcher import Robots
from spinrag.siteowner.known_robots import ROBOTS, robot_in, words_in

MAX_AGENT_CHARACTERS = 400
MAX_NAME_CHARACTERS = 60
CACHED_SHAPES = 4096

_BROWSERS = ("Mozilla/", "Opera/", "Lynx/", "Links ", "ELinks/", "w3m/", "Dillo/", "NetSurf/")
_BROWSER_WORDS = frozenset(
    "mozilla compatible windows linux android iphone mobile applewebkit khtml like gecko chrome"
    " safari firefox opera msie version".split()
)
_HINTS = ("bot", "crawl", "spider", "scrap", "fetch", "headless", "httrack")
_PHONES = ("cubot",)
_COMPATIBLE = re.compile(r"compatible; ?(?!MSIE|Konqueror)([A-Za-z][\w.-]*)", re.ASCII)
_CONTACT = re.compile(r"https?://(?:www\.)?([\w.-]+)", re.ASCII)
_TO_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)
_TO_WORDS = bytes(
    ord(character.lower() if re.match(r"[\w-]", character, re.ASCII) else " ")
    for character in map(chr, range(256))
)


class AgentIdentity(NamedTuple):
    name: str
    """Empty for a browser, and where there is no header."""
    kind: str
    owner: str
    group: str


NAMELESS = AgentIdentity("", "unnamed", "", "*")


class Agents:
    def __init__(self, robots_txt: bytes) -> None:
        self._robots = Robots.parse(robots_txt)
        records = filter(None, map(record_on, lines_of(robots_txt)))
        named = {token_of(value) for field, value in records if field == "user-agent"}
        self._named = named - _BROWSER_WORDS
        tokens = (*self._named, *(robot.token for robot in ROBOTS))
        self._telltales = {word for token in tokens for word in _rough_words(_shape(token))[:1]}
        self._sort = lru_cache(CACHED_SHAPES)(self._sort_of)

    def identify(self, agent: str) -> AgentIdentity:
        name = ""
        may_be_listed, has_own_name = self._sort(_shape(agent))
        if may_be_listed:
            if robot := robot_in(agent):
                token = robot.token
                return AgentIdentity(token, robot.kind.value, robot.owner, self._group(token))
            name = next((word for word in words_in(agent) if word.lower() in self._named), "")
        if name := name or (_own_name(agent) if has_own_name else ""):
            return AgentIdentity(name[:MAX_NAME_CHARACTERS], "other", "", self._group(name))
        return NAMELESS

    def _sort_of(self, shape: bytes) -> tuple[bool, bool]:
        """Whether an agent of this shape may hold a name that we know, and one that we do not."""
        return not self._telltales.isdisjoint(_rough_words(shape)), bool(_own_name(shape.decode()))

    def _group(self, name: str) -> str:
        token = name.lower()
        if token in self._named:
            return token
        if token.startswith("googlebot-"):  # it falls back on Googlebot's group
            return self._robots.addressed_as("googlebot")
        return "*"


def _shape(text: str) -> bytes:
    """With 0 for every digit, as most agents differ only in their version numbers."""
    return text.encode("ascii", "replace").translate(_TO_SHAPE)


def _rough_words(shape: bytes) -> list[bytes]:
    return shape.translate(_TO_WORDS).split()


def _own_name(agent: str) -> str:
    """Of a robot that no list has. Empty for a browser."""
    if agent in ("", "-"):
        return ""
    lower = agent.lower()
    for hint in _HINTS:
        if hint in lower:
            for word in words_in(agent):
                if hint in word.lower() and not word.lower().startswith(_PHONES):
                    return word
    if not agent.startswith(_BROWSERS):
        return next(iter(words_in(agent)), "") or one_line(agent)
    found = _COMPATIBLE.search(agent) or _CONTACT.search(agent)
    return found[1] if found else ""
