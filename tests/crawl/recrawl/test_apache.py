"""Recrawling a real Apache, which adds a suffix to the ETag of each answer that it compresses."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from spinrag.fetch.http.client import build_request_headers
from spinrag.model.network.request import Request
from tests.support.cli import require
from tests.support.programs import free_port, starts_listening
from tests.support.servers.http import page, wait_until

MODULES = "/usr/lib/apache2/modules"
CONFIG = """
LoadModule mpm_prefork_module {modules}/mod_mpm_prefork.so
LoadModule authz_core_module {modules}/mod_authz_core.so
LoadModule {module}_module {modules}/mod_{module}.so
ServerName localhost
Listen 127.0.0.1:{port}
User nobody
Group nogroup
PidFile apache.pid
DefaultRuntimeDir .
ErrorLog error.log
CustomLog access.log "%U %>s %{{Content-Encoding}}o"
DocumentRoot site
<Files *.html>
    ForceType text/html
    SetOutputFilter {filter}
</Files>
"""
FILTERS = {"gzip": ("deflate", "DEFLATE"), "br": ("brotli", "BROTLI_COMPRESS")}
FILLER = " The spider spins its web again each night." * 10  # Apache compresses no tiny file
PATHS = ("/index.html", "/a.html", "/b.html")


@dataclass
class Apache:
    home: Path
    origin: str
    encoding: str

    def publish(self, path, html, modified=1_700_000_000):
        file = self.home / "site" / path.removeprefix("/")
        file.write_text(html)
        file.chmod(0o644)
        os.utime(file, (modified, modified))

    def answers(self, run):
        """Return the status and the encoding of each page in this run, counting from 0."""

        def logged():
            lines = map(str.split, (self.home / "access.log").read_text().splitlines())
            return [line for line in lines if len(line) == 3 and line[0] in PATHS]

        wait_until(lambda: len(logged()) >= (run + 1) * len(PATHS))
        lines = logged()[run * len(PATHS) :]
        return {path: (int(status), encoding) for path, status, encoding in lines}


@pytest.fixture(params=FILTERS)
def apache(request):
    program, (module, filter) = require("apache2"), FILTERS[request.param]
    port = free_port()
    with TemporaryDirectory(prefix="apache-") as folder:  # Apache's user cannot enter `tmp_path`
        home = Path(folder)
        (home / "site").mkdir()
        for path in (home, home / "site"):
            path.chmod(0o755)
        config = CONFIG.format(modules=MODULES, module=module, filter=filter, port=port)
        (home / "apache.conf").write_text(config)
        command = [program, "-d", folder, "-f", "apache.conf", "-D", "FOREGROUND"]
        # When Apache stops, it signals its whole process group.
        with subprocess.Popen(command, start_new_session=True) as server:
            try:
                assert starts_listening(server, "127.0.0.1", port)
                yield Apache(home, f"http://127.0.0.1:{port}", request.param)
            finally:
                server.terminate()


def test_unchanged_pages_get_304_and_an_edit_is_still_seen(apache, crawl, recrawl, found):
    for path in PATHS:
        apache.publish(path, page(f"silk {path} {FILLER}", *PATHS))
    crawl(apache.origin + PATHS[0])
    assert apache.answers(0) == dict.fromkeys(PATHS, (200, apache.encoding))

    for run in (1, 2):
        assert recrawl() == {}
        assert [status for status, _ in apache.answers(run).values()] == [304] * len(PATHS)

    apache.publish("/a.html", page(f"gossamer {FILLER}", *PATHS), modified=1_700_000_100)
    assert recrawl() == {apache.origin + "/a.html": "changed"}
    assert [path for path, (status, _) in apache.answers(3).items() if status != 304] == ["/a.html"]
    assert found("gossamer") == [apache.origin + "/a.html"]


@pytest.mark.parametrize(
    ("etag", "sent"),
    [
        ('"5-a-gzip"', '"5-a", "5-a-gzip"'),
        ('W/"5-a-br"', 'W/"5-a", W/"5-a-br"'),
        ('"5-a"', '"5-a"'),
        ('"5-gzip-a"', '"5-gzip-a"'),
        ("5-gzip", "5-gzip"),
    ],
)
def test_an_etag_with_a_compression_suffix_is_sent_in_both_forms(etag, sent):
    request = Request("http://a.example/", 1000, etag=etag)
    assert build_request_headers(request, ()) == (f"If-None-Match: {sent}".encode(),)
