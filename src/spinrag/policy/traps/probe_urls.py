"""Makes up URLs of the same form as a real one, for probes to fetch."""

import re
from collections.abc import Callable
from hashlib import blake2b
from string import ascii_lowercase
from typing import NamedTuple

from spinrag.model.url import split
from spinrag.policy.traps.url_pattern import NUMBER, is_id

MAX_SLOTS = 3  # of one URL, as each costs a request
YEARS_AHEAD = 25  # no real calendar has entries so far in the future
FAR_OFF = 10_000_019  # this is added to a number, to get past the end of any real series

_YEAR = re.compile(r"(?<!\d)(1[89]\d\d|2[01]\d\d)(?:[01]\d(?:[0-3]\d)?)?(?!\d)")
_DATE_HINT = re.compile(
    r"(?<!\d)\d\d?(?!\d)|year|cal|date|month|day|archi|jaar|agenda|[?&]y=", re.I
)
_SMALL_NUMBER = re.compile(r"(?<![\d%])\d\d?(?!\d)")
_FIELD = re.compile(r"[^/?&;=]+(?![^/?&;=]*=)")  # a path segment or a value, but not a name


class UrlSlot(NamedTuple):
    """A part of a URL in which members of its pattern differ."""

    start: int
    end: int
    text: str


def slots_of(url: str, others: list[str]) -> list[UrlSlot]:
    """Return the numbers that vary among a pattern's URLs, or else the last field that varies."""
    fields = [UrlSlot(*m.span(), m[0]) for m in _FIELD.finditer(url, len(split(url)[0]))]
    seen = [set(_FIELD.findall(split(other)[1])) for other in others if other != url]
    varying = [f for f in fields if any(f.text not in other for other in seen)] or fields[-1:]
    numbers = [
        UrlSlot(field.start + m.start(), field.start + m.end(), m[0])
        for field in varying
        if not is_id(field.text) and "%" not in field.text
        for m in NUMBER.finditer(field.text)
    ]
    return sorted(numbers, key=lambda slot: -len(slot.text))[:MAX_SLOTS] or varying[-1:]


def replace_slot(url: str, slot: UrlSlot, text: str) -> str:
    return url[: slot.start] + text + url[slot.end :]


def fake_name(text: str, attempt: int) -> str:
    """Return another name of the same form, so that it passes a route that checks the form."""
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


def numbers_of(url: str) -> list[int]:
    return [int(digits[:18]) for digits in NUMBER.findall(split(url)[1])]


def year_in(url: str) -> int | None:
    """Return the year in a URL. 2010 is a year beside a month, but not in /product/2010."""
    target = split(url)[1]
    year = _YEAR.search(target)
    if year and (len(year[0]) > 4 or _DATE_HINT.search(target.replace(year[0], ""))):
        return int(year[1])
    return None


def is_dated(url: str) -> bool:
    return year_in(url) is not None


def with_year(url: str, year: int, other: int) -> str:
    """Move a URL to 6 June of another year, where the next date is larger in any field order."""
    origin, target = split(url)
    target = _SMALL_NUMBER.sub(lambda number: "6".zfill(len(number[0])), target)
    return origin + target.replace(str(year), str(other))


def sibling_maker(url: str, others: list[str], this_year: int) -> Callable[[int], str]:
    if year := year_in(url):
        return lambda attempt: with_year(url, year, max(year, this_year) + YEARS_AHEAD + attempt)
    slots = slots_of(url, others) or [UrlSlot(len(url), len(url), "")]
    return lambda attempt: replace_slot(url, slots[0], fake_name(slots[0].text, attempt))
