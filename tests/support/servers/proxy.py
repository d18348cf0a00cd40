"""Small proxies for tests. Whatever they are asked, they connect only to loopback."""

import select
import socket
import socketserver
import ssl
import threading
from base64 import b64encode
from contextlib import suppress
from urllib.parse import urlsplit


class Proxy(socketserver.ThreadingTCPServer):
    """Speaks HTTP (plain and CONNECT) and SOCKS4. It takes every name for 127.0.0.1."""

    daemon_threads = True

    def __init__(self, login: str = "", tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.7", 0), _Conversation)
        self.address = f"127.0.0.7:{self.server_address[1]}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.login = login
        self.tls = tls
        self.heads: list[str] = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Conversation(socketserver.BaseRequestHandler):
    server: Proxy

    def handle(self) -> None:
        with suppress(OSError):
            if self.server.tls:
                self.request = self.server.tls.wrap_socket(self.request, server_side=True)
            with self.request:
                start = self.request.recv(65536)
                if start.startswith(b"\x04"):
                    self._socks4(start)
                elif start[:1].isalpha():
                    self._http(start.decode("latin-1"))

    def _socks4(self, request: bytes) -> None:
        address, port = socket.inet_ntoa(request[4:8]), int.from_bytes(request[2:4])
        self.server.heads.append(f"SOCKS4 {address}:{port}")
        target = _connect(address, port)
        self.request.sendall((b"\0\x5a" if target else b"\0\x5b") + bytes(6))
        if target:
            self._relay(target)

    def _http(self, head: str) -> None:
        self.server.heads.append(head)
        method, url, rest = head.split(" ", 2)
        if self.server.login and b64encode(self.server.login.encode()).decode() not in head:
            self._answer(407)
            return
        parts = urlsplit(f"//{url}" if method == "CONNECT" else url)
        if not (target := _connect(parts.hostname, parts.port)):
            self._answer(502)
            return
        if method == "CONNECT":
            self.request.sendall(b"HTTP/1.1 200 OK\r\nSet-Cookie: proxy=1\r\n\r\n")
        else:
            version, *lines = [line for line in rest.split("\r\n") if not line.startswith("Proxy-")]
            target.sendall("\r\n".join([f"GET {parts.path} {version}", *lines]).encode("latin-1"))
        self._relay(target, both_ways=method == "CONNECT")

    def _answer(self, status: int) -> None:
        self.request.sendall(b"HTTP/1.1 %d No\r\nContent-Length: 0\r\n\r\n" % status)

    def _relay(self, target: socket.socket, both_ways: bool = True) -> None:
        """Copy data until either end closes or, if not `both_ways`, a new request comes."""
        with target:
            while True:
                source = select.select([self.request, target], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                if source is self.request and not both_ways:
                    self._http(data.decode("latin-1"))
                    return
                (target if source is self.request else self.request).sendall(data)


def _connect(host: str, port: int) -> socket.socket | None:
    target = socket.socket()
    if target.connect_ex((host if host.startswith("127.0.0.") else "127.0.0.1", port)):
        target.close()
        return None
    return target
