"""Fetching over libcurl: one request, one response. Redirects are the caller's to follow."""

import asyncio
import os
from collections import OrderedDict
from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from dataclasses import replace
from typing import Self, TypeVar

import pycurl

from spinrag.fetch.ca_bundle import authorities
from spinrag.fetch.curl_handle import CurlHandle, ProxyRoute, refusal
from spinrag.fetch.deadline import deadline
from spinrag.fetch.dns import Resolver, addresses_without_lookup, hostname_of
from spinrag.fetch.failures import SLOPPY_HEAD_ERRORS, FailureError
from spinrag.fetch.ftp.client import FtpClient
from spinrag.fetch.gopher.client import GopherClient
from spinrag.fetch.guard import AddressGuard
from spinrag.fetch.http.lenient_client import LenientClient
from spinrag.fetch.http.request_headers import headers_of
from spinrag.fetch.identity import RequestIdentities, user_agent
from spinrag.fetch.proxies import Proxies
from spinrag.fetch.threaded_transport import ThreadedTransport
from spinrag.fetch.transfer import Transfer
from spinrag.fetch.transport import ProtocolClient, Transport
from spinrag.model.errors import out_of_room
from spinrag.model.network.proxy import Proxy
from spinrag.model.network.request import Request
from spinrag.model.network.response import Failure, Response
from spinrag.model.options import Options
from spinrag.model.url import host_of, is_web, origin_of, scheme_of
from spinrag.model.verdict import Reason
from spinrag.system.open_files import allow_open_files

T = TypeVar("T")

MAX_CONNECTIONS = 200  # in use, and as many kept open: together well within OPEN_FILES
CONNECT_SECONDS = 10
DNS_CACHE_SECONDS = 10  # libcurl keeps a failed lookup for half of this, prolonging an outage
MAX_SLOPPY_ORIGINS = 10_000  # forgetting one costs a single request

_CLIENTS: dict[
    str, tuple[Callable[[Transport, Options, RequestIdentities], ProtocolClient], type[Transport]]
] = {
    "ftp": (FtpClient, ThreadedTransport),
    "ftps": (FtpClient, ThreadedTransport),
    "gopher": (GopherClient, Transport),
}
"""The schemes beside the web's."""


def run_loop(main: Coroutine[None, None, T]) -> T:
    """As asyncio.run, on the selector loop that libcurl needs and Windows does not default to."""
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(main)


class _SloppyHeadError(Exception):
    """libcurl will not read this response."""


class Fetcher:
    """Shares connections, TLS sessions and cookies between all its requests."""

    def __init__(
        self, options: Options, guard: AddressGuard, logins: frozenset[str] = frozenset()
    ) -> None:
        """The credentials in `options` are for the origins in `logins` alone."""
        allow_open_files()
        self._timeout = options.timeout
        self._guard = guard
        self._access = RequestIdentities(options, logins)
        self._proxies = Proxies(options.proxy, os.environ)
        self._resolver = Resolver()
        self._scratch = ExitStack()
        self._settings = _settings(
            options, self._scratch.enter_context(authorities(options.ca_cert))
        )
        self._idle: list[CurlHandle] = []
        self._multi = pycurl.AsyncCurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, 2 * MAX_CONNECTIONS)
        self._lenient = LenientClient()
        self._sloppy_origins: OrderedDict[str, None] = OrderedDict()
        self._wires = {
            scheme: wire(self._multi, guard, self._settings | _only(scheme))
            for scheme, (_, wire) in _CLIENTS.items()
        }
        self._clients = {
            scheme: client(self._wires[scheme], options, self._access)
            for scheme, (client, _) in _CLIENTS.items()
        }

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._multi.aclose()
        self._lenient.close()
        self._resolver.close()
        for handle in self._idle:
            handle.curl.close()
        for wire in self._wires.values():
            wire.close()
        self._scratch.close()

    async def fetch(
        self, request: Request, on_sent: Callable[[], None] | None = None
    ) -> Response | Failure:
        """`on_sent` is called when the request goes out, which a busy loop may put off."""
        url, transfer = request.url, Transfer(request, on_sent)
        identity = self._access.identity_at(url)
        headers = headers_of(request, identity.headers_for(url))
        try:
            try:
                async with deadline(transfer, self._timeout):
                    broken = await self._perform(transfer, headers)
            except FailureError as error:
                broken = error.failure
            if trouble := transfer.trouble:
                raise out_of_room(f"cannot keep the body of {url}: {trouble.strerror}") from trouble
            identity.take_cookies(url, transfer.head[1].all("set-cookie"))
            result = transfer.finish(broken)
            exchange = transfer.exchange(headers, self._access.is_member(url))
            return replace(result, exchange=exchange) if exchange else result
        finally:
            transfer.close()

    def uses_ftp_tls(self, url: str) -> bool:
        """Return whether this is an FTP URL whose requests are encrypted."""
        client = self._clients.get(scheme_of(url))
        return isinstance(client, FtpClient) and client.uses_tls(url)

    async def speaks_tls(self, url: str) -> bool:
        """Whether something answers a TLS handshake at this https URL, trusted or not.

        A name or a proxy that fails says nothing against it.
        """
        proxy = self._proxies.proxy_for(url)
        detour = await self._detour(url, proxy) if proxy else None
        if isinstance(detour, Failure):
            return False
        handle = CurlHandle(self._guard, self._settings | {pycurl.CONNECT_ONLY: True})
        handle.aim(url, (), detour)
        try:
            await self._multi.perform(handle.curl)
        except pycurl.error as error:
            return handle.explain(error).reason in (Reason.CERTIFICATE, Reason.DNS, Reason.PROXY)
        finally:
            handle.curl.close()
        return True

    async def _perform(self, transfer: Transfer, headers: tuple[bytes, ...]) -> Failure | None:
        """Fill `transfer`, and say what broke it, if anything did."""
        url = transfer.request.url
        proxy = self._proxies.proxy_for(url)
        detour = await self._detour(url, proxy) if proxy else None
        if isinstance(detour, Failure):
            return detour
        is_sloppy = self._sloppy_origins and origin_of(url) in self._sloppy_origins
        if transfer.on_sent and (is_sloppy or not is_web(url)):  # these do not say when
            transfer.on_sent()
        if not is_web(url):
            return await self._clients[scheme_of(url)].perform(transfer, detour)
        if not is_sloppy:
            try:
                return await self._perform_strictly(transfer, headers, detour)
            except _SloppyHeadError:
                transfer.forget_head()
        return await self._perform_leniently(transfer, headers, detour)

    async def _detour(self, url: str, proxy: Proxy) -> ProxyRoute | Failure:
        """The proxy may pick any address of the target, so every one must be permitted.

        A proxy that is to resolve names is chosen so that no DNS query leaves this machine. Then
        only what the URL itself shows can be checked.
        """
        hostname = hostname_of(url)
        if not proxy.resolves_names:
            addresses = await self._resolver.addresses_of(hostname)
        elif not (addresses := addresses_without_lookup(hostname)):
            if not self._guard.permits_name(host_of(url), hostname):
                return Failure(Reason.PRIVATE_ADDRESS, f"{hostname} is a name of a private network")
        for address in addresses:
            if not self._guard.permits(host_of(url), address):
                return refusal(address)
        return ProxyRoute(proxy, addresses[0] if addresses else "")

    async def _perform_strictly(
        self, transfer: Transfer, headers: tuple[bytes, ...], detour: ProxyRoute | None
    ) -> Failure | None:
        handle = self._idle.pop() if self._idle else CurlHandle(self._guard, self._settings)
        handle.aim(transfer.request.url, headers, detour)
        handle.tell_when_sent(transfer.on_sent)
        curl = handle.curl
        curl.setopt(pycurl.HEADERFUNCTION, handle.past_proxy(transfer.head_lines.append))
        curl.setopt(pycurl.WRITEFUNCTION, transfer.receive)
        try:
            await self._multi.add_handle(curl)
        except pycurl.error as error:
            if not transfer.was_cut:
                failure = handle.explain(error)
                is_sloppy = error.args[0] in SLOPPY_HEAD_ERRORS and not transfer.received
                if is_sloppy and failure.reason is Reason.BAD_RESPONSE:
                    raise _SloppyHeadError from None
                return failure
        finally:
            transfer.address = handle.address
            transfer.latency, transfer.duration = handle.timing
            self._idle.append(handle)
        return handle.proxy_refusal(transfer.head[0])

    async def _perform_leniently(
        self, transfer: Transfer, headers: tuple[bytes, ...], detour: ProxyRoute | None
    ) -> Failure | None:
        url = transfer.request.url
        handle = CurlHandle(self._guard, self._settings)
        handle.aim(url, headers, detour)
        try:
            broken = await self._lenient.perform(handle, transfer)
        finally:
            handle.curl.close()
        if transfer.head_lines:
            self._sloppy_origins[origin_of(url)] = None
            if len(self._sloppy_origins) > MAX_SLOPPY_ORIGINS:
                self._sloppy_origins.popitem(last=False)
        return handle.proxy_refusal(transfer.head[0]) or broken


def _only(scheme: str) -> dict[int, object]:
    """A proxy would answer in HTTP if it were asked for the URL, and not for a tunnel."""
    protocol = getattr(pycurl, f"PROTO_{scheme.upper()}")
    return {pycurl.PROTOCOLS: protocol, pycurl.HTTPPROXYTUNNEL: True, pycurl.PIPEWAIT: False}


def _settings(options: Options, authorities: str) -> dict[int, object]:
    return {
        pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
        pycurl.PATH_AS_IS: True,
        pycurl.PIPEWAIT: True,  # wait to learn whether one HTTP/2 connection can carry all
        pycurl.USERAGENT: user_agent(options).encode(),  # for a proxy's CONNECT
        pycurl.HTTP_CONTENT_DECODING: False,
        pycurl.CAINFO: os.fsencode(authorities),
        pycurl.PROXY_CAINFO: os.fsencode(authorities),
        pycurl.CONNECTTIMEOUT_MS: int(1000 * min(CONNECT_SECONDS, options.timeout * 0.9)),
        pycurl.DNS_CACHE_TIMEOUT: DNS_CACHE_SECONDS,
        pycurl.BUFFERSIZE: 128 * 1024,
        pycurl.NOSIGNAL: True,
    }
