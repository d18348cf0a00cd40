"""Reading a Netscape cookies file, as browsers, curl, wget and editors leave it.

No message quotes the file or its name: a cookie is easily typed where the name belongs.
"""

import codecs
import math
import re
from pathlib import Path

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
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    cookies = []
    for number, raw in enumerate(data.removeprefix(codecs.BOM_UTF8).splitlines(), start=1):
        line = raw.strip().decode("latin-1").removeprefix(_HTTP_ONLY)
        if not line or line.startswith("#"):
            continue
        if not (
            cookie := _cookie(line.split("\t", 6)) or _cookie(re.split("[ \t]+", line, maxsplit=6))
        ):
            raise UsageError(
                f"--cookies: line {number} is not a cookie in Netscape form"
                " (domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name, value)"
            )
        cookies.append(cookie)
    return cookies


def _cookie(fields: list[str]) -> Cookie | None:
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
