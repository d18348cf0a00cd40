"""Reading the replies on an FTP control connection, and translating them into HTTP statuses."""

import re
from typing import NamedTuple

from spinrag.model.schemes.ftp import decode_name
from spinrag.model.text import one_line

MAX_REPLIES = 100  # one request may need this many, as each folder of a path takes a command
MAX_REPLY_BYTES = 8000

_CODE = re.compile(rb"([1-5]\d\d)(-?)")
_QUOTED_PATH = re.compile(rb'"((?:[^"]|"")*)"')  # RFC 959, appendix II
_SOFTWARE = re.compile(
    r"(?<![\w.-])(?P<name>[a-z-]*ftpd(?:lib)?|FileZilla Server|Microsoft FTP Service|Serv-U"
    r"|CrushFTP|SFTPGo|WS_FTP Server)(?![\w-]|\.\w)"
    r"(?:(?: FTP Server| version)?[ /-]v?(?P<version>\d+(?:\.\w+)+))?",
    re.IGNORECASE,
)
_BUSY = re.compile(
    rb"too many|max(?:imum|\.)? |limit|(?:try|come) (?:again|back)|later|busy|\bfull\b|already",
    re.IGNORECASE,
)
_BAD_PASSWORD = re.compile(rb"incorrect|invalid|wrong|attempts|authentication fail", re.IGNORECASE)
_FORBIDDEN = re.compile(
    rb"denied|forbidden|not (?:allowed|permitted)|permission|privileges", re.IGNORECASE
)
_MISSING = re.compile(rb"no such|not found|cannot find|n[o']t exist|not a dir", re.IGNORECASE)
_LOGGED_IN = (227, 229, 230, 250, 257)


class FtpReply(NamedTuple):
    """One reply of an FTP server."""

    code: int
    text: bytes
    """It holds all the lines of the reply, unchanged."""

    def __str__(self) -> str:
        return one_line("FTP " + decode_name(self.text), 200)

    @property
    def says_missing(self) -> bool:
        return _MISSING.search(self.text) is not None

    @property
    def says_forbidden(self) -> bool:
        return _FORBIDDEN.search(self.text) is not None and not self.says_missing

    @property
    def says_busy(self) -> bool:
        return _BUSY.search(self.text) is not None and not _BAD_PASSWORD.search(self.text)


class FtpReplies:
    """The replies to one request, including the greeting and the login if it had to connect."""

    def __init__(self) -> None:
        self._all: list[FtpReply] = []
        self._is_multiline = False

    def __bool__(self) -> bool:
        return bool(self._all)

    def add_line(self, line: bytes) -> None:
        start = _CODE.match(line)
        if self._is_multiline:
            code, text = self._all[-1]
            self._all[-1] = FtpReply(code, (text + line)[:MAX_REPLY_BYTES])
            self._is_multiline = not start or bool(start[2])
        elif start:
            self._all[MAX_REPLIES:] = [FtpReply(int(start[1]), line[:MAX_REPLY_BYTES])]
            self._is_multiline = bool(start[2])

    @property
    def last(self) -> FtpReply:
        return self._all[-1] if self._all else FtpReply(0, b"")

    def text_of(self, code: int) -> bytes:
        return next((reply.text for reply in reversed(self._all) if reply.code == code), b"")

    @property
    def shows_login(self) -> bool:
        return any(reply.code in _LOGGED_IN for reply in self._all)

    @property
    def software(self) -> str:
        """Return the software that the greeting names, in the form of a Server header, or ""."""
        match = _SOFTWARE.search(decode_name(self.text_of(220)))
        return "/".join(filter(None, match.group("name", "version"))) if match else ""

    @property
    def working_folder(self) -> bytes:
        """Return the folder with a final slash, or b"" if the server gave no Unix path."""
        match = _QUOTED_PATH.search(self.text_of(257))
        path = match[1].replace(b'""', b'"') if match else b""
        return path.rstrip(b"/") + b"/" if path.startswith(b"/") and min(path) >= 0x20 else b""

    def offers(self, feature: bytes) -> bool:
        return feature in self.text_of(211).upper().split()


def status_at_login(refusal: FtpReply) -> int:
    """Return the status for a refused login. A full server says 421, or even 530."""
    return 503 if refusal.code < 500 or refusal.says_busy else 401


def status_of(refusal: FtpReply, exists: bool) -> int:
    """Return the status for a refusal. 550 means missing or forbidden, so its text decides."""
    if refusal.code in (421, 425, 530) and refusal.says_busy:
        return 429
    if refusal.says_forbidden or refusal.code in (521, 522, 530, 532, 534):
        return 403
    if refusal.says_missing:
        return 404
    if refusal.code < 500:
        return 500
    return 403 if exists else 404
