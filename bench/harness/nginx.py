"""Serve sites with nginx, and learn from its log what a crawler really asked for."""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench.harness.sites import PORT, Site
from bench.harness.tls import COMPRESSED_TYPES, Tls
from tests.support import programs
from tests.support.programs import BenchError

# One process that keeps all its files in its own folder, so that it needs no privileges.
_CONFIG = """
daemon off;
master_process off;
user root;
pid nginx.pid;
events {{ worker_connections 1000; }}
http {{
    types {{
        text/html html htm; text/plain txt; text/css css; text/xml xml; text/javascript js;
        image/png png; image/jpeg jpg jpeg; image/gif gif; image/svg+xml svg; application/pdf pdf;
    }}
    default_type application/octet-stream;
    log_format tabs '$status\\t$bytes_sent\\t$sent_http_content_type\\t'
                    '$server_protocol\\t$sent_http_content_encoding\\t'
                    '$scheme://$server_addr:$server_port$request_uri';
    access_log "{log}" tabs;
    log_not_found off;
    autoindex on;
    sendfile on;
    keepalive_requests 1000000;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    scgi_temp_path temp; uwsgi_temp_path temp;
    {servers}
}}
"""
_SERVER = 'server {{ listen {address}:{port}; root "{root}"; }}'
_TLS_SERVER = """
server {{
    listen {address}:{port} ssl http2;
    root "{root}";
    ssl_certificate "{identity}";
    ssl_certificate_key "{identity}";
    ssl_protocols TLSv1.2 TLSv1.3;
    location ~ \\.({types})$ {{ root "{packed}"; gzip_static always; gunzip on; }}
}}"""


@dataclass(frozen=True, slots=True)
class Request:
    """One line of the access log."""

    url: str
    status: int
    content_type: str
    sent: int
    """Bytes, with the head."""
    protocol: str = field(compare=False)
    gzipped: bool = field(compare=False)

    @property
    def is_page(self) -> bool:
        return self.status == 200 and self.content_type.startswith("text/html")


@contextmanager
def serving(sites: Sequence[Site], log: Path, tls: Tls | None = None) -> Iterator[None]:
    """Serve each site at its own address. The log is complete once the block has ended."""
    servers = "\n".join(_server(site, tls) for site in sites)
    with tempfile.TemporaryDirectory(prefix="nginx-") as home:
        config, errors = Path(home, "nginx.conf"), Path(home, "error.log")
        config.write_text(_CONFIG.format(log=log.resolve(), servers=servers))
        command = [programs.find("nginx"), "-p", home, "-c", str(config), "-e", str(errors)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                if not programs.starts_listening(server, sites[-1].address, PORT):
                    raise BenchError(f"nginx did not start:\n{errors.read_text()}")
                yield
            finally:
                server.terminate()


def _server(site: Site, tls: Tls | None) -> str:
    place = {"address": site.address, "port": PORT, "root": site.folder.resolve()}
    if tls is None:
        return _SERVER.format(**place)
    types = "|".join(COMPRESSED_TYPES)
    return _TLS_SERVER.format(
        **place, identity=tls.identity, packed=tls.compressed_folder(site), types=types
    )


def read_log(log: Path) -> list[Request]:
    """Return the requests in the order in which they were answered."""
    rows = (line.split("\t") for line in log.read_text().splitlines())
    return [
        Request(url, int(status), type, int(sent), protocol, encoding == "gzip")
        for status, sent, type, protocol, encoding, url in rows
    ]


def version() -> str:
    done = subprocess.run([programs.find("nginx"), "-v"], capture_output=True, text=True)
    return done.stderr.strip().partition("/")[2]
