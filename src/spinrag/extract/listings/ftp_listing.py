"""Reads the listing of an FTP folder."""

import re

from spinrag.extract.listings.ftp_lines import DIALECTS, Entry
from spinrag.model.dates import is_plausible_time
from spinrag.model.document import DirectoryEntry, Document, ParseResult, UnreadableError
from spinrag.model.schemes.ftp import decode_name, segment_for
from spinrag.model.text import count, one_line, printable
from spinrag.model.verdict import Reason

MAX_LINE_BYTES = 4096

_FOLDER = Document(text="", filetype="folder")
_PLAIN_NAME = re.compile(rb"\w[\w.+-]*")
_WRAPPED = re.compile(rb"(;\d+)\r?\n(?= )")  # VMS gives a long name a line of its own
_NO_ENTRY = re.compile(
    rb"\s*(?:$|\w+:? [\d.,]+\w?$|total\b|grand total|directory |volume |no files|\d+ (?:file|dir))",
    re.IGNORECASE,
)


def read_ftp_listing(body: bytes, charset: str) -> ParseResult:
    """Read a listing. The format is detected for each line, whichever command was answered."""
    entries: dict[bytes, Entry] = {}
    unparsed: list[bytes] = []
    dialect = DIALECTS[0]
    for line in _WRAPPED.sub(rb"\1", body).split(b"\n"):
        line = line[:MAX_LINE_BYTES].rstrip(b"\r")
        if (entry := dialect(line)) is None:
            dialect = next((other for other in DIALECTS if other(line)), dialect)
            entry = dialect(line)
        if entry:
            entries.setdefault(entry[0], entry)  # of the versions of a VMS file, the latest
        elif not _NO_ENTRY.match(line):
            unparsed.append(line)
    remark = ""
    if unparsed:
        example = one_line(decode_name(unparsed[0]), 100)
        remark = f"{count(len(unparsed), 'line')} in no known form, such as: {example}"
        if not entries:
            raise UnreadableError(remark, Reason.BAD_LISTING)
    items = tuple(filter(None, map(_to_directory_entry, entries.values())))
    return ParseResult(_FOLDER, remark=remark, items=items)


def _to_directory_entry(entry: Entry) -> DirectoryEntry | None:
    raw, type, size, modified, identity = entry
    if modified and not is_plausible_time(modified):
        modified = None
    if _PLAIN_NAME.fullmatch(raw):
        href = name = raw.decode()
    else:
        raw = raw.rstrip(b"/").rpartition(b"/")[2]  # some servers give the path, or mark a folder
        if raw in (b"", b".", b".."):
            return None
        href, name = segment_for(raw), printable(decode_name(raw))
        href = "./" + href if ":" in href else href  # or it would be a scheme
    href = href + "/" if type == "folder" else href
    return DirectoryEntry(
        href, name, type, size, modified, decode_name(identity) if identity else ""
    )
