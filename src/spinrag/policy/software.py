"""Which program a server runs, by what it says of itself."""

import re
from typing import NamedTuple

_VERSION = r"v?(?P<version>\d[\w.+~-]*\w|\d)"
# RFC 9110, 10.2.4: the first product is the server's own. Names with spaces are common too.
_HEADER = re.compile(rf"(?P<name>[^/(,;]+?)(?:[/( ]+{_VERSION}|\s*(?:[/(,;]|$))")
# A greeting is free text, and most of it names the site and not the program.
_GREETINGS = (
    re.compile(
        r"(?<![\w.-])(?P<name>[\w-]*ftpd(?:lib)?|FileZilla Server|Microsoft FTP Service|Serv-U"
        rf"|CrushFTP|SFTPGo)(?!\.?\w)(?:(?: FTP)?(?: Server)?(?: version)?[ /]{_VERSION})?",
        re.IGNORECASE,
    ),
    re.compile(r"(?<![\w.-])(?P<name>[A-Za-z][\w-]+)/(?P<version>\d+(?:\.\d+)+)"),
)


class Software(NamedTuple):
    name: str = ""
    version: str = ""


def from_header(header: str) -> Software:
    return _software(_HEADER.match(header))


def from_greeting(greeting: str) -> Software:
    return _software(next(filter(None, (known.search(greeting) for known in _GREETINGS)), None))


def _software(match: re.Match[str] | None) -> Software:
    return Software(match["name"], match["version"] or "") if match else Software()
