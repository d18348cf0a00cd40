"""Recognising the media type of a Gopher reply, and errors. Gopher states neither reliably."""

import re
from typing import NamedTuple

from spinrag.model.schemes.gopher import MENU_MEDIA_TYPE
from spinrag.model.text import one_line

SNIFF_BYTES = 4096
"""This many bytes are enough to recognise a reply, and no error message is longer."""

_MEDIA_TYPES = {"menu": "text/plain", "text": "text/plain", "html": "text/html"}
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", re.IGNORECASE)
_ITEM = re.compile(rb"[\w+:;<][^\t\0]*\t(?P<selector>[^\t]*)(?:\t.*)?")
_WHOLE_ITEM = re.compile(  # a row of a table seldom has a host and a port
    rb"(?:[i3][^\t]*\t[^\t]*\t(?!\d+\t)[^\t]*|[^\t]+\t[^\t]*\t(?:localhost|[\w:-]*[.:][\w.:-]+))"
    rb"\t *\d{1,5} *(?:\t.*)?"
)

_MISSING = (
    rb"not (?:be )?found|no such|n[o']t exist|can(?:no|')t (?:find|locate|open)"
    rb"|(?:invalid|bad|unknown|malformed) (?:selector|request)"
)
_FORBIDDEN = rb"denied|forbidden|not (?:allowed|permitted|authori[sz]ed)"
_BUSY = rb"too many|too busy|server (?:is )?busy|try (?:again )?later|overloaded"
_ANY_ERROR = rb"(?:%b|%b|%b)" % (_MISSING, _FORBIDDEN, _BUSY)
_ERROR_IN_WORDS = re.compile(
    rb"(?:3 ?)?(?:error\b[:!]|error [45]\d\d|[45]\d\d\b).{0,200}%b.*"
    rb"|3.{0,200}%b.{0,40}"
    rb"|(?:(?:file|item|selector|resource|access|permission) )?%b(?: file or directory)?[.!]?"
    % (_ANY_ERROR, _ANY_ERROR, _ANY_ERROR),
    re.IGNORECASE,
)
_SIGNATURE = re.compile(rb"\W*$|_+$|\s*Gophered by ")  # what may follow an error message
_ERROR_IN_HTML = re.compile(rb"<TITLE>(Error: [^<]*)</TITLE>.*<STRONG>\1</STRONG>", re.DOTALL)
_ERROR_IN_A_GIF = b"GIF89a0\x000\x00\xe3\x08\x00\xcf\x00\x00\xfe\x00\x00\xfe%&"  # gophernicus


class GopherError(NamedTuple):
    """An error that a Gopher server reported, with the HTTP status that corresponds to it."""

    status: int
    message: str


def media_type_of(type: str, start: bytes) -> str:
    """Return the media type of a reply to an item of this type. Parsers recognise binary files."""
    lines = _lines(start)
    if type == "menu":
        is_menu = any(map(_ITEM.fullmatch, lines)) or all(line[:1] == b"i" for line in lines)
    else:
        is_menu = bool(lines) and all(map(_WHOLE_ITEM.fullmatch, lines[:-1] or lines))
    if _HTML.match(start):
        return "text/html"
    if is_menu and not start.startswith(b"%PDF-") and b"\0\0" not in start:
        return MENU_MEDIA_TYPE
    return _MEDIA_TYPES.get(type, "application/octet-stream")


def find_error(type: str, reply: bytes) -> GopherError | None:
    """Return the error that a complete reply reports, or None if it is content."""
    message = _error_message(type, reply)
    if message is None:
        return None
    status = 404
    if not re.search(_MISSING, message, re.IGNORECASE):
        if re.search(_BUSY, message, re.IGNORECASE):
            status = 503
        elif re.search(_FORBIDDEN, message, re.IGNORECASE):
            status = 403
    return GopherError(status, one_line(message.decode(errors="replace"), 200) or "an error item")


def _error_message(type: str, reply: bytes) -> bytes | None:
    if reply.startswith(_ERROR_IN_A_GIF):
        return b"a picture that says: error"
    if _HTML.match(reply):
        page = _ERROR_IN_HTML.search(reply)
        return page[1] if page else None
    if not (lines := _lines(reply)):
        return None
    first, rest = lines[0], lines[1:]
    if first.rstrip() == b"--1":  # Gopher+: a code and an address, then the message
        return b" ".join(rest[1:] or rest)
    if b"\t" not in first and all(map(_SIGNATURE.match, rest)):
        is_bare_item = type == "menu" and re.match(rb"3 ?\D", first)
        return (
            first.removeprefix(b"3") if is_bare_item or _ERROR_IN_WORDS.fullmatch(first) else None
        )
    return _error_item(type, lines)


def _error_item(type: str, lines: list[bytes]) -> bytes | None:
    """Return the message of an error item, if the menu has nothing else to offer."""
    errors = [line for line in lines if line.startswith(b"3") and b"\t" in line]
    if not errors or any(map(_is_link, lines)):
        return None
    message = errors[0][1:].partition(b"\t")[0]
    is_plain = re.search(_ANY_ERROR, message, re.IGNORECASE) is not None
    if type == "menu":  # after a banner at most
        return message if lines.index(errors[0]) <= is_plain else None
    return message if is_plain or all(map(_WHOLE_ITEM.fullmatch, lines)) else None


def _is_link(line: bytes) -> bool:
    """Return whether a line is a link, other than one to the root, which error pages have too."""
    if line.startswith((b"i", b"3")):
        return False
    item = _ITEM.fullmatch(line)
    return not (item and line.startswith(b"1") and item["selector"] in (b"", b"/"))


def _lines(reply: bytes) -> list[bytes]:
    lines = reply.removeprefix(b"\xef\xbb\xbf").splitlines()
    return [line for line in lines if line.strip() not in (b"", b".")]
