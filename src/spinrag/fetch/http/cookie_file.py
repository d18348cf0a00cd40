"""Reads a Netscape cookies file, as browsers, curl, wget and editors save it.

No message quotes the file or its name: a cookie is easily typed where the name belongs.
"""

import math
import re
from pathlib import Path

import webencodings

from spinrag.fetch.http.cookies import CONTROL_CHARACTER, Cookie
from spinrag.model.errors import UsageError

_HTTP_ONLY = "#HttpOnly_"
_FLAGS = {"TRUE": True, "FALSE": False}
_DOMAIN = re.compile(
    r"\.?(?:\[?(?P<ipv6>[\da-f]*:[\da-f]*:[\da-f:.]*)\]?|(?P<name>[\w.-]+))(:\d+)?"
)
_EXPIRY = re.compile(r"(-?[0-9]+(\.[0-9]*)?)?")


def read_cookie_file(path: str) -> list[Cookie]:
    file = Path(path)
    try:
        if file.is_fifo():  # it is read more than once, and would be empty the second time
            raise UsageError("--cookies wants a file, not a pipe")
        return parse_cookie_file(file.read_bytes())
    except OSError as error:
        raise UsageError(f"--cookies: cannot read the file: {error.strerror}") from None


def parse_cookie_file(data: bytes) -> list[Cookie]:
    try:
        text, _ = webencodings.decode(data, "utf-8", "surrogateescape")
    except UnicodeDecodeError:
        raise UsageError("--cookies: the file is damaged UTF-16; save it as UTF-8") from None
    cookies = []
    # A cookie goes back to its server byte for byte, so bytes that are not UTF-8 are kept.
    for number, raw in enumerate(text.encode("utf-8", "surrogateescape").splitlines(), start=1):
        line = raw.strip().decode("latin-1").removeprefix(_HTTP_ONLY)
        if not line or line.startswith("#"):
            continue
        by_tabs, by_blanks = line.split("\t", 6), re.split("[ \t]+", line, maxsplit=6)
        if not (cookie := _parse_fields(by_tabs) or _parse_fields(by_blanks)):
            raise UsageError(
                f"--cookies: line {number} is not a cookie in Netscape form"
                " (domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name, value)"
            )
        cookies.append(cookie)
    return cookies


def _parse_fields(fields: list[str]) -> Cookie | None:
    if len(fields) < 6 or any(map(CONTROL_CHARACTER.search, fields)):
        return None
    domain, subdomains, path, secure, expiry, name, value = [*fields, ""][:7]
    host = _DOMAIN.fullmatch(domain.lower())
    flags_are_known = {subdomains.upper(), secure.upper()} <= _FLAGS.keys()
    if not (host and flags_are_known and _EXPIRY.fullmatch(expiry)):
        return None
    expires = float(expiry or 0)
    return Cookie(
        name,
        value,
        host["name"] or host["ipv6"],
        path or "/",
        for_subdomains=_FLAGS[subdomains.upper()] or domain.startswith("."),
        secure=_FLAGS[secure.upper()],
        expires=expires if expires > 0 else math.inf,  # a session cookie has 0, -1 or nothing
        given=True,
    )
