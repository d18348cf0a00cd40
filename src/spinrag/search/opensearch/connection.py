"""Sends requests to OpenSearch, with its login, CA certificate, proxy and retries."""

import atexit
import base64
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import pycurl

from spinrag.fetch.ca_bundle import ca_bundle_path
from spinrag.fetch.proxies import Proxies
from spinrag.model.errors import SpinragError
from spinrag.model.options import Options
from spinrag.model.text import one_line, without_logins
from spinrag.store.db.retry import warn_of_outage

CONNECT_SECONDS = 30
REQUEST_SECONDS = 120
SEARCH_CONNECT_SECONDS = 5
SEARCH_SECONDS = 30
MAX_IDLE_CONNECTIONS = 8
MAX_PAUSE_SECONDS = 5
MAX_ERROR_BYTES = 100_000  # the cause of a refused query may follow a copy of that query
BUSY_STATUSES = (429, 502, 503, 504)

Json = dict[str, Any]
Body = bytes | Json


class RefusedError(SpinragError):
    """The server answered with an error that asking again would not change."""

    def __init__(self, message: str, status: int = 0, body: str = "") -> None:
        super().__init__(message)
        self.status, self.body = status, body


class _UnavailableError(Exception):
    """The server is unreachable or overloaded."""


class _Handle(NamedTuple):
    """A curl handle, the path of the certificate authorities that it trusts, and their cleanup."""

    curl: pycurl.Curl
    bundle: str
    cleanup: ExitStack


_idle: dict[str | None, list[_Handle]] = {}
"""A search makes many small requests, so searches keep their connections. The key is --ca-cert."""


@contextmanager
def _handle(ca_cert: str | None, is_kept: bool) -> Iterator[_Handle]:
    idle = _idle.setdefault(ca_cert, []) if is_kept else []
    try:
        handle = idle.pop()
    except IndexError:
        cleanup = ExitStack()
        bundle = cleanup.enter_context(ca_bundle_path(ca_cert))
        handle = _Handle(cleanup.enter_context(closing(pycurl.Curl())), bundle, cleanup)
    with ExitStack() as closer:
        closer.callback(handle.cleanup.close)
        yield handle
        if is_kept and len(idle) < MAX_IDLE_CONNECTIONS:
            handle.curl.reset()  # it forgets the options, and keeps the connection
            closer.pop_all()
            idle.append(handle)


@atexit.register
def _close_idle_handles() -> None:
    for handles in _idle.values():
        while handles:
            handles.pop().cleanup.close()


class OpenSearchConnection:
    """An HTTP client that follows no redirect, since that could leak the login."""

    def __init__(self, options: Options, retry_seconds: float, is_for_search: bool) -> None:
        """Retry for `retry_seconds` seconds when the server is unreachable or overloaded."""
        url = options.index_to
        assert url
        self.index_url = without_logins(url)
        self.retry_seconds = retry_seconds
        self._is_for_search = is_for_search
        self._ca_cert = options.ca_cert
        self._proxy = Proxies(options.proxy, os.environ).proxy_for(self.index_url)
        self._headers = ["Content-Type: application/json", "Expect:"]
        login = unquote(urlsplit(url).netloc.rpartition("@")[0])
        login = login or os.environ.get("SPINRAG_INDEX_LOGIN", "")
        self._has_login = bool(login)
        if login:
            encoded = base64.b64encode(login.encode(errors="surrogateescape")).decode()
            self._headers.append(f"Authorization: Basic {encoded}")

    def request(self, method: str, url: str, body: Body = b"") -> Json:
        """Return the JSON object that the server answers. The request may be sent many times."""
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        started = time.monotonic()
        while True:
            try:
                return self._parse(*self._send(method, url, data))
            except _UnavailableError as error:
                self.wait_to_retry(started, str(error))

    def wait_to_retry(self, started: float, cause: str) -> None:
        """Wait before the next attempt at a request, or raise SpinragError if time has run out."""
        if (waited := time.monotonic() - started) >= self.retry_seconds:
            raise SpinragError(f"cannot reach {self.index_url}: {cause}") from None
        if waited > MAX_PAUSE_SECONDS:
            warn_of_outage(self.index_url, cause, self.retry_seconds)
        time.sleep(min(MAX_PAUSE_SECONDS, 0.1 + waited))

    def _send(self, method: str, url: str, data: bytes) -> tuple[int, bytes]:
        response = BytesIO()
        is_search = self._is_for_search
        with _handle(self._ca_cert, is_kept=is_search) as (curl, bundle, _):
            settings: dict[int, object] = {
                pycurl.URL: url,
                pycurl.CUSTOMREQUEST: method,
                pycurl.HTTPHEADER: self._headers,
                pycurl.WRITEDATA: response,
                pycurl.CAINFO: bundle,
                pycurl.PROXY_CAINFO: bundle,
                pycurl.PROXY: str(self._proxy or ""),
                pycurl.NOPROXY: "",  # `Proxies` has read the environment already
                pycurl.CONNECTTIMEOUT: SEARCH_CONNECT_SECONDS if is_search else CONNECT_SECONDS,
                pycurl.TIMEOUT: SEARCH_SECONDS if is_search else REQUEST_SECONDS,
                pycurl.NOSIGNAL: True,
                pycurl.NOPROGRESS: False,  # Python can only act on Ctrl-C in a callback
                pycurl.XFERINFOFUNCTION: lambda *progress: 0,
            }
            if method != "GET":
                settings[pycurl.POSTFIELDS] = data
            if self._proxy and (self._proxy.user or self._proxy.password):
                settings[pycurl.PROXYUSERNAME] = self._proxy.user
                settings[pycurl.PROXYPASSWORD] = self._proxy.password
            for option, value in settings.items():
                curl.setopt(option, value)
            try:
                curl.perform()
            except pycurl.error as error:
                raise _UnavailableError(self._explain(*error.args)) from None
            return curl.getinfo(pycurl.RESPONSE_CODE), response.getvalue()

    def _explain(self, code: int, message: str) -> str:
        cause = one_line(message, 300)
        if self._proxy:
            cause += f" (through the proxy {self._proxy})"
        if code == pycurl.E_PEER_FAILED_VERIFICATION:
            cause += ". If it uses a private certificate authority, give that with --ca-cert"
        return cause

    def _parse(self, status: int, body: bytes) -> Json:
        if status in BUSY_STATUSES:
            raise _UnavailableError(f"it answers {status}")
        if status >= 300:
            raise self.make_error(status, body[:MAX_ERROR_BYTES].decode(errors="replace"))
        with suppress(ValueError):
            if isinstance(response := json.loads(body), dict):
                return response
        raise self.not_opensearch()

    def make_error(self, status: int, body: str) -> RefusedError:
        message = f"{self.index_url} answered {status}: {one_line(body, 400)}"
        if status == 401:
            refusal = ", and refuses the one that was given" * self._has_login
            message = (
                f"{self.index_url} wants a login{refusal}: set $SPINRAG_INDEX_LOGIN=NAME:PASSWORD"
            )
        return RefusedError(message, status, body)

    def not_opensearch(self) -> SpinragError:
        return SpinragError(f"{self.index_url} does not answer as an OpenSearch index does")
