"""The formats of access logs. One file may mix them."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

_QUOTED = r'(?:[^"\\]|\\.)*+'
_COMBINED = re.compile(
    rf'\] [^"]{{0,100}}+"(?P<request>{_QUOTED})" (?P<status>\d{{3}}) \S++'
    rf'(?: "(?P<referrer>{_QUOTED})")?'
)
_VIRTUAL_HOST = re.compile(r"([\w.-]++|\[[\w:]++\])(?::\d++)? [^\s-]\S*+ - \S++ \[")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|(.))")

# In lower case, without punctuation: Caddy, nginx, Apache, Traefik, then W3C (IIS and CloudFront).
_NAMES = {
    "host": "host httphost vhost servername requesthost xhostheader cshost",
    "target": "requesturi uri url requestpath path csuristem csuri",
    "query": "csuriquery",
    "request": "request",
    "method": "method requestmethod csmethod",
    "status": "status downstreamstatus scstatus",
    "referrer": "referer referrer httpreferer httpreferrer requestreferer csreferer csreferrer",
}


class Hit(NamedTuple):
    host: str
    """Empty if the log does not say."""
    method: str
    target: str
    status: str
    referrer: str | None
    """None if the format has no place for one."""


class Lines:
    """Reads the lines of one log, in order."""

    def __init__(self) -> None:
        self._fields: list[str] = []

    def hit_in(self, line: str) -> Hit | None:
        if line.startswith("#"):
            if line.startswith("#Fields:"):
                self._fields = line.split()[1:]
            return None
        if line.endswith("}") and (hit := _from_json(line[line.find("{") :])):
            return hit
        if hit := _from_combined(line):
            return hit
        values = line.split("\t" if "\t" in line else None)
        if len(values) != len(self._fields):
            return None
        return _from_fields(dict(zip(self._fields, (v.strip('"') for v in values), strict=True)))


def _from_combined(line: str) -> Hit | None:
    if not (parts := _COMBINED.search(line)):
        return None
    host, referrer = _VIRTUAL_HOST.match(line), parts["referrer"]
    method, target = _request(_unescaped(parts["request"]))
    return Hit(
        host[1] if host else "", method, target, parts["status"], referrer and _unescaped(referrer)
    )


def _request(line: str) -> tuple[str, str]:
    method, _, rest = line.partition(" ")
    return method, rest.rpartition(" HTTP/")[0] or rest


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: escape[2] or f"%{escape[1].upper()}", text)


def _from_json(text: str) -> Hit | None:
    try:
        entry = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(entry, dict):
        return None
    if isinstance(request := entry.get("request"), dict):  # Caddy, which omits what was not sent
        headers = request.get("headers")
        entry |= request | ({"referer": ""} | headers if isinstance(headers, dict) else {})
    return _from_fields(entry)


def _from_fields(fields: Mapping[str, Any]) -> Hit | None:
    plain = {
        "".join(filter(str.isalpha, name.lower())): str(value)
        for name, values in fields.items()
        for value in (values[:1] if isinstance(values, list) else [values])
        if not isinstance(value, dict)
    }
    found = {
        meaning: "" if plain[name] in ("-", "None") else plain[name]
        for meaning, names in _NAMES.items()
        for name in reversed(names.split())
        if name in plain
    }
    method, target = _request(found.get("request", ""))
    if not (target := target or found.get("target", "")):
        return None
    target += f"?{query}" if (query := found.get("query")) else ""
    method = found.get("method") or method or "GET"
    return Hit(
        found.get("host", ""), method, target, found.get("status", ""), found.get("referrer")
    )
