"""A libcurl handle that connects only where the guard permits, or else to a proxy."""

import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pycurl

from spinrag.fetch.failures import failure_before_tunnel, failure_from, failure_of_proxy
from spinrag.fetch.guard import AddressGuard
from spinrag.model.network.proxy import Proxy
from spinrag.model.network.response import Failure
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason

_TAKING_NAMES = {"socks4": "socks4a", "socks5": "socks5h"}  # these two take only addresses


@dataclass(frozen=True, slots=True)
class ProxyRoute:
    """The way through a proxy to a target that has been vetted."""

    proxy: Proxy
    address: str
    """Of the target, or "" if its name is left to the proxy."""


def refusal(address: str) -> Failure:
    return Failure(Reason.PRIVATE_ADDRESS, f"it leads to {address}")


class CurlHandle:
    """Everything that differs between two requests is set by `aim`, so none outlives its own."""

    def __init__(self, guard: AddressGuard, settings: Mapping[int, object]) -> None:
        self.curl = pycurl.Curl()
        for option, value in settings.items():
            self.curl.setopt(option, value)
        self.curl.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)
        self.curl.setopt(pycurl.PROXY, "")  # libcurl is not to read the environment:
        self.curl.setopt(pycurl.NOPROXY, "")  # it must go exactly the way that was vetted
        self.url = ""
        self.headers: tuple[bytes, ...] = ()
        self.detour: ProxyRoute | None = None
        self._guard = guard
        self._on_sent: Callable[[], None] | None = None
        self._refused = ""
        self._was_let_out = self._got_through = False

    def aim(self, url: str, headers: tuple[bytes, ...], detour: ProxyRoute | None) -> None:
        self.url, self._refused = url, ""
        self._was_let_out = self._got_through = False
        self.curl.setopt(pycurl.URL, url)
        if headers != self.headers:
            self.curl.setopt(pycurl.HTTPHEADER, list(headers))
            self.headers = headers
        if detour != self.detour:
            self._take(detour)
            self.detour = detour

    def tell_when_sent(self, on_sent: Callable[[], None] | None) -> None:
        self._on_sent = on_sent
        if on_sent:
            self.curl.setopt(pycurl.PREREQFUNCTION, self._on_getting_through)

    def _take(self, detour: ProxyRoute | None) -> None:
        curl = self.curl
        for option in (pycurl.PROXYUSERNAME, pycurl.PROXYPASSWORD, pycurl.CONNECT_TO):
            curl.unsetopt(option)
        if detour is None:
            curl.setopt(pycurl.PROXY, "")
            return
        proxy, address, scheme = detour.proxy, detour.address, detour.proxy.scheme
        if scheme in _TAKING_NAMES and address:  # a second lookup might give another answer
            curl.setopt(
                pycurl.CONNECT_TO, [f"::[{address}]:" if ":" in address else f"::{address}:"]
            )
        else:
            scheme = _TAKING_NAMES.get(scheme, scheme)
        curl.setopt(pycurl.PROXY, f"{scheme}://{proxy.address}")
        curl.setopt(pycurl.PREREQFUNCTION, self._on_getting_through)
        if proxy.user or proxy.password:
            curl.setopt(pycurl.PROXYUSERNAME, proxy.user)
            curl.setopt(pycurl.PROXYPASSWORD, proxy.password)

    def _open_socket(self, purpose: int, address: Any) -> socket.socket | int:
        ip = address.addr[0]
        if not self.detour and not self._guard.permits(host_of(self.url), ip):
            self._refused = ip
            return int(pycurl.SOCKET_BAD)
        self._was_let_out, self._got_through = True, False
        try:
            return socket.socket(address.family, address.socktype, address.protocol)
        except OSError:  # no IPv6 here, say: libcurl goes on to the next address
            return int(pycurl.SOCKET_BAD)

    def _on_getting_through(self, *ends: object) -> int:
        self._got_through = True
        if self._on_sent:
            self._on_sent()
        return int(pycurl.PREREQFUNC_OK)

    def past_proxy(self, take: Callable[[bytes], None]) -> Callable[[bytes], None]:
        """`take` for header lines, less those in which a proxy answers our CONNECT."""
        if not self.detour:
            return take
        return lambda line: take(line) if self._got_through else None

    @property
    def address(self) -> str:
        """Of the target, never of a proxy."""
        return self.detour.address if self.detour else str(self.curl.getinfo(pycurl.PRIMARY_IP))

    @property
    def timing(self) -> tuple[float, float]:
        """Seconds from the request to the first byte, and to the last."""
        info = self.curl.getinfo
        sent = info(pycurl.PRETRANSFER_TIME)
        first, last = info(pycurl.STARTTRANSFER_TIME), info(pycurl.TOTAL_TIME)
        return max(0.0, first - sent), max(0.0, last - sent)

    @property
    def has_connected(self) -> bool:
        """Whether this request opened a connection."""
        return self._was_let_out

    def explain(self, error: pycurl.error, was_answered: bool = False) -> Failure:
        """`was_answered` clears the proxy, in a protocol where the server speaks first."""
        code, message = error.args
        if self.detour and not (self._got_through or was_answered):
            if failure := failure_before_tunnel(self.curl, self.detour.proxy, code, message):
                return failure
        if code == pycurl.E_COULDNT_CONNECT and self._refused and not self._was_let_out:
            return refusal(self._refused)
        return failure_from(code, message)

    def proxy_refusal(self, status: int) -> Failure | None:
        """The failure, if a response with this status is the proxy's and not the target's."""
        if status == 407 and self.detour and self.detour.proxy.relays(self.url):
            return failure_of_proxy(self.detour.proxy, status)
        return None
