"""FTP (RFC 959, 3659): a file, or the listing of a folder, as a response."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from email.utils import formatdate
from urllib.parse import quote_from_bytes

import pycurl

from spinrag.fetch.curl_handle import ProxyRoute
from spinrag.fetch.ftp.replies import FtpReplies, status_at_login, status_of
from spinrag.fetch.identity import RequestIdentities
from spinrag.fetch.transfer import Transfer
from spinrag.fetch.transport import Transport
from spinrag.model.dates import is_plausible
from spinrag.model.network.response import Failure
from spinrag.model.options import Options
from spinrag.model.schemes.ftp import (
    LIST_TYPE,
    MLSD_TYPE,
    has_control_code,
    media_type_of,
    path_of,
    url_for,
)
from spinrag.model.url import origin_of
from spinrag.model.verdict import Reason

MAX_SERVERS = 10_000  # forgetting one costs a few commands

_ANONYMOUS_USERS = ("anonymous", "ftp")  # RFC 1635: their password is only a mail address
_TLS_FAILURES = (Reason.TLS, Reason.CERTIFICATE, Reason.DISCONNECTED)  # some hang up at AUTH

_Settings = Mapping[int, object]

_DEFAULTS: _Settings = {  # for all that one exchange may set, as handles are used again
    pycurl.NOBODY: False,
    pycurl.CUSTOMREQUEST: None,
    pycurl.PREQUOTE: None,
    pycurl.OPT_FILETIME: False,
    pycurl.IGNORE_CONTENT_LENGTH: False,
}
_NO_DATA: _Settings = {pycurl.NOBODY: True}
_UTF8 = [b"*OPTS UTF8 ON"]  # with a star, libcurl lets a command fail
_OPTION_TAKEN_FOR_NAME = re.compile(rb"(?:\S*ls: .{0,20})?\W?-a\b.{0,30}(?:not found|No such)")
_NO_FILES = re.compile(rb"no files|(?:directory|folder) is empty", re.IGNORECASE)
_TRUNCATED = b"Output truncated"  # Pure-FTPd lists 10,000 names at most
_UNREADABLE_FOLDER = b"failed to open directory"  # which vsftpd reports as a success


@dataclass(slots=True)
class _Server:
    uses_tls: bool
    software: str = ""
    home: bytes = b""
    """The login folder, where paths are those of Unix. An absolute path saves commands."""
    wants_utf8: bool = False
    offers_size: bool = False
    listers: tuple[str, ...] = ("LIST -a", "LIST")
    """The commands that may list a folder, the best first. One is left once it has worked."""


@dataclass(frozen=True, slots=True)
class _Exchange:
    """How one run of libcurl went."""

    replies: FtpReplies
    broken: Failure | None
    is_locked_out: bool
    size: int
    modified: int
    """This and `size` are negative if unknown."""

    @property
    def is_refused(self) -> bool:
        return self.replies.last.code >= 400 and (self.broken is not None or self._is_hushed)

    @property
    def _is_hushed(self) -> bool:
        return self.replies.last.code == 450  # libcurl takes it for an empty folder

    @property
    def is_denied(self) -> bool:
        """Whether it is the path or the command that was refused, and for good."""
        is_lasting = self.replies.last.code >= 500 or self._is_hushed
        return self.is_refused and is_lasting and not self.is_locked_out

    @property
    def went_well(self) -> bool:
        return not (self.broken or self.is_refused)

    @property
    def has_tls_failed(self) -> bool:
        """Whether the attempt ended for lack of working TLS, and not at the password."""
        if self.broken is None or self.broken.reason not in _TLS_FAILURES:
            return False
        return self.broken.reason is not Reason.DISCONNECTED or self.replies.last.code in (220, 234)

    @property
    def facts(self) -> dict[str, str]:
        is_dated = is_plausible(self.modified)
        return {
            "content-length": str(self.size) if self.size >= 0 else "",
            "last-modified": formatdate(self.modified, usegmt=True) if is_dated else "",
        }


class FtpClient:
    def __init__(self, wire: Transport, options: Options, access: RequestIdentities) -> None:
        self._wire = wire
        self._options = options
        self._access = access
        self._servers: dict[str, _Server] = {}  # oldest first

    async def perform(self, transfer: Transfer, detour: ProxyRoute | None) -> Failure | None:
        url = transfer.request.url
        if has_control_code(url):
            return Failure(Reason.UNSAFE, "its path holds a control character")
        origin, settings = origin_of(url), self._settings_for(url)
        known = self._servers.get(origin)
        server = known or _Server(self.uses_tls(url))
        errand = _Errand(self._wire, settings, server, transfer, detour)
        if known is None:
            meeting = await errand.meet()
            is_tls_optional = server.uses_tls and not self._insists_on_tls(url)
            if is_tls_optional and meeting.has_tls_failed and self._options.allow_plain_ftp:
                server.uses_tls = False
                meeting = await errand.meet()
            if not meeting.went_well:
                failure = errand.conclude(meeting)
                return _with_remedy(failure) if failure and is_tls_optional else failure
            self._servers[origin] = server
            if len(self._servers) > MAX_SERVERS:
                del self._servers[next(iter(self._servers))]
        return await errand.run()

    def uses_tls(self, url: str) -> bool:
        """Return whether requests for `url` are encrypted. With a real password they must be."""
        if known := self._servers.get(origin_of(url)):
            return known.uses_tls
        user, password = self._access.login_at(url) or ("", "")
        return self._insists_on_tls(url) or bool(password and user.lower() not in _ANONYMOUS_USERS)

    def _insists_on_tls(self, url: str) -> bool:
        return self._options.ftp_tls or url.startswith("ftps:")

    def _settings_for(self, url: str) -> _Settings:
        user, password = self._access.login_at(url) or ("anonymous", "spinrag@")
        return {
            **_DEFAULTS,
            pycurl.USERNAME: user.encode(),
            pycurl.PASSWORD: password.encode(),
            pycurl.FTP_SKIP_PASV_IP: True,  # data comes from the server itself, whatever it says
        }


def _with_remedy(failure: Failure) -> Failure:
    """Name the option that helps, if it was the TLS for a password that failed."""
    if failure.reason not in (Reason.TLS, Reason.CERTIFICATE):
        return failure
    remedy = "the password was not sent, and --allow-plain-ftp would send it unencrypted"
    return replace(failure, detail=f"{failure.detail}; {remedy}")


class _Errand:
    """One request, which may take several exchanges."""

    def __init__(
        self,
        wire: Transport,
        settings: _Settings,
        server: _Server,
        transfer: Transfer,
        detour: ProxyRoute | None,
    ) -> None:
        self.server = server
        self._wire = wire
        self._settings = settings
        self._transfer = transfer
        self._detour = detour
        self._request = transfer.request
        self._origin = origin_of(self._request.url)
        self._fields: dict[str, str] = {}

    async def meet(self) -> _Exchange:
        """Log in, and learn what the server can do."""
        meeting = await self._exchange(b"", {**_NO_DATA, pycurl.QUOTE: [b"*FEAT"]})
        server, replies = self.server, meeting.replies
        server.software = replies.software
        if not meeting.went_well:
            return meeting
        if replies.offers(b"MLST") or replies.offers(b"MLSD"):
            server.listers = ("MLSD", *server.listers)
        server.offers_size = replies.offers(b"SIZE")
        if replies.offers(b"UTF8"):
            answer = (await self._exchange(b"", {**_NO_DATA, pycurl.PREQUOTE: _UTF8})).replies.last
            server.wants_utf8 = answer.code == 200 and b"always" not in answer.text.lower()
        server.home = replies.working_folder
        return meeting

    async def run(self) -> Failure | None:
        path = path_of(self._request.url)
        if path.endswith(b"/") or not path:
            return await self._fetch_folder(path)
        return await self._fetch_file(path)

    async def _fetch_file(self, path: bytes) -> Failure | None:
        self._fields["content-type"] = media_type_of(self._request.url) or ""
        result = await self._exchange(path, {pycurl.OPT_FILETIME: True})
        if result.is_denied and (await self._exchange(path + b"/", _NO_DATA)).went_well:
            return self._redirect(path + b"/")
        # libcurl stops at a 550 to SIZE, though it may be only that command that is refused.
        doubts_size = result.replies.last.says_forbidden or not self.server.offers_size
        if result.is_denied and result.size < 0 and doubts_size:
            result = await self._exchange(path, {pycurl.IGNORE_CONTENT_LENGTH: True})
        self._fields |= result.facts
        return self.conclude(result, exists=result.size >= 0)

    async def _fetch_folder(self, path: bytes) -> Failure | None:
        if self._request.is_link:
            self._fields["content-location"] = await self._locate(path)
        result = await self._list(path)
        if result.is_denied and path.strip(b"/") and not self._request.is_listed:
            file = await self._exchange(path[:-1], {**_NO_DATA, pycurl.OPT_FILETIME: True})
            if file.went_well and (file.size >= 0 or self._request.is_link):
                self._fields = file.facts
                return self._redirect(path[:-1])
        if result.is_denied and _NO_FILES.search(result.replies.last.text):
            return self._answer(200)
        if result.went_well and _UNREADABLE_FOLDER in result.replies.last.text:
            return self._answer(403, str(result.replies.last))
        return self.conclude(result, exists=self._request.is_listed)

    async def _list(self, path: bytes) -> _Exchange:
        """From within the folder, since a name after LIST may be read as an option or a glob."""
        listers = self.server.listers
        for index, lister in enumerate(listers):
            self._transfer.forget_body()
            self._fields["content-type"] = MLSD_TYPE if lister == "MLSD" else LIST_TYPE
            result = await self._exchange(path, {pycurl.CUSTOMREQUEST: lister})
            start = self._transfer.start
            if result.went_well and start and not _OPTION_TAKEN_FOR_NAME.match(start):
                self.server.listers = listers[index : index + 1]
                break
            has_asked = result.replies.text_of(229) or result.replies.text_of(227)
            is_empty = result.went_well and lister != "MLSD"
            if not (is_empty or (result.is_denied and has_asked)):
                break
        return result

    async def _locate(self, path: bytes) -> str:
        """The URL of the folder that `path` really leads to, if the server tells."""
        asked = await self._exchange(path, {**_NO_DATA, pycurl.PREQUOTE: [b"PWD"]})
        home, real = self.server.home, asked.replies.working_folder
        is_known = asked.went_well and home and real.startswith(home)
        return url_for(self._origin, real.removeprefix(home)) if is_known else ""

    async def _exchange(self, path: bytes, extra: _Settings) -> _Exchange:
        server, replies = self.server, FtpReplies()
        if not server.home:
            method = pycurl.FTPMETHOD_MULTICWD
        else:
            path = path if path.startswith(b"/") else server.home + path
            is_folder = path.endswith(b"/")
            method = pycurl.FTPMETHOD_SINGLECWD if is_folder else pycurl.FTPMETHOD_NOCWD
        settings = {
            **self._settings,
            pycurl.USE_SSL: pycurl.USESSL_ALL if server.uses_tls else pycurl.USESSL_NONE,
            pycurl.FTP_FILEMETHOD: method,
            pycurl.HEADERFUNCTION: replies.hear,
            # It holds for one connection, and libcurl may open another at any time.
            pycurl.QUOTE: _UTF8 if server.wants_utf8 else None,
            **extra,
        }
        self._answer(200)
        with self._wire.handle(f"{self._origin}/{quote_from_bytes(path)}", self._detour) as handle:
            for option, value in settings.items():
                handle.curl.setopt(option, value)
            error = await self._wire.run(handle, self._transfer)
            if pycurl.NOBODY in extra:
                self._transfer.forget_body()  # libcurl makes up a few headers
            return _Exchange(
                replies,
                handle.explain(error, was_answered=bool(replies)) if error else None,
                handle.has_connected and not replies.shows_login,
                int(handle.curl.getinfo(pycurl.CONTENT_LENGTH_DOWNLOAD_T)),
                handle.curl.getinfo(pycurl.INFO_FILETIME),
            )

    def conclude(self, result: _Exchange, exists: bool = False) -> Failure | None:
        reply, broken = result.replies.last, result.broken
        if not result.is_refused or self._transfer.was_cut:
            self._answer(200, str(reply) if _TRUNCATED in reply.text else "")
            return broken
        if broken and broken.reason is Reason.TLS and reply.code >= 500:
            return Failure(Reason.TLS, f"the server offers no TLS ({reply})")
        if result.is_locked_out:
            return self._answer(status_at_login(reply), str(reply))
        status = status_of(reply, exists)
        if self._transfer.received or (reply.code in (421, 426) and status == 500):
            return Failure(Reason.DISCONNECTED, str(reply))
        return self._answer(status, str(reply))

    def _redirect(self, path: bytes) -> Failure | None:
        self._fields["location"] = url_for(self._origin, path)
        return self._answer(301)

    def _answer(self, status: int, reply: str = "") -> Failure | None:
        fields = self._fields | {"server": self.server.software}
        if status != 200:
            fields.pop("content-type", None)
        self._transfer.declare(status, fields, reply)
        return None
