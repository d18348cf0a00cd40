"""Parses the dates in FTP listings. LIST gives no time zone, so all are taken as UTC."""

import re
import time
from datetime import UTC, datetime
from functools import lru_cache

DAY_SECONDS = 86_400
LEAP_YEARS_APART = 8  # at most

_MONTHS = {
    name: number
    for number, names in enumerate(
        "jan,jän,ene,gen feb,fév,fev mar,mär,mrz,mrt apr,avr,abr may,mai,mei,mag,maj jun,juin,giu"
        " jul,juil,lug aug,aoû,ago sep,set oct,okt,ott,out nov dec,dez,déc,dic".split(),
        start=1,
    )
    for name in names.split(",")
}
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?\S*?(?: ?([ap])m|$| .*)", re.IGNORECASE)


def parse_mlsd_date(text: bytes) -> float | None:
    """Parse a date as MLSD writes it, such as 20241231235959."""
    try:
        return datetime.fromisoformat(f"{text[:8].decode()}T{text[8:14].decode()}Z").timestamp()
    except ValueError:
        return None


def parse_list_date(text: bytes) -> float | None:
    """Parse a date like `Mar 2 15:13`, `2 Mar 2001`, `2005-04-08 11:22` or `05-26-95 10:57AM`."""
    return _written_date(text, int(time.time() // DAY_SECONDS))


@lru_cache(maxsize=4096)
def _written_date(raw: bytes, today: int) -> float | None:
    text = raw.decode(errors="replace").lower()
    hour = minute = second = 0
    if clock := _CLOCK.search(text):
        hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
        hour = hour % 12 + 12 * (clock[4] == "p") if clock[4] else hour
        text = text[: clock.start()] + " " + "".join(re.findall(r" \d{4}$", clock[0]))
    numbers = [int(number) for number in re.findall(r"[0-9]{1,4}", text)]
    words = re.findall(r"[^\W\d]+", text)
    if month := next(filter(None, (_MONTHS.get(w[:4]) or _MONTHS.get(w[:3]) for w in words)), 0):
        numbers.insert(0, month)
    elif len(numbers) == 3 and numbers[0] > 31:
        numbers.append(numbers.pop(0))
    elif len(numbers) < 2 or (words and "月" not in text):  # a month in an unknown language
        return None
    elif numbers[0] > 12:
        numbers[:2] = numbers[1], numbers[0]

    latest = (today + 2) * DAY_SECONDS  # the server's clock may be a time zone ahead
    this_year = time.gmtime(latest).tm_year
    if len(numbers) < 3:  # ls leaves the year out of a recent date
        years = range(this_year, this_year - LEAP_YEARS_APART - 1, -1)
    elif numbers[2] < 100:
        years = range(2000 + numbers[2], 1899, -100)
    else:
        years, latest = range(numbers[2], numbers[2] + 1), 2**62
    for year in years:
        try:
            moment = datetime(year, numbers[0], numbers[1], hour, minute, second, tzinfo=UTC)
        except (ValueError, IndexError):
            continue
        if moment.timestamp() < latest:
            return moment.timestamp()
    return None
