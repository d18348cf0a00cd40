"""Dates as others write them, and as we do."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

LAST_TIME = 32_503_679_999  # the end of 2999: Windows cannot write out a time much later


def is_plausible(time: float) -> bool:
    """Whether a time that a server gives is one that every system can write out."""
    return 0 <= time <= LAST_TIME


def time_of(date: str) -> float | None:
    """Of a date in ISO 8601 or as in a header. Without a zone it is UTC."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(date.strip())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            continue
    return None


def iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")
