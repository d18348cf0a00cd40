"""A libcurl handle that connects only where the guard permits, or else to a proxy."""

import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pycurl

from spinrag.fetch.failures import failure_before_tunnel, failure_from
from spinrag.fetch.guard import AddressGuard
from spinrag.model.network.proxy import Proxy
from spinrag.model.network.response import Failure
from spinrag.model.url import host_of
from spinrag.model.verdict import Reason

# SOCKS4 and SOCKS5 take only addresses. These variants of them also take names.
_WITH_REMOTE_DNS = {"socks4": "socks4a", "socks5": "socks5h"}


@dataclass(frozen=True, slots=True)
class ProxyRoute:
    """A proxy, and the address of a target that the address guard has permitted."""

    proxy: Proxy
    address: str
    """It is empty if the proxy is left to look up the name."""


def private_address_failure(address: str) -> Failure:
    return Failure(Reason.PRIVATE_ADDRESS, f"it leads to {address}")


class CurlHandle:
    """A reusable libcurl handle. `prepare` resets all that differs between two requests."""

    def __init__(self, guard: AddressGuard, settings: Mapping[int, object]) -> None:
        self.curl = pycurl.Curl()
        for option, value in settings.items():
            self.curl.setopt(option, value)
        self.curl.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)
        self.curl.setopt(pycurl.PROXY, "")  # libcurl is not to read the environment:
        self.curl.setopt(pycurl.NOPROXY, "")  # it must go exactly the way that was vetted
        self.url = ""
        self._headers: tuple[bytes, ...] = ()
        self._route: ProxyRoute | None = None
        self._guard = guard
        self._on_sent: Callable[[], None] | None = None
        self._refused_address = ""
        self._opened_socket = self._is_connected = False

    def prepare(self, url: str, headers: tuple[bytes, ...], route: ProxyRoute | None) -> None:
        self.url, self._refused_address = url, ""
        self._opened_socket = self._is_connected = False
        self.curl.setopt(pycurl.URL, url)
        if headers != self._headers:
            self.curl.setopt(pycurl.HTTPHEADER, list(headers))
            self._headers = headers
        if route != self._route:
            self._set_route(route)
            self._route = route

    def call_when_sent(self, on_sent: Callable[[], None] | None) -> None:
        self._on_sent = on_sent
        if on_sent:
            self.curl.setopt(pycurl.PREREQFUNCTION, self._on_connected)

    def _set_route(self, route: ProxyRoute | None) -> None:
        curl = self.curl
        for option in (pycurl.PROXYUSERNAME, pycurl.PROXYPASSWORD, pycurl.CONNECT_TO):
            curl.unsetopt(option)
        if route is None:
            curl.setopt(pycurl.PROXY, "")
            return
        proxy, address, scheme = route.proxy, route.address, route.proxy.scheme
        if scheme in _WITH_REMOTE_DNS and address:  # a second lookup might give another answer
            curl.setopt(
                pycurl.CONNECT_TO, [f"::[{address}]:" if ":" in address else f"::{address}:"]
            )
        else:
            scheme = _WITH_REMOTE_DNS.get(scheme, scheme)
        curl.setopt(pycurl.PROXY, f"{scheme}://{proxy.address}")
        curl.setopt(pycurl.PREREQFUNCTION, self._on_connected)
        if proxy.user or proxy.password:
            curl.setopt(pycurl.PROXYUSERNAME, proxy.user)
            curl.setopt(pycurl.PROXYPASSWORD, proxy.password)

    def _open_socket(self, purpose: int, address: Any) -> socket.socket | int:
        ip = address.addr[0]
        if not self._route and not self._guard.permits(host_of(self.url), ip):
            self._refused_address = ip
            return int(pycurl.SOCKET_BAD)
        self._opened_socket, self._is_connected = True, False
        try:
            return socket.socket(address.family, address.socktype, address.protocol)
        except OSError:  # no IPv6 here, say: libcurl goes on to the next address
            return int(pycurl.SOCKET_BAD)

    def _on_connected(self, *ends: object) -> int:
        self._is_connected = True
        if self._on_sent:
            self._on_sent()
        return int(pycurl.PREREQFUNC_OK)

    def skipping_proxy_lines(self, take: Callable[[bytes], None]) -> Callable[[bytes], None]:
        """Wrap a callback for header lines, so that it misses the proxy's answer to CONNECT."""
        if not self._route:
            return take
        return lambda line: take(line) if self._is_connected else None

    @property
    def address(self) -> str:
        """Return the IP address of the target, and never that of a proxy."""
        return self._route.address if self._route else str(self.curl.getinfo(pycurl.PRIMARY_IP))

    @property
    def timing(self) -> tuple[float, float]:
        """Return the seconds from the request to the first byte, and to the last."""
        info = self.curl.getinfo
        sent = info(pycurl.PRETRANSFER_TIME)
        first, last = info(pycurl.STARTTRANSFER_TIME), info(pycurl.TOTAL_TIME)
        return max(0.0, first - sent), max(0.0, last - sent)

    @property
    def has_connected(self) -> bool:
        """Return whether this request opened a connection."""
        return self._opened_socket

    def explain(self, error: pycurl.error, was_answered: bool = False) -> Failure:
        """Return the failure for an error. If `was_answered`, the proxy cannot be its cause."""
        code, message = error.args
        if self._route and not (self._is_connected or was_answered):
            if failure := failure_before_tunnel(self.curl, self._route.proxy, code, message):
                return failure
        if code == pycurl.E_COULDNT_CONNECT and self._refused_address and not self._opened_socket:
            return private_address_failure(self._refused_address)
        return failure_from(code, message)
