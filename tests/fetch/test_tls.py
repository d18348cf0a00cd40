"""TLS, and HTTP/2 against nginx."""

import datetime
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
import trustme

from spinrag import SpinragError, UsageError
from tests.support.cli import require
from tests.support.programs import free_port
from tests.support.servers.http import Reply, page, wait_until

NGINX_CONF = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    log_format brief '$server_protocol $connection $request_uri $gzip_ratio';
    access_log access.log brief;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    default_type text/html;
    gzip on;
    server {{
        listen {address}:{port} ssl http2;
        ssl_certificate leaf.pem;
        ssl_certificate_key leaf.pem;
        root site;
        location ~ ^/via/(\\d+)(/.*) {{ proxy_pass http://127.0.0.1:$1$2; }}
    }}
}}
"""


def test_a_site_is_read_when_its_authority_is_given(serve, crawl, found, ca_cert):
    site = serve({"/": page("home", "/a"), "/a": page("silk")}, tls=True)
    crawl(site.url, ca_cert=ca_cert)
    assert found("silk") == [site / "a"]


def test_an_unknown_authority_gets_no_request_until_it_is_trusted(serve, crawl, fate, ca_cert):
    site = serve({"/": page("home")}, tls=True)
    with pytest.raises(SpinragError, match=r"certificate.*--ca-cert"):
        crawl(site.url)
    assert site.paths == []
    crawl(ca_cert=ca_cert)
    assert fate(site.url) == "indexed"


@pytest.mark.parametrize("fault", ["other name", "expired", "other authority"])
def test_a_bad_certificate_is_refused(serve, crawl, fate, authority, ca_cert, fault):
    past = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)
    leaf = {
        "other name": lambda: authority.issue_cert("other.localhost"),
        "expired": lambda: authority.issue_cert("127.0.0.1", not_after=past),
        "other authority": lambda: trustme.CA().issue_cert("127.0.0.1"),
    }[fault]()
    site = serve({"/": page("home")}, tls=leaf)
    with pytest.raises(SpinragError, match="certificate"):
        crawl(site.url, ca_cert=ca_cert)
    assert (site.paths, fate(site.url)) == ([], "failed certificate")


def test_https_to_a_plain_server_suggests_http(serve, crawl):
    site = serve({"/": page("home")})
    with pytest.raises(SpinragError, match="only speak http://"):
        crawl(site.url.replace("http:", "https:"))


def test_a_ca_file_without_a_certificate_is_wrong_usage(crawl, dead_url, tmp_path):
    (tmp_path / "ca.pem").write_text("not a certificate")
    with pytest.raises(UsageError, match="--ca-cert"):
        crawl(dead_url, ca_cert=tmp_path / "ca.pem")


@pytest.mark.parametrize("tls", [False, True])
def test_a_seed_without_a_scheme_gets_the_one_its_server_speaks(serve, crawl, found, ca_cert, tls):
    site = serve({"/docs/": page("silk")}, tls=tls)
    crawl(f"127.0.0.1:{site.port}/docs/", ca_cert=ca_cert)
    assert found("silk") == [site / "docs/"]


def test_a_seed_without_a_scheme_never_falls_back_from_a_bad_certificate(serve, crawl):
    site = serve({"/": page("home")}, tls=True)
    with pytest.raises(SpinragError, match="certificate"):
        crawl(f"127.0.0.1:{site.port}")


@pytest.fixture
def nginx(tmp_path: Path, authority):
    """The URL of an nginx that serves the folder `site` over HTTP/2.

    It is also a proxy: `/via/PORT/` leads to the server on that port.
    """
    program, address = require("nginx"), "127.0.0.8"
    port = free_port(address)
    leaf = authority.issue_cert(address)
    leaf.private_key_and_cert_chain_pem.write_to_path(tmp_path / "leaf.pem")
    (tmp_path / "nginx.conf").write_text(NGINX_CONF.format(address=address, port=port))
    (tmp_path / "site").mkdir()
    with subprocess.Popen([program, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as server:

        def is_up() -> bool:
            assert server.poll() is None, "nginx did not start"
            with suppress(OSError):
                return bool((tmp_path / "nginx.pid").read_text())
            return False

        try:
            wait_until(is_up)
            yield f"https://{address}:{port}/"
        finally:
            server.terminate()


def test_nginx_is_crawled_over_one_http2_connection(nginx, tmp_path, crawl, found, ca_cert):
    names = [f"{n}.html" for n in range(20)]
    (tmp_path / "site" / "index.html").write_text(page("home", *names))
    for name in names:
        (tmp_path / "site" / name).write_text(page(f"silk {name}"))

    crawl(nginx, ca_cert=ca_cert, per_host=8)

    assert sorted(found("silk")) == sorted(nginx + name for name in names)
    log = tmp_path / "access.log"
    wait_until(lambda: log.read_text().count(".html") >= len(names))
    lines = [line.split() for line in log.read_text().splitlines()]
    protocols, connections, paths, ratios = zip(*lines, strict=True)
    assert set(protocols) == {"HTTP/2.0"}
    assert len(set(connections)) == 1
    assert len(set(paths)) == len(paths)
    assert ratios[paths.index("/")] != "-"  # it came gzipped


def test_a_server_that_sends_upgrade_over_http2_is_asked_in_http1_from_then_on(
    nginx, tmp_path, serve, crawl, found, ca_cert
):
    apache = {"Upgrade": "h2,h2c", "Connection": "Upgrade"}  # nginx passes the first of them on
    bodies = {"/": page("home", "a", "b"), "/a": page("silk a"), "/b": page("silk b")}
    behind = serve({path: Reply(200, apache, body) for path, body in bodies.items()})
    seed = f"{nginx}via/{behind.port}/"

    crawl(seed, ca_cert=ca_cert)

    assert sorted(found("silk")) == [seed + "a", seed + "b"]
    assert behind.pages == ["/", "/", "/a", "/b"]
