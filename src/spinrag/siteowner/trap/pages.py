"""Generates the pages of the trap: endless in number, but each small and with a short URL."""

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


def page(base: str, subpath: str) -> TrapResponse:
    """Return the page at `subpath`, with links beneath `base`. An unknown path is the entrance."""
    if date := _MONTH.fullmatch(subpath):
        month = int(date[1]) * 12 + int(date[2]) - 1
        title = f"Calendar for {_month(month)}"
        links = [f"calendar/{_month(month + step)}/" for step in (-1, 1)]
    elif _FOLDER.fullmatch(subpath):
        title = f"Contents of {subpath}"
        if subpath.count("/") > MAX_DEPTH:
            subpath = f"folders/{blake2s(subpath.encode(), digest_size=8).hexdigest()}/"
        links = [f"{subpath}{name}/" for name in FOLDERS]
    else:
        title, links = "Archive", [f"calendar/{FIRST_MONTH}/", "folders/"]
    items = "".join(f'<li><a href="{base}{link}">{link}</a></li>\n' for link in links)
    return TrapResponse(200, _HEADERS, _PAGE.format(title=title, items=items).encode())


def _month(number: int) -> str:
    year, month = divmod(number % _MONTHS, 12)
    return f"{year}/{month + 1:02}"
