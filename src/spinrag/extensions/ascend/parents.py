"""The directories above a URL, which --ascend asks for although nothing links to them."""

import re
from collections.abc import Iterator
from itertools import islice

from spinrag.extensions.ascend.catch_all import probe_in
from spinrag.model.job import Candidate, Via
from spinrag.model.schemes.gopher import is_gopher, item_at, path_for
from spinrag.model.url import is_web, origin_of, split

MAX_LEVELS = 40  # A deeper path is a trap, or has its data in its directory names.


def directories_above(url: str) -> list[str]:
    """Return the directories or Gopher menus above a URL, the nearest first."""
    origin, target = split(url)
    above = _menus_above(url) if is_gopher(url) else _paths_above(target)
    return [origin + path for path in islice(above, MAX_LEVELS + 1) if path != target][::-1]


def guesses_from(url: str, directories: list[str]) -> Iterator[Candidate]:
    """Propose some of the directories above `url`. A server's probe goes before its guesses."""
    if is_web(url) and any(split(directory)[1] != "/" for directory in directories):
        yield probe_in(origin_of(url) + "/")
    yield from (guess(directory, url) for directory in directories)


def guess(directory: str, source: str) -> Candidate:
    return Candidate(directory, Via.ASCENT, note=f"ascended from {source}", is_guess=True)


def _paths_above(target: str) -> Iterator[str]:
    path = target.partition("?")[0]
    return (path[: slash.end()] for slash in re.finditer("/", path))


def _menus_above(url: str) -> Iterator[str]:
    item = item_at(url)
    selector = item[1:].partition(b"?")[0].rstrip(b"/")
    repeats_type = selector.startswith(item[:1] + b"/")  # as older servers do
    selector = b"1" + selector[1:] if repeats_type else selector
    yield "/"
    for slash in re.finditer(b"/", selector):
        if slash.start() > repeats_type:
            yield path_for(b"1" + selector[: slash.start()])
