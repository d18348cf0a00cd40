"""Reading and writing dates."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

MAX_TIMESTAMP = 32_503_679_999  # the end of 2999: Windows cannot write out a time much later


def is_plausible_time(time: float) -> bool:
    """Return whether every system can format this time, which a server gave."""
    return 0 <= time <= MAX_TIMESTAMP


def parse_timestamp(date: str) -> float | None:
    """Return the timestamp of an ISO 8601 or HTTP date. A date without a zone is in UTC."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(date.strip())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            continue
    return None


def iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")
