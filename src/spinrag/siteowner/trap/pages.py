"""The pages of the trap: endless in number, but each small and well-formed, with a short URL."""

import re
from hashlib import blake2s

from spinrag.siteowner.trap.messages import TrapResponse

MAX_DEPTH = 20
"""Deeper folders start again at the top under a new name, which keeps URLs short."""
FOLDERS = ("archive", "files", "more")
FIRST_MONTH = "2025/01"

_MONTHS = 12 * 10**9  # then the calendar goes round
_MONTH = re.compile(r"calendar/(\d{1,9})/(0[1-9]|1[0-2])/", re.ASCII)
_FOLDER = re.compile(rf"folders/(?:[\w-]{{1,32}}/){{0,{MAX_DEPTH}}}", re.ASCII)
_HEADERS = (
    ("Content-Type", "text/html; charset=utf-8"),
    ("X-Robots-Tag", "noindex,nofollow"),
    ("Cache-Control", "no-store"),  # its links are for one client
    ("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"),
)
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="robots" content="noindex,nofollow">
<title>{title}</title>
</head>
<body>
<h1>{title}</h1>
<p>This is a trap for robots that ignore robots.txt. If you are a person, please go back:
coming here may shut you out of the site for a while.</p>
<ul>
{items}</ul>
</body>
</html>
"""


def page(base: str, place: str) -> TrapResponse:
    """The page at `place`, with links beneath `base`. Any unknown place is the entrance."""
    if date := _MONTH.fullmatch(place):
        month = int(date[1]) * 12 + int(date[2]) - 1
        title = f"Calendar for {_month(month)}"
        places = [f"calendar/{_month(month + step)}/" for step in (-1, 1)]
    elif _FOLDER.fullmatch(place):
        title = f"Contents of {place}"
        if place.count("/") > MAX_DEPTH:
            place = f"folders/{blake2s(place.encode(), digest_size=8).hexdigest()}/"
        places = [f"{place}{name}/" for name in FOLDERS]
    else:
        title, places = "Archive", [f"calendar/{FIRST_MONTH}/", "folders/"]
    items = "".join(f'<li><a href="{base}{one}">{one}</a></li>\n' for one in places)
    return TrapResponse(200, _HEADERS, _PAGE.format(title=title, items=items).encode())


def _month(number: int) -> str:
    year, month = divmod(number % _MONTHS, 12)
    return f"{year}/{month + 1:02}"
