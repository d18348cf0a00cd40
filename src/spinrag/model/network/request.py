"""What a fetch is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from spinrag.model.records import record


def _anything(media_type: str, start: bytes) -> bool:
    return True


@dataclass(frozen=True, slots=True)
class Copying:
    folder: Path
    """Where a large body waits: the folder for temporary files may be in memory."""
    max_size: int
    """For a body whose size is known. Any other is copied up to the limit of its request."""


@record
class Request:
    url: str
    max_size: int
    """The most bytes to receive, and the most to unpack them to."""
    wanted: Callable[[str, bytes], bool] = _anything
    """Given the media type and the first bytes of a body: is the rest worth downloading?"""
    truncate: bool = False
    """Whether the start of a body that is too large will do."""
    is_listed: bool = False
    """Whether a listing showed this folder, so that a refusal cannot mean that it is missing."""
    is_link: bool = False
    """Whether it is a symbolic link, so that it is worth asking where it leads."""
    copying: Copying | None = None
    """With this, an unwanted body is downloaded too, and the result has an exchange."""
    etag: str = ""
    last_modified: str = ""
    """This and `etag` make the request conditional."""
    headers: tuple[tuple[str, str], ...] = ()
    """That a script asks for, with their names in lower case."""
