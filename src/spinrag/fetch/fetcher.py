"""Fetching over libcurl: one request, one response. Redirects are the caller's to follow."""

import asyncio
import socket
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

import pycurl

from spinrag.fetch.deadline import OutOfTimeError, deadline
from spinrag.fetch.failures import failure_from
from spinrag.fetch.guard import AddressGuard
from spinrag.fetch.transfer import Transfer
from spinrag.fetch.trust import authorities
from spinrag.fetch.unpack import ACCEPT_ENCODING
from spinrag.model.options import Options
from spinrag.model.request import Request
from spinrag.model.response import Failure, Response
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason
from spinrag.model.version import VERSION

T = TypeVar("T")

MAX_CONNECTIONS = 200  # in use, and as many kept open: together within the usual 1,024 files
CONNECT_SECONDS = 10

_HEADERS = [
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    f"Accept-Encoding: {ACCEPT_ENCODING}",
]


def run_loop(main: Coroutine[None, None, T]) -> T:
    """As asyncio.run, on the selector loop that libcurl needs and Windows does not default to."""
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(main)


def user_agent(options: Options) -> str:
    name = options.user_agent
    if name is None:
        ours = f"spinrag/{VERSION}"
        name = ours if options.robot_name == "spinrag" else f"{options.robot_name} {ours}"
    return f"{name} (+{options.contact})" if options.contact else name


class _Handle:
    """A libcurl handle that connects only where the guard permits."""

    def __init__(self, guard: AddressGuard) -> None:
        self.curl = pycurl.Curl()
        self.curl.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)
        self._guard = guard
        self._url = ""
        self._refused = ""

    def aim(self, url: str) -> None:
        self._url, self._refused = url, ""
        self.curl.setopt(pycurl.URL, url)

    def _open_socket(self, purpose: int, address: Any) -> socket.socket | int:
        ip = address.addr[0]
        if not self._guard.permits(host_of(self._url), ip):
            self._refused = ip
            return int(pycurl.SOCKET_BAD)
        try:
            return socket.socket(address.family, address.socktype, address.protocol)
        except OSError:  # no IPv6 here, say: libcurl goes on to the next address
            return int(pycurl.SOCKET_BAD)

    def explain(self, error: pycurl.error) -> Failure:
        code, message = error.args
        if code == pycurl.E_COULDNT_CONNECT and self._refused:
            return Failure(Reason.PRIVATE_ADDRESS, f"it leads to {self._refused}")
        if code == pycurl.E_OPERATION_TIMEDOUT:  # libcurl times nothing but the connecting
            return Failure(Reason.UNREACHABLE, "the connection timed out")
        return failure_from(code, message)


class Fetcher:
    """Shares connections, TLS sessions and cookies between all its requests."""

    def __init__(
        self, options: Options, guard: AddressGuard, logins: frozenset[str] = frozenset()
    ) -> None:
        """The credentials in `options` are for the origins in `logins` alone."""
        self._options = options
        self._guard = guard
        self._scratch = TemporaryDirectory(prefix="spinrag-")
        self._authorities = authorities(options.ca_cert, Path(self._scratch.name))
        self._idle: list[_Handle] = []
        self._share = pycurl.CurlShare()
        self._share.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_COOKIE)
        self._multi = pycurl.AsyncCurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, 2 * MAX_CONNECTIONS)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._multi.aclose()
        for handle in self._idle:
            handle.curl.close()
        self._scratch.cleanup()

    async def fetch(self, request: Request) -> Response | Failure:
        transfer = Transfer(request)
        with self._handle(request.url) as handle:
            curl = handle.curl
            curl.setopt(pycurl.HEADERFUNCTION, transfer.head_lines.append)
            curl.setopt(pycurl.WRITEFUNCTION, transfer.receive)
            try:
                broken = await self._perform(handle, transfer)
                if transfer.trouble:
                    raise transfer.trouble
                sent = curl.getinfo(pycurl.PRETRANSFER_TIME)
                return transfer.finish(
                    broken,
                    address=curl.getinfo(pycurl.PRIMARY_IP),
                    latency=max(0.0, curl.getinfo(pycurl.STARTTRANSFER_TIME) - sent),
                    duration=max(0.0, curl.getinfo(pycurl.TOTAL_TIME) - sent),
                )
            finally:
                transfer.close()

    async def speaks_tls(self, url: str) -> bool:
        """Whether something answers a TLS handshake at this https URL, trusted or not."""
        handle = self._new_handle()
        handle.aim(url)
        handle.curl.setopt(pycurl.CONNECT_ONLY, True)
        try:
            await self._multi.perform(handle.curl)
        except pycurl.error as error:
            return handle.explain(error).reason in (Reason.CERTIFICATE, Reason.DNS)
        finally:
            handle.curl.close()
        return True

    async def _perform(self, handle: _Handle, transfer: Transfer) -> Failure | None:
        try:
            async with deadline(transfer, self._options.timeout):
                await self._multi.add_handle(handle.curl)
        except pycurl.error as error:
            return None if transfer.was_cut else handle.explain(error)
        except OutOfTimeError as error:
            return error.failure
        return None

    @contextmanager
    def _handle(self, url: str) -> Iterator[_Handle]:
        handle = self._idle.pop() if self._idle else self._new_handle()
        handle.aim(url)
        try:
            yield handle
        finally:
            self._idle.append(handle)

    def _new_handle(self) -> _Handle:
        handle = _Handle(self._guard)
        settings = {
            pycurl.SHARE: self._share,
            pycurl.COOKIEFILE: "",  # switches cookies on
            pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
            pycurl.PROXY: "",
            pycurl.PATH_AS_IS: True,
            pycurl.PIPEWAIT: True,  # wait to learn whether one HTTP/2 connection can carry all
            pycurl.HTTPHEADER: _HEADERS,
            pycurl.USERAGENT: user_agent(self._options).encode(),
            pycurl.HTTP_CONTENT_DECODING: False,
            pycurl.CAINFO: self._authorities.encode(),
            pycurl.CONNECTTIMEOUT_MS: int(1000 * min(CONNECT_SECONDS, self._options.timeout * 0.9)),
            pycurl.BUFFERSIZE: 128 * 1024,
            pycurl.NOSIGNAL: True,
        }
        for option, value in settings.items():
            handle.curl.setopt(option, value)
        return handle
