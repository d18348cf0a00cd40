"""What a body says."""

from dataclasses import dataclass
from typing import NamedTuple

from spinrag.model.job import Via


class Link(NamedTuple):
    url: str
    via: Via
    text: str = ""


Reference = tuple[str, Via, str]
"""A link with its href as written. A plain tuple passes between processes five times as fast."""


class Heading(NamedTuple):
    level: int
    text: str
    fragment: str = ""


@dataclass(frozen=True, slots=True)
class Document:
    """Everything that follows from the bytes alone, so that identical pages can share it."""

    text: str
    title: str = ""
    description: str = ""
    language: str = ""
    headings: tuple[Heading, ...] = ()
    meta: tuple[tuple[str, str], ...] = ()
    """Name, in lower case, and content of each meta tag."""


@dataclass(frozen=True, slots=True)
class Reading:
    """All that a body says. It holds at any URL, as its links are still unresolved."""

    document: Document
    references: tuple[Reference, ...] = ()
    base: str = ""
    """The href that they are relative to."""
    query_codec: str = "utf-8"
    remark: str = ""
    """What had to be left out, if anything."""


class UnreadableError(Exception):
    """The body is past a limit of its reader. The message says which."""
