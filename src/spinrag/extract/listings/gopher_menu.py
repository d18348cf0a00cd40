"""Reads a Gopher menu (RFC 1436) as servers really write one."""

import re
from collections.abc import Iterator

from spinrag.extract.charset import decode, is_dos_text
from spinrag.extract.html.links import MAX_LINKS
from spinrag.extract.language import choose_language
from spinrag.extract.text import normalise_text
from spinrag.model.document import DirectoryEntry, Document, ParseResult
from spinrag.model.schemes.gopher import OUTWARD_LINK, path_for, type_of
from spinrag.model.text import one_line, printable
from spinrag.model.url import MAX_URL_CHARACTERS

MAX_LINES = 2 * MAX_LINKS  # an item may have a line of information of its own
LABEL_BYTES = 1000

_HOST = re.compile(rb"[\w.-]{1,253}|\[?(?P<ipv6>[0-9A-Fa-f]*:[0-9A-Fa-f:.]{2,45})\]?")
_NO_HOSTS = (b"error.host", b"null.host", b"fake", b"invalid")
_CODE = re.compile(rb"[\w+:;<]")
_FEW_ACCENTS = re.compile(rb"(?:[\0-\x7f]*+[\xa0-\xff](?![\x80-\xff])){1,7}[\0-\x7f]*+")
_TITLE = re.compile(rb"i(?!\[.*\]\t)[^\t]+\tTITLE\t")  # one in brackets is only the selector
_COLUMNS = re.compile(  # the date and size that gophernicus writes after a name
    r"(?<! ) +\d{4}-[A-Z][a-z]{2}-\d\d \d\d:\d\d +(?:-+|[\d.]+ [KMGT]?B)$"
)
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,40}[A-Za-z]")


def read_menu(body: bytes, charset: str) -> ParseResult:
    lines = body.split(b"\n" if b"\n" in body else b"\r", MAX_LINES)
    remark = f"only the first {MAX_LINES:,} lines are kept" if any(lines[MAX_LINES:]) else ""
    entries = list(_entries([line.strip(b"\r") for line in lines[:MAX_LINES]]))
    names = _decode_labels([label for _, label, _ in entries], charset)
    items = tuple(
        DirectoryEntry(href, _COLUMNS.sub("", name).strip() if href else name, type)
        for (href, _, type), name in zip(entries, names, strict=True)
    )
    text, too_long = normalise_text("\n".join(item.name for item in items))
    title = one_line(names[0]) if _TITLE.match(body[:LABEL_BYTES]) and names else ""
    document = Document(text, title, language=choose_language("", text), filetype="menu")
    return ParseResult(document, remark=remark or too_long, items=items)


def _entries(lines: list[bytes]) -> Iterator[tuple[str, bytes, str]]:
    """Yield the href, label and type of each line. The fields that Gopher+ adds are ignored."""
    code = b"1"
    for line in lines:
        if line.strip() == b".":
            return
        first, *fields = line.removeprefix(b"\xef\xbb\xbf").split(b"\t", 4)
        if not (fields and _CODE.match(first)):
            if line:
                yield "", line.removeprefix(b"i"), "info"
            continue
        if not first.startswith(b"+"):  # a mirror of the item above it
            code = first[:1]
        href, type = _destination(code, *fields[:3])
        yield href, first[1:], type


def _destination(
    code: bytes, selector: bytes, host: bytes = b"", port: bytes = b""
) -> tuple[str, str]:
    type, selector = type_of(code), selector[: MAX_URL_CHARACTERS + 1]
    if type in ("info", "error"):
        return "", type
    if link := OUTWARD_LINK.match(selector):
        return decode(selector[link.end() :], ""), "link"
    if not (host := host.strip()):
        return path_for(code + selector), type
    if host in _NO_HOSTS or not (name := _HOST.fullmatch(host)):
        return "", "info"
    server = f"[{name['ipv6'].decode()}]" if name["ipv6"] else host.decode()
    if (port := port.strip()).isdigit():
        server += ":" + port.decode()
    if type == "html" and selector.startswith(b"GET /"):  # how the web was linked before `URL:`
        return f"http://{server}{decode(selector[4:], '')}", "link"
    return f"gopher://{server}{path_for(code + selector)}", type


def _decode_labels(labels: list[bytes], charset: str) -> list[str]:
    """Decode each label as UTF-8 if it can be, since a menu often mixes old and new file names."""
    labels = [_COLOUR.sub(b"", label[:LABEL_BYTES]).replace(b"\0", b"") for label in labels]
    names = [label.decode(errors="replace") for label in labels]
    if not_utf8 := [number for number, name in enumerate(names) if "\ufffd" in name]:
        block = b"\n".join(labels[number] for number in not_utf8)
        for number, name in zip(not_utf8, _decode_legacy(block, charset).split("\n"), strict=False):
            names[number] = name
    return [printable(name).rstrip() for name in names]


def _decode_legacy(text: bytes, charset: str) -> str:
    """Guess the encoding. With too little to judge by, use Latin-1, which RFC 1436 names."""
    if is_dos_text(text):
        return text.decode("cp437")
    return text.decode("latin-1") if _FEW_ACCENTS.fullmatch(text) else decode(text + b"\n", charset)
