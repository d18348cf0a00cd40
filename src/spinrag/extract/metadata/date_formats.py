"""Parses a day in the forms in which pages write it."""

import re
from contextlib import suppress
from datetime import date

# These are in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "jan january januar janvier janv enero gennaio janeiro januari",
    "feb february februar février févr febrero febbraio fevereiro februari",
    "mar march märz mars marzo março maart",
    "apr april avril abril aprile",
    "may mai mayo maggio maio mei",
    "jun june juni juin junio giugno junho",
    "jul july juli juillet juil julio luglio julho",
    "aug august août agosto augustus",
    "sep sept september septembre septiembre settembre setembro",
    "oct october okt oktober octobre octubre ottobre outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember décembre déc diciembre dicembre dezembro",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_HAS_YEAR = re.compile(r"1[5-9]\d\d|20\d\d")
_YEAR = r"(?P<year>\d{4})(?!\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_MONTH = r"(?P<month>[^\W\d]{3,10})\.?"
_FORMS = tuple(
    map(
        re.compile,
        (
            r"^(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?!\d)",
            rf"(?<!\d){_YEAR}[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)(?!\d)",
            rf"\b{_DAY}[ -](?:de |of )?{_MONTH},?[ -](?:de )?{_YEAR}",
            rf"\b{_MONTH} {_DAY},? {_YEAR}",
            rf"\b(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
            # With slashes, the order is known only if the day cannot be a month.
            rf"\b(?P<day>1[3-9]|[23]\d)/(?P<month>\d\d?)/{_YEAR}",
            rf"\b(?P<month>\d\d?)/(?P<day>1[3-9]|[23]\d)/{_YEAR}",
        ),
    )
)


def parse_day(text: str) -> str:
    """Return the day that the text has in it, in the form 2024-12-31, or nothing."""
    if not _HAS_YEAR.search(text, 0, 200):
        return ""
    text = " ".join(text[:200].lower().split())
    for form in _FORMS:
        if match := form.search(text):
            with suppress(ValueError):
                month = _MONTHS.get(match["month"]) or int(match["month"])
                day = date(int(match["year"]), month, int(match["day"]))
                if day.year > 1 and day != date(1970, 1, 1):  # how programs write "unknown"
                    return day.isoformat()
    return ""
