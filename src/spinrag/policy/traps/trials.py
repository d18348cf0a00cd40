"""Settling a suspicion by asking for a few URLs that no page links to. The last resort.

A trial is a generator: it yields a URL and is sent the page, or None if the server has none.
A 200 alone proves nothing, since real sites ignore slugs and dress up their error pages.
"""

import re
from collections.abc import Callable, Generator
from enum import StrEnum
from hashlib import blake2b
from string import ascii_lowercase
from typing import NamedTuple, TypeVar

from spinrag.model.job import WEAK
from spinrag.model.url import host_of, split
from spinrag.policy.traps.novelty import DATE_WORDS, Novelty, Page, tokens_of
from spinrag.policy.traps.shape import NUMBER, echo_of, is_id, shape_of

T = TypeVar("T")
Trial = Generator[str, Page | None, T]

MAX_SLOTS = 3
MAZE_SAMPLES = 3
YEARS_AHEAD = 25
YEARS_BACK = 55  # from 2026 or later, that is still after 1970, where some calendars begin
FAR_OFF = 10_000_019
SOFT_404_CHARACTERS = 600
CLIP_CHARACTERS = 2000  # of each end of a page

_YEAR = re.compile(r"(?<!\d)(1[89]\d\d|2[01]\d\d)(?:[01]\d(?:[0-3]\d)?)?(?!\d)")
_DATE_HINT = re.compile(
    r"(?<!\d)\d\d?(?!\d)|year|cal|date|month|day|archi|jaar|agenda|[?&]y=", re.I
)
_SMALL_NUMBER = re.compile(r"(?<![\d%])\d\d?(?!\d)")
_FIELD = re.compile(r"[^/?&;=]+(?![^/?&;=]*=)")  # a path segment or a value, but not a name
_ERROR_TITLE = re.compile(
    r"(?:error )?(?:404\W+)?(?:page |pagina )?(?:not found|niet gevonden)\b", re.I
)
_MISSING = re.compile(r"\b404\b|not (?:be )?found|no such|n[o']t exist|niet gevonden", re.I)


class UnanswerableError(Exception):
    """Thrown into a trial whose URL may not, or cannot, be fetched."""


class Extent(StrEnum):
    UNTRIED = "untried"
    FINITE = "finite"  # the server knows which members exist
    OPEN = "open"  # it answers to anything, but a made-up member leads nowhere
    ENDLESS = "endless"
    CALENDAR = "calendar"  # endless, and made of dates


class _Slot(NamedTuple):
    """A part of a URL in which members of its pattern differ."""

    start: int
    end: int
    text: str


def says_missing(text: str) -> bool:
    return _MISSING.search(text) is not None


def is_soft_404(page: Page) -> bool:
    """An error served as a success. A page about errors is longer, or says so in its URL."""
    is_short = len(page.text) < SOFT_404_CHARACTERS and not page.is_static
    return (
        is_short
        and bool(_ERROR_TITLE.match(page.title))
        and not says_missing(page.url.replace("-", " "))
    )


def clipped(page: Page) -> str:
    text = page.text
    if len(text) > 2 * CLIP_CHARACTERS:
        text = f"{text[:CLIP_CHARACTERS]}\n{text[-CLIP_CHARACTERS:]}"
    return f"{page.title}\n{text}"


def own_words(page: Page) -> set[str]:
    return set(filter(str.isalpha, tokens_of(clipped(page)))) - echo_of(page.url) - DATE_WORDS


def _slots(url: str, others: list[str]) -> list[_Slot]:
    """The numbers that vary among the URLs of a pattern, else the last field that does."""
    fields = [_Slot(*m.span(), m[0]) for m in _FIELD.finditer(url, len(split(url)[0]))]
    seen = [set(_FIELD.findall(split(other)[1])) for other in others if other != url]
    varying = [f for f in fields if any(f.text not in other for other in seen)] or fields[-1:]
    numbers = [
        _Slot(field.start + m.start(), field.start + m.end(), m[0])
        for field in varying
        if not is_id(field.text) and "%" not in field.text
        for m in NUMBER.finditer(field.text)
    ]
    return sorted(numbers, key=lambda slot: -len(slot.text))[:MAX_SLOTS] or varying[-1:]


def _replaced(url: str, slot: _Slot, text: str) -> str:
    return url[: slot.start] + text + url[slot.end :]


def made_up(text: str, attempt: int) -> str:
    """Another name of the same form, so that it gets past a route that checks the form."""
    noise = blake2b(f"{text}{attempt}".encode()).digest()
    if text.isdecimal():
        return str(int(text[:18]) * 1000 + FAR_OFF + 7919 * attempt)
    stem, dot, extension = text.rpartition(".") if "." in text[1:] else (text, "", "")
    is_hex = re.fullmatch(r"[0-9a-f-]{6,}", stem, re.IGNORECASE) is not None
    letters = "abcdef" if is_hex else ascii_lowercase
    stem = "x" * 8 if "%" in stem else stem if is_hex else stem.ljust(8, "x")

    def other(character: str, byte: int) -> str:
        if character.isdecimal():
            return str(byte % 10)
        letter = letters[byte % len(letters)] if character.isalpha() else character
        return letter.upper() if character.isupper() else letter

    return "".join(map(other, stem, noise)) + dot + extension


def _numbers(url: str) -> list[int]:
    return [int(digits[:18]) for digits in NUMBER.findall(split(url)[1])]


def _onward(page: Page, is_new: Callable[[str], bool]) -> list[str]:
    return [
        link.url
        for link in page.links
        if link.via not in WEAK and link.url != page.url and is_new(link.url)
    ]


def _siblings(page: Page) -> list[str]:
    """Its links to other members of its pattern."""
    shape, host = shape_of(page.url), host_of(page.url)
    return _onward(page, lambda url: host_of(url) == host and shape_of(url) == shape)


def _year_in(url: str) -> int | None:
    """2010 is a year beside a month, and a mere number in /product/2010."""
    target = split(url)[1]
    year = _YEAR.search(target)
    if year and (len(year[0]) > 4 or _DATE_HINT.search(target.replace(year[0], ""))):
        return int(year[1])
    return None


def is_dated(url: str) -> bool:
    return _year_in(url) is not None


def extent_of(
    url: str, others: list[str], words: set[str], this_year: int
) -> Trial[tuple[Extent, str]]:
    """Does the pattern of `url` come to an end? `words` are those that its barren pages use."""
    try:
        return (yield from _extent_of(url, others, words, this_year))
    except UnanswerableError:
        return Extent.ENDLESS, ""


def _extent_of(
    url: str, others: list[str], words: set[str], this_year: int
) -> Trial[tuple[Extent, str]]:
    if year := _year_in(url):
        return (yield from _extent_of_dates(url, year, words, this_year))
    extent = Extent.OPEN
    slots = _slots(url, others)
    for slot in slots:
        invented = made_up(slot.text, 0)
        page = yield _replaced(url, slot, invented)
        if page is None and (proof := (yield from _counts_days(url, slot, this_year))):
            return Extent.CALENDAR, proof
        siblings = _siblings(page) if page else []
        if page and slot.text.isdecimal() and _leads_past(page, int(invented)):
            return Extent.ENDLESS, "a far-off number leads on to yet more"
        if page is None or own_words(page) - words - {w for u in siblings for w in echo_of(u)}:
            extent = Extent.FINITE
        elif not slot.text.isdecimal() or says_missing(clipped(page)):
            return Extent.ENDLESS, "a made-up URL gives the same kind of page"
    return (extent, "") if slots else (Extent.ENDLESS, "")


def _leads_past(page: Page, number: int) -> bool:
    """To a higher number, or to a deeper path."""
    is_below = re.compile(rf"{re.escape(page.url.rstrip('/'))}/\d+/?$").match
    higher = any(max(_numbers(url), default=0) > number for url in _siblings(page))
    return higher or bool(_onward(page, lambda url: is_below(url) is not None))


def _counts_days(url: str, slot: _Slot, this_year: int) -> Trial[str]:
    """A large number may count days or seconds, which run out long before a far-off number."""
    if not (slot.text.isdecimal() and 5 <= len(slot.text) <= 10):
        return ""
    later = int(slot.text) + YEARS_AHEAD * 365 * (86_400 if len(slot.text) > 8 else 1)
    page = yield _replaced(url, slot, str(later))
    years = [int(year) for year in _YEAR.findall(clipped(page))] if page else []
    is_calendar = page and max(years, default=0) > this_year + 5 and _leads_past(page, later)
    return f"it goes on even in the year {max(years)}" if is_calendar else ""


def _in_year(url: str, year: int, other: int) -> str:
    """In the middle of a year and a month, the next date is larger in any order of its parts."""
    origin, target = split(url)
    target = _SMALL_NUMBER.sub(lambda number: "6".zfill(len(number[0])), target)
    return origin + target.replace(str(year), str(other))


def _extent_of_dates(
    url: str, year: int, words: set[str], this_year: int
) -> Trial[tuple[Extent, str]]:
    for far in (max(year, this_year) + YEARS_AHEAD, min(year, this_year) - YEARS_BACK):
        page = yield _in_year(url, year, far)
        if page is None:
            continue
        here, there = _numbers(page.url), [_numbers(sibling) for sibling in _siblings(page)]
        leads_on = any(other > here if far > year else other < here for other in there)
        is_like_the_rest = len(own_words(page) - words) <= 2  # names of a month and a day
        if leads_on or (is_like_the_rest and not there):
            return Extent.CALENDAR, f"it goes on even in the year {far}"
    return Extent.FINITE, ""


def is_maze(
    invent: Callable[[int], str],
    member: Page,
    novelty_of: Callable[[Page], Novelty],
    is_new: Callable[[str], bool],
) -> Trial[bool]:
    """Does the server write a new page, with new links, for any URL that we make up?"""
    shared: set[str] | None = None
    for attempt in range(MAZE_SAMPLES):
        try:
            page = yield invent(attempt)
        except UnanswerableError:
            return False
        if page is None or novelty_of(page) < Novelty.WORD:
            return False
        if all(_is_just_before(url, page.url) for url in _onward(page, is_new)):
            return False
        shared = _lines(page) if shared is None else shared & _lines(page)
    return not (shared or set()) - _lines(member)  # a line that only these share is an apology


def sibling_of(url: str, others: list[str], this_year: int) -> Callable[[int], str]:
    if year := _year_in(url):
        return lambda attempt: _in_year(url, year, max(year, this_year) + YEARS_AHEAD + attempt)
    slots = _slots(url, others) or [_Slot(len(url), len(url), "")]
    return lambda attempt: _replaced(url, slots[0], made_up(slots[0].text, attempt))


def _is_just_before(link: str, url: str) -> bool:
    """A series that ends may still link back from a number past its end."""
    if is_dated(url):
        return _numbers(link) < _numbers(url)
    far = max(_numbers(url), default=0)
    return far >= FAR_OFF and far - 1000 <= max(_numbers(link), default=0) < far


def _lines(page: Page) -> set[str]:
    echo = echo_of(page.url)
    lines = (tokens_of(line) for line in clipped(page).split("\n"))
    return {" ".join(t for t in line if t.isalpha() and t not in echo) for line in lines} - {""}
