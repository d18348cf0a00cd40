"""Reads a user's text file, whichever editor or spreadsheet saved it."""

import re
import sys
from pathlib import Path

from spinrag.model.errors import UsageError

STANDARD_INPUT = "-"

# A list of URLs has too few letters to tell one legacy encoding from another.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_OFFICE_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls
_DOCUMENT_MAGIC = (b"%PDF-", b"{\\rtf")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_DOS_END_OF_FILE = "\x1a"


def read_text(file: str) -> str:
    """Return the text of a file, with plain newlines and without byte-order marks."""
    try:
        if file == STANDARD_INPUT:
            data = sys.stdin.buffer.read()
        else:
            data = Path(file).expanduser().read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    if data.startswith(_OFFICE_MAGIC):
        raise file_error(file, None, "this is a spreadsheet or an archive; save it as CSV or text")
    if data.startswith(_DOCUMENT_MAGIC):
        raise file_error(file, None, "this is not plain text; save it as text")
    # Files that were joined have a byte-order mark where each part starts.
    text = re.sub(r"\r\n?", "\n", _decode(file, data)).replace("\ufeff", "")
    text = text.rstrip(_DOS_END_OF_FILE)
    if control := _CONTROL.search(text):
        line = line_at(text, control.start())
        raise file_error(file, line, "this is binary data, or text with control codes in it")
    return text


def _decode(file: str, data: bytes) -> str:
    import chardet  # it is slow to load, and most commands read no file

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)
    if found["encoding"] == "Windows-1252" and not data.decode("utf-8", "ignore").isascii():
        raise file_error(file, None, "only a part of this is in UTF-8; save all of it as UTF-8")
    try:
        return data.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError as error:
        problem = "this is binary data, or text in an unknown encoding; save it as UTF-8"
        raise file_error(file, data.count(b"\n", 0, error.start) + 1, problem) from None


def file_error(file: str, line: int | None, message: str) -> UsageError:
    name = "standard input" if file == STANDARD_INPUT else file
    return UsageError(f"{name}, line {line}: {message}" if line else f"{name}: {message}")


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
