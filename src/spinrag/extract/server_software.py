"""Tells from a Server header which program a server runs."""

import re
from typing import NamedTuple

# RFC 9110, 10.2.4: the first product is the server's own. Names with spaces are common too.
_PRODUCT = re.compile(
    r"(?P<name>[^/(,;]+?)(?:[/( ]+v?(?P<version>\d[\w.+~-]*\w|\d)|\s*(?:[/(,;]|$))"
)


class Software(NamedTuple):
    """The name and version of a server program. Either may be empty."""

    name: str = ""
    version: str = ""


def parse_server_header(banner: str) -> Software:
    match = _PRODUCT.match(banner)
    return Software(match["name"], match["version"] or "") if match else Software()
