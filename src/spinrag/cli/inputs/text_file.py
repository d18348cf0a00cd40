"""The text of a file, whichever editor or spreadsheet saved it."""

import codecs
import re
import sys
from pathlib import Path

from spinrag.model.errors import UsageError

STANDARD_INPUT = "-"

_MARKS = {  # the mark of UTF-32 starts with that of UTF-16, so it comes first
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_OFFICE_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls
_DOCUMENT_MAGIC = (b"%PDF-", b"{\\rtf")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_DOS_END_OF_FILE = "\x1a"


def read_text(file: str) -> str:
    """With a plain newline after each line, and no byte-order marks."""
    try:
        if file == STANDARD_INPUT:
            data = sys.stdin.buffer.read()
        else:
            data = Path(file).expanduser().read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    if data.startswith(_OFFICE_MAGIC):
        raise mistake(file, None, "this is a spreadsheet or an archive; save it as CSV or text")
    # Files that were joined have a mark at each seam.
    text = re.sub(r"\r\n?", "\n", _decode(data)).replace("\ufeff", "").rstrip(_DOS_END_OF_FILE)
    if data.startswith(_DOCUMENT_MAGIC):
        raise mistake(file, None, "this is not plain text; save it as text")
    if control := _CONTROL.search(text):
        raise mistake(
            file,
            line_at(text, control.start()),
            "this is binary data, or text with control codes in it",
        )
    return text


def mistake(file: str, line: int | None, message: str) -> UsageError:
    name = "standard input" if file == STANDARD_INPUT else file
    return UsageError(f"{name}, line {line}: {message}" if line else f"{name}: {message}")


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _decode(data: bytes) -> str:
    for mark, codec in _MARKS.items():
        if data.startswith(mark):
            return data.decode(codec, "replace")
    if data.count(0) > len(data) / 4:  # in UTF-16, one half of each ASCII character is zero
        is_little_endian = data[1::2].count(0) > data[::2].count(0)
        return data.decode("utf-16-le" if is_little_endian else "utf-16-be", "replace")
    # Line by line, since a list grows by appending from one program and another.
    return "".join(map(_decode_line, data.splitlines(keepends=True)))


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.removeprefix(codecs.BOM_UTF8).decode("cp1252", "replace")
