"""Finds the day on which a page says that it was last changed, or else published."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from itertools import islice

import turbohtml

_MODIFIED_TAGS = """article:modified_time og:updated_time dcterms.modified dc.date.modified
    last-modified revised""".split()
_PUBLISHED_TAGS = """article:published_time dcterms.issued dc.date.issued dcterms.date dc.date
    dcterms.created dc.date.created citation_publication_date citation_date date pubdate""".split()
_IN_JSON_LD = re.compile(r'"(dateModified|datePublished)"\s*+:\s*+"([^"]{8,40})"')
_MAX_ELEMENTS = 200

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_YEAR_FIRST = re.compile(r"\s*(?P<year>\d{4})([-/.]?)(?P<month>\d\d)\2(?P<day>\d\d)(?!\d)")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_WITH_WORDS = (
    re.compile(rf"\b(?P<day>\d\d?)[ -]{_MONTH}[ -](?P<year>\d{{4}})\b"),  # as in HTTP
    re.compile(rf"\b{_MONTH} (?P<day>\d\d?),? (?P<year>\d{{4}})\b"),
)


def find_page_date(tree: turbohtml.Document, meta: Mapping[str, str]) -> str:
    """Return the day in the form 2024-12-31, or nothing."""
    return next(filter(None, map(_parse_day, _candidates(tree, meta))), "")


def _candidates(tree: turbohtml.Document, meta: Mapping[str, str]) -> Iterator[str]:
    """Yield the dates that a page states, the most reliable first."""
    yield from (meta[name] for name in _MODIFIED_TAGS if name in meta)
    stated: dict[str, str] = {}
    times = set()
    for element in islice(tree.iter_elements(("script", "time")), _MAX_ELEMENTS):
        if element.tag == "time":
            times.add(when := element.attr("datetime") or element.text[:100])
            stated.setdefault(element.attr("itemprop") or "", when)
        elif element.attr("type") == "application/ld+json":
            stated = dict(reversed(_IN_JSON_LD.findall(element.text))) | stated
    yield stated.get("dateModified", "")
    yield from (meta[name] for name in _PUBLISHED_TAGS if name in meta)
    yield stated.get("datePublished", "")
    if len(times) == 1:  # several are those of comments, events or other pages
        yield from times


def _parse_day(text: str) -> str:
    if not text:
        return ""
    words = (form.search(text.lower()) for form in _WITH_WORDS)
    if match := _YEAR_FIRST.match(text) or next(filter(None, words), None):
        month = match["month"]
        number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month)
        with suppress(ValueError):
            day = date(int(match["year"]), number, int(match["day"]))
            if day.year > 1 and day != date(1970, 1, 1):  # how programs write "unknown"
                return day.isoformat()
    return ""
