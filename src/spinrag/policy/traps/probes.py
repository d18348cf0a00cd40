"""Probes test a suspected trap by fetching a few URLs that no page links to, as a last resort.

A probe is a generator: it yields a URL and is sent the page, or None if the server has none. A 200
alone proves nothing, since real sites ignore slugs and serve error pages as successes.
"""

import re
from collections.abc import Callable, Generator
from enum import StrEnum
from typing import NamedTuple, TypeVar

from spinrag.model.job import WEAK
from spinrag.model.url import host_of
from spinrag.policy.pages.soft_404 import says_missing
from spinrag.policy.traps.novelty import DATE_WORDS, Novelty, PageSample, tokens_of
from spinrag.policy.traps.probe_urls import (
    FAR_OFF,
    YEARS_AHEAD,
    UrlSlot,
    fake_name,
    is_dated,
    numbers_of,
    replace_slot,
    slots_of,
    with_year,
    year_in,
)
from spinrag.policy.traps.url_pattern import NUMBER, url_pattern_of, words_from_url

T = TypeVar("T")
Probe = Generator[str, PageSample | None, T]

MAZE_SAMPLES = 3  # made-up URLs, all of which must give a new page
ID_CHARACTERS = 4  # a shorter name with a digit may be a page number
YEARS_BACK = 55  # from 2026 or later, that is still after 1970, where some calendars begin
CLIP_CHARACTERS = 2000  # of each end of a page

_DATE = re.compile(
    rf"\b(\d{{4}})[-/]\d|(?:\d[-/.]|\b(?:{'|'.join(sorted(DATE_WORDS))})[ \d,]{{0,4}} )(\d{{4}})\b",
    re.I,
)


class ProbeFailedError(Exception):
    """Thrown into a probe whose URL may not, or cannot, be fetched."""


class Boundedness(StrEnum):
    """Whether the URLs of a pattern come to an end. The values are stored."""

    UNTRIED = "untried"
    FINITE = "finite"  # the server knows which members exist
    OPEN = "open"  # it answers to anything, but a made-up member leads nowhere
    ENDLESS = "endless"
    CALENDAR = "calendar"  # endless, and made of dates


class ProbeResult(NamedTuple):
    """What a probe found out about a pattern, with the evidence in words."""

    boundedness: Boundedness
    evidence: str = ""
    empty_page: PageSample | None = None
    """The page that an endless pattern serves where it has no content."""


def head_and_tail(page: PageSample) -> str:
    text = page.text
    if len(text) > 2 * CLIP_CHARACTERS:
        text = f"{text[:CLIP_CHARACTERS]}\n{text[-CLIP_CHARACTERS:]}"
    return f"{page.title}\n{text}"


def content_words(page: PageSample) -> set[str]:
    return (
        set(filter(str.isalpha, tokens_of(head_and_tail(page))))
        - words_from_url(page.url)
        - DATE_WORDS
    )


def _new_links(page: PageSample, is_new: Callable[[str], bool]) -> list[str]:
    return [
        link.url
        for link in page.links
        if link.via not in WEAK and link.url != page.url and is_new(link.url)
    ]


def _siblings(page: PageSample) -> list[str]:
    """Return the page's links to other URLs of its own pattern."""
    shape, host = url_pattern_of(page.url), host_of(page.url)
    return _new_links(page, lambda url: host_of(url) == host and url_pattern_of(url) == shape)


def probe_pattern(
    url: str, others: list[str], words: set[str], this_year: int
) -> Probe[ProbeResult]:
    """Probe whether the pattern of `url` ends. `words` are those of its unproductive pages."""
    try:
        if year := year_in(url):
            return (yield from _probe_dates(url, year, words, this_year))
        return (yield from _probe_series(url, others, words, this_year))
    except ProbeFailedError:
        return ProbeResult(Boundedness.ENDLESS)


def _probe_series(
    url: str, others: list[str], words: set[str], this_year: int
) -> Probe[ProbeResult]:
    boundedness = Boundedness.OPEN
    slots = slots_of(url, others)
    for slot in slots:
        invented = fake_name(slot.text, 0)
        page = yield replace_slot(url, slot, invented)
        if page is None:
            if slot is slots[0] and (calendar := (yield from _probe_days(url, slot, this_year))):
                return calendar
            boundedness = Boundedness.FINITE
        elif slot.text.isdecimal() and _leads_past(page, int(invented)):
            return ProbeResult(
                Boundedness.ENDLESS, "a distant number links to still more pages", page
            )
        elif _has_made_up_children(page):
            return ProbeResult(Boundedness.ENDLESS, "a made-up URL links to still more pages", page)
        elif _has_other_words(page, words):
            boundedness = Boundedness.FINITE
        elif not slot.text.isdecimal() or says_missing(head_and_tail(page)):
            return ProbeResult(Boundedness.ENDLESS, "a made-up URL gives the same kind of page")
    return ProbeResult(boundedness if slots else Boundedness.ENDLESS)


def _has_other_words(page: PageSample, known: set[str]) -> bool:
    """Return whether a page has words that are neither `known` nor taken from its links."""
    return bool(content_words(page).difference(known, *map(words_from_url, _siblings(page))))


def _leads_past(page: PageSample, number: int) -> bool:
    """Return whether the page links to a higher number or to a deeper path."""
    is_below = re.compile(rf"{re.escape(page.url.rstrip('/'))}/\d+/?$").match
    higher = any(max(numbers_of(url), default=0) > number for url in _siblings(page))
    return higher or bool(_new_links(page, lambda url: is_below(url) is not None))


def _has_made_up_children(page: PageSample) -> bool:
    """Return whether a page links to ids beneath it. A real site may offer /reviews, but no ids."""
    folder = page.url.rstrip("/") + "/"
    names = (url[len(folder) :] for url in _new_links(page, lambda url: url.startswith(folder)))
    return sum(len(name) >= ID_CHARACTERS and NUMBER.search(name) is not None for name in names) > 1


def _probe_days(url: str, slot: UrlSlot, this_year: int) -> Probe[ProbeResult | None]:
    """Probe whether a number counts days, weeks or seconds, which end before a far-off number."""
    if not (slot.text.isdecimal() and len(slot.text) <= 10):
        return None
    later = int(slot.text) + YEARS_AHEAD * 365 * (86_400 if len(slot.text) > 8 else 1)
    page = yield replace_slot(url, slot, str(later))
    if page is None or not _leads_past(page, later):
        return None
    direction = -1 if url[: slot.start].endswith(("=-", "/-")) else 1
    years = (int(match[1] or match[2]) for match in _DATE.finditer(head_and_tail(page)))
    far = [year for year in years if (year - this_year) * direction > 5 and year != later]
    return _calendar(far[0], page) if far else None


def _calendar(year: int, page: PageSample) -> ProbeResult:
    return ProbeResult(Boundedness.CALENDAR, f"it goes on even in the year {year}", page)


def _probe_dates(url: str, year: int, words: set[str], this_year: int) -> Probe[ProbeResult]:
    for far in (max(year, this_year) + YEARS_AHEAD, min(year, this_year) - YEARS_BACK):
        page = yield with_year(url, year, far)
        if page is None:
            continue
        here, there = numbers_of(page.url), [numbers_of(sibling) for sibling in _siblings(page)]
        leads_on = any(other > here if far > year else other < here for other in there)
        is_like_the_rest = len(content_words(page) - words) <= 2  # names of a month and a day
        if leads_on or (is_like_the_rest and not there):
            return _calendar(far, page)
    return ProbeResult(Boundedness.FINITE)


def probe_maze(
    make_url: Callable[[int], str],
    original: PageSample,
    novelty_of: Callable[[PageSample], Novelty],
    is_new: Callable[[str], bool],
) -> Probe[bool]:
    """Probe whether the server generates a new page, with new links, for any made-up URL."""
    shared: set[str] | None = None
    for attempt in range(MAZE_SAMPLES):
        try:
            page = yield make_url(attempt)
        except ProbeFailedError:
            return False
        if page is None or novelty_of(page) < Novelty.WORD:
            return False
        if all(_is_just_before(url, page.url) for url in _new_links(page, is_new)):
            return False
        shared = _lines(page) if shared is None else shared & _lines(page)
    return not (shared or set()) - _lines(original)  # a line that only they share is an error


def _is_just_before(link: str, url: str) -> bool:
    """Return whether a link leads back, as it may from a number past the end of a real series."""
    if is_dated(url):
        return numbers_of(link) < numbers_of(url)
    far = max(numbers_of(url), default=0)
    return far >= FAR_OFF and far - 1000 <= max(numbers_of(link), default=0) < far


def _lines(page: PageSample) -> set[str]:
    echo = words_from_url(page.url)
    lines = (tokens_of(line) for line in head_and_tail(page).split("\n"))
    return {" ".join(t for t in line if t.isalpha() and t not in echo) for line in lines} - {""}
