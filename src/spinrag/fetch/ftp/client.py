"""The FTP client (RFC 959, 3659). It returns a file or a folder listing as a response."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from email.utils import formatdate
from urllib.parse import quote_from_bytes

import pycurl

from spinrag.fetch.client import ProtocolClient
from spinrag.fetch.curl_handle import ProxyRoute
from spinrag.fetch.ftp.replies import FtpReplies, status_at_login, status_of
from spinrag.fetch.identity import RequestIdentities
from spinrag.fetch.threaded_transport import ThreadedTransport
from spinrag.fetch.transfer import Transfer
from spinrag.fetch.transport import Transport
from spinrag.model.dates import is_plausible_time
from spinrag.model.network.response import Failure
from spinrag.model.options import Options
from spinrag.model.schemes.ftp import (
    LIST_TYPE,
    MLSD_TYPE,
    has_control_character,
    media_type_of,
    path_of,
    url_for,
)
from spinrag.model.url import origin_of
from spinrag.model.verdict import Reason
from spinrag.system.bounded import BoundedCache

MAX_SERVERS = 10_000  # forgetting one costs a few commands

_ANONYMOUS_USERS = ("anonymous", "ftp")  # RFC 1635: their password is only a mail address
_TLS_FAILURES = (Reason.TLS, Reason.CERTIFICATE, Reason.DISCONNECTED)  # some hang up at AUTH

_Settings = Mapping[int, object]

_CURL_SETTINGS: _Settings = {
    **ProtocolClient.curl_settings,
    pycurl.PROTOCOLS: pycurl.PROTO_FTP | pycurl.PROTO_FTPS,
    pycurl.FTP_SKIP_PASV_IP: True,  # data comes from the server itself, whatever it says
}
_DEFAULTS: _Settings = {  # handles are reused, so this resets all that one run may set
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
    """What is known about one server."""

    uses_tls: bool
    software: str = ""
    home: bytes = b""
    """This is the login folder, if the server has Unix paths. An absolute path saves commands."""
    wants_utf8: bool = False
    offers_size: bool = False
    list_commands: tuple[str, ...] = ("LIST -a", "LIST")
    """These commands may list a folder, the best first. Once one has worked, only it is kept."""


@dataclass(frozen=True, slots=True)
class _Outcome:
    """The outcome of one run of libcurl."""

    replies: FtpReplies
    failure: Failure | None
    has_login_failed: bool
    size: int
    modified: int
    """This and `size` are negative if unknown."""

    @property
    def is_refused(self) -> bool:
        has_failed = self.failure is not None or self._is_unreported_error
        return has_failed and self.replies.last.code >= 400

    @property
    def _is_unreported_error(self) -> bool:
        return self.replies.last.code == 450  # libcurl takes it for an empty folder

    @property
    def is_denied(self) -> bool:
        """Return whether the path or the command was refused permanently."""
        is_permanent = self.replies.last.code >= 500 or self._is_unreported_error
        return self.is_refused and is_permanent and not self.has_login_failed

    @property
    def succeeded(self) -> bool:
        return not (self.failure or self.is_refused)

    @property
    def has_tls_failed(self) -> bool:
        """Return whether the attempt ended for lack of working TLS, and not at the password."""
        if self.failure is None or self.failure.reason not in _TLS_FAILURES:
            return False
        is_before_login = self.replies.last.code in (220, 234)  # the greeting, or the reply to AUTH
        return self.failure.reason is not Reason.DISCONNECTED or is_before_login

    @property
    def header_fields(self) -> dict[str, str]:
        is_dated = is_plausible_time(self.modified)
        return {
            "content-length": str(self.size) if self.size >= 0 else "",
            "last-modified": formatdate(self.modified, usegmt=True) if is_dated else "",
        }


class FtpClient(ProtocolClient):
    """Fetches files and folder listings, and remembers what each server supports."""

    transport_class = ThreadedTransport
    curl_settings = _CURL_SETTINGS

    def __init__(self, transport: Transport, options: Options, identities: RequestIdentities):
        super().__init__(transport, options, identities)
        self._servers: BoundedCache[str, _Server] = BoundedCache(MAX_SERVERS)

    async def perform(self, transfer: Transfer, route: ProxyRoute | None) -> Failure | None:
        url = transfer.request.url
        if has_control_character(url):
            return Failure(Reason.UNSAFE, "its path holds a control character")
        origin, settings = origin_of(url), self._settings_for(url)
        known = self._servers.get(origin)
        server = known or _Server(self.uses_tls(url))
        request = _FtpRequest(self.transport, settings, server, transfer, route)
        if known is None:
            probe = await request.probe_server()
            is_tls_optional = server.uses_tls and not self._insists_on_tls(url)
            if is_tls_optional and probe.has_tls_failed and self.options.allow_plain_ftp:
                server.uses_tls = False
                probe = await request.probe_server()
            if not probe.succeeded:
                failure = request.finish(probe)
                return _with_remedy(failure) if failure and is_tls_optional else failure
            self._servers[origin] = server
        return await request.run()

    def uses_tls(self, url: str) -> bool:
        """Return whether requests for `url` are encrypted. With a real password they must be."""
        if known := self._servers.get(origin_of(url)):
            return known.uses_tls
        user, password = self.identities.login_at(url) or ("", "")
        return self._insists_on_tls(url) or bool(password and user.lower() not in _ANONYMOUS_USERS)

    def _insists_on_tls(self, url: str) -> bool:
        return self.options.ftp_tls or super().uses_tls(url)

    def _settings_for(self, url: str) -> _Settings:
        user, password = self.identities.login_at(url) or ("anonymous", "spinrag@")
        return {**_DEFAULTS, pycurl.USERNAME: user.encode(), pycurl.PASSWORD: password.encode()}


def _with_remedy(failure: Failure) -> Failure:
    """Name the option that helps, if it was the TLS for a password that failed."""
    if failure.reason not in (Reason.TLS, Reason.CERTIFICATE):
        return failure
    remedy = "the password was not sent, and --allow-plain-ftp would send it unencrypted"
    return replace(failure, detail=f"{failure.detail}; {remedy}")


class _FtpRequest:
    """One request, which may take several runs of libcurl."""

    def __init__(
        self,
        transport: Transport,
        settings: _Settings,
        server: _Server,
        transfer: Transfer,
        route: ProxyRoute | None,
    ) -> None:
        self.server = server
        self._transport = transport
        self._settings = settings
        self._transfer = transfer
        self._route = route
        self._request = transfer.request
        self._origin = origin_of(self._request.url)
        self._fields: dict[str, str] = {}

    async def probe_server(self) -> _Outcome:
        """Log in, and learn what the server can do."""
        probe = await self._run_curl(b"", {**_NO_DATA, pycurl.QUOTE: [b"*FEAT"]})
        server, replies = self.server, probe.replies
        server.software = replies.software
        if not probe.succeeded:
            return probe
        if replies.offers(b"MLST") or replies.offers(b"MLSD"):
            server.list_commands = ("MLSD", *server.list_commands)
        server.offers_size = replies.offers(b"SIZE")
        if replies.offers(b"UTF8"):
            answer = (await self._run_curl(b"", {**_NO_DATA, pycurl.PREQUOTE: _UTF8})).replies.last
            server.wants_utf8 = answer.code == 200 and b"always" not in answer.text.lower()
        server.home = replies.working_folder
        return probe

    async def run(self) -> Failure | None:
        path = path_of(self._request.url)
        if path.endswith(b"/") or not path:
            return await self._fetch_folder(path)
        return await self._fetch_file(path)

    async def _fetch_file(self, path: bytes) -> Failure | None:
        self._fields["content-type"] = media_type_of(self._request.url) or ""
        result = await self._run_curl(path, {pycurl.OPT_FILETIME: True})
        if result.is_denied and (await self._run_curl(path + b"/", _NO_DATA)).succeeded:
            return self._redirect(path + b"/")
        # libcurl stops at a 550 to SIZE, though it may be only that command that is refused.
        doubts_size = result.replies.last.says_forbidden or not self.server.offers_size
        if result.is_denied and result.size < 0 and doubts_size:
            result = await self._run_curl(path, {pycurl.IGNORE_CONTENT_LENGTH: True})
        self._fields |= result.header_fields
        return self.finish(result, exists=result.size >= 0)

    async def _fetch_folder(self, path: bytes) -> Failure | None:
        if self._request.is_symlink:
            self._fields["content-location"] = await self._locate(path)
        result = await self._list(path)
        if result.is_denied and path.strip(b"/") and not self._request.is_listed:
            file = await self._run_curl(path[:-1], {**_NO_DATA, pycurl.OPT_FILETIME: True})
            if file.succeeded and (file.size >= 0 or self._request.is_symlink):
                self._fields = file.header_fields
                return self._redirect(path[:-1])
        if result.is_denied and _NO_FILES.search(result.replies.last.text):
            return self._set_status(200)
        if result.succeeded and _UNREADABLE_FOLDER in result.replies.last.text:
            return self._set_status(403, str(result.replies.last))
        return self.finish(result, exists=self._request.is_listed)

    async def _list(self, path: bytes) -> _Outcome:
        """List a folder from within, as a name after LIST may be read as an option or a glob."""
        list_commands = self.server.list_commands
        for index, command in enumerate(list_commands):
            self._transfer.reset_body()
            self._fields["content-type"] = MLSD_TYPE if command == "MLSD" else LIST_TYPE
            result = await self._run_curl(path, {pycurl.CUSTOMREQUEST: command})
            start = self._transfer.start
            if result.succeeded and start and not _OPTION_TAKEN_FOR_NAME.match(start):
                self.server.list_commands = list_commands[index : index + 1]
                break
            has_asked = result.replies.text_of(229) or result.replies.text_of(227)
            is_empty = result.succeeded and command != "MLSD"
            if not (is_empty or (result.is_denied and has_asked)):
                break
        return result

    async def _locate(self, path: bytes) -> str:
        """Return the URL of the folder that `path` really leads to, or "" if that is unknown."""
        asked = await self._run_curl(path, {**_NO_DATA, pycurl.PREQUOTE: [b"PWD"]})
        home, real = self.server.home, asked.replies.working_folder
        is_known = asked.succeeded and home and real.startswith(home)
        return url_for(self._origin, real.removeprefix(home)) if is_known else ""

    async def _run_curl(self, path: bytes, extra: _Settings) -> _Outcome:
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
            pycurl.HEADERFUNCTION: replies.add_line,
            # It holds for one connection, and libcurl may open another at any time.
            pycurl.QUOTE: _UTF8 if server.wants_utf8 else None,
            **extra,
        }
        self._set_status(200)
        url = f"{self._origin}/{quote_from_bytes(path)}"
        with self._transport.handle(url, self._route) as handle:
            for option, value in settings.items():
                handle.curl.setopt(option, value)
            error = await self._transport.run(handle, self._transfer)
            if pycurl.NOBODY in extra:
                self._transfer.reset_body()  # libcurl makes up a few headers
            return _Outcome(
                replies,
                handle.explain(error, was_answered=bool(replies)) if error else None,
                handle.has_connected and not replies.shows_login,
                int(handle.curl.getinfo(pycurl.CONTENT_LENGTH_DOWNLOAD_T)),
                handle.curl.getinfo(pycurl.INFO_FILETIME),
            )

    def finish(self, result: _Outcome, exists: bool = False) -> Failure | None:
        reply, failure = result.replies.last, result.failure
        if not result.is_refused or self._transfer.was_stopped:
            self._set_status(200, str(reply) if _TRUNCATED in reply.text else "")
            return failure
        if failure and failure.reason is Reason.TLS and reply.code >= 500:
            return Failure(Reason.TLS, f"the server offers no TLS ({reply})")
        if result.has_login_failed:
            return self._set_status(status_at_login(reply), str(reply))
        status = status_of(reply, exists)
        if self._transfer.received or (reply.code in (421, 426) and status == 500):
            return Failure(Reason.DISCONNECTED, str(reply))
        return self._set_status(status, str(reply))

    def _redirect(self, path: bytes) -> Failure | None:
        self._fields["location"] = url_for(self._origin, path)
        return self._set_status(301)

    def _set_status(self, status: int, reply: str = "") -> Failure | None:
        fields = self._fields | {"server": self.server.software}
        if status != 200:
            fields.pop("content-type", None)
        self._transfer.declare(status, fields, reply)
        return None
