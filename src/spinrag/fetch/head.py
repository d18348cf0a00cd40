"""Reading the head of an HTTP response, as leniently as a browser."""

import re
from collections.abc import Iterable

from spinrag.model.response import Headers

_STATUS_LINE = re.compile(rb"\s*HTTP/\S+[ \t]+(\d{3})", re.IGNORECASE)


def parse_head(lines: Iterable[bytes]) -> tuple[int, Headers]:
    """The last status in `lines` and its fields. Earlier ones are interim, or a proxy's."""
    status = 0
    fields: dict[str, list[str]] = {}
    for line in lines:
        if match := _STATUS_LINE.match(line):
            status, fields = int(match[1]), {}
            continue
        name, colon, value = line.partition(b":")
        if colon:
            fields.setdefault(name.strip().lower().decode("latin-1"), []).append(_text(value))
    return status, Headers(fields)


def _text(value: bytes) -> str:
    """Bytes that are not UTF-8 are escaped, so that a Location asks for those very bytes."""
    try:
        return value.strip().decode()
    except UnicodeDecodeError:
        return re.sub(rb"[\x80-\xff]", lambda m: b"%%%02X" % m[0][0], value.strip()).decode()
