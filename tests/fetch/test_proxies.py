"""Going through HTTP and SOCKS proxies."""

import socket
import ssl
import subprocess

import pytest

from spinrag.fetch.fetcher import Fetcher, run_loop
from spinrag.fetch.guard import AddressGuard
from spinrag.fetch.identity import check
from spinrag.fetch.proxies import Proxies
from spinrag.model.errors import UsageError
from spinrag.model.options import Options, read_options
from spinrag.model.verdict import Reason
from tests.fetch.client import fetch, fetch_all
from tests.support.cli import require
from tests.support.programs import free_port
from tests.support.servers.http import wait_until
from tests.support.servers.proxy import Proxy

LOGIN, LOGIN_IN_URL = "ann:s3cr@t", "ann:s3cr%40t"
SCHEMES = ["http", "https", "socks4", "socks5", "socks5h"]
SLOPPY = b"HTTP/1.1 200 OK\r\nno colon\r\n\r\nsilk"


@pytest.fixture
def proxy():
    started = Proxy()
    yield started
    started.close()


@pytest.fixture(scope="module")
def microsocks():
    program, address = require("microsocks"), "127.0.0.6"
    port = free_port(address)
    user, password = LOGIN.split(":")
    command = [program, "-i", address, "-p", str(port), "-u", user, "-P", password]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:

        def is_up() -> bool:
            with socket.socket() as knock:
                return knock.connect_ex((address, port)) == 0

        try:
            wait_until(is_up)
            yield f"{address}:{port}"
        finally:
            server.terminate()


@pytest.fixture
def via(request, proxy, authority, ca_cert):
    """`via(scheme)` is the options for a proxy of that kind, which wants a login."""

    def options(scheme: str, login: str = LOGIN_IN_URL) -> dict[str, str]:
        proxy.login = LOGIN
        if scheme == "https":
            proxy.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.7").configure_cert(proxy.tls)
        address = request.getfixturevalue("microsocks") if "5" in scheme else proxy.address
        return {"proxy": f"{scheme}://{login}@{address}", "ca_cert": ca_cert}

    return options


@pytest.fixture
def names(monkeypatch):
    """Stands in for DNS: `names[name]` is a list of addresses, and `names.asked` the lookups."""

    class Names(dict):
        def __init__(self):
            self.asked = []

        def look_up(self, name, port, **hints):
            self.asked.append(name.decode())
            if name.decode() not in self:
                raise socket.gaierror
            return [(0, 0, 0, "", (address, 0)) for address in self[name.decode()]]

    known = Names()
    monkeypatch.setattr(socket, "getaddrinfo", known.look_up)
    return known


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_tidy_and_sloppy_pages_come_through_a_proxy(serve, via, scheme, tls):
    site = serve({"/": "silk", "/sloppy": SLOPPY}, tls=tls)
    only_the_site = AddressGuard(["127.0.0.1"])
    results = fetch_all(site.url, site.url, site / "sloppy", guard=only_the_site, **via(scheme))
    assert [(result.body, result.address) for result in results] == [(b"silk", "127.0.0.1")] * 3
    for request in site.requests:
        assert not {"proxy-authorization", "cookie"} & set(request.headers)


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_a_wrong_proxy_password_is_the_proxys_failure_and_is_not_shown(serve, via, scheme, tls):
    site = serve({"/": "silk"}, tls=tls)
    failure = fetch(site.url, **via(scheme, "ann:hunter2"))
    assert (failure.reason, site.paths) == (Reason.PROXY, [])
    assert "hunter2" not in failure.detail


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_proxy_that_is_down_is_not_gone_round(serve, dead_url, scheme, tls):
    site = serve({"/": "silk"}, tls=tls)
    failure = fetch(site.url, proxy=dead_url.replace("http://", f"{scheme}://ann:hunter2@"))
    assert (failure.reason, site.paths) == (Reason.PROXY, [])
    assert "hunter2" not in failure.detail


def test_a_proxy_that_speaks_another_protocol_fails_as_a_proxy(serve, proxy, microsocks):
    site = serve({"/": "silk"}, tls=True)
    for url in (f"socks5://{proxy.address}", f"https://{proxy.address}", f"http://{microsocks}"):
        assert fetch(site.url, proxy=url).reason is Reason.PROXY


def test_an_untrusted_proxy_fails_as_a_proxy(serve, via):
    site = serve({"/": "silk"}, tls=True)
    assert fetch(site.url, proxy=via("https")["proxy"]).reason is Reason.PROXY


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_faults_of_a_target_are_not_blamed_on_the_proxy(
    serve, via, dead_url, scheme, authority
):
    misnamed = serve(tls=authority.issue_cert("other.localhost"))
    rude = serve({"/": "silk", "/rude": b""}, tls=True)
    down, untrusted, _, hung_up = fetch_all(
        dead_url.replace("http:", "https:"), misnamed.url, rude.url, rude / "rude", **via(scheme)
    )
    assert down.reason is Reason.UNREACHABLE
    assert untrusted.reason is Reason.CERTIFICATE
    assert hung_up.reason is Reason.DISCONNECTED


@pytest.mark.parametrize("scheme", ["http", "socks4"])
def test_a_proxy_that_keeps_waiting_means_an_unreachable_target(dead_url, scheme):
    with socket.create_server(("127.0.0.7", 0)) as mute:
        proxy = f"{scheme}://127.0.0.7:{mute.getsockname()[1]}"
        failure = fetch(dead_url.replace("http:", "https:"), proxy=proxy, timeout=0.6)
    assert failure.reason in (Reason.UNREACHABLE, Reason.TIMEOUT)


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "localhost", "localhost.", "a.localhost", "[::ffff:7f00:1]", "inner.test"]
)
def test_a_private_target_is_refused_before_the_proxy_hears_of_it(serve, proxy, names, host):
    site = serve({"/": "silk"})
    names["inner.test"] = ["127.0.0.2", "127.0.0.1"]
    guard = AddressGuard(["127.0.0.2"])
    failure = fetch(f"http://{host}:{site.port}/", proxy=proxy.url, guard=guard)
    assert (failure.reason, proxy.heads) == (Reason.PRIVATE_ADDRESS, [])


def test_a_name_unknown_here_is_looked_up_once_and_left_to_the_proxy(serve, proxy, names):
    site = serve({"/": "silk"}, name="outer.test")
    results = fetch_all(site.url, site.url, proxy=proxy.url, guard=AddressGuard())
    assert [(result.body, result.address) for result in results] == [(b"silk", "")] * 2
    assert names.asked == ["outer.test"]


def test_a_socks_proxy_is_given_the_very_address_that_was_vetted(serve, proxy, names):
    site = serve({"/": "silk"}, address="127.0.0.2", name="site.test")
    names["site.test"] = ["127.0.0.2"]
    assert fetch(site.url, proxy=f"socks4://{proxy.address}").body == b"silk"
    assert proxy.heads == [f"SOCKS4 127.0.0.2:{site.port}"]


def test_the_login_of_a_site_is_not_shown_to_a_tunnel(serve, proxy, ca_cert):
    site = serve({"/": "silk"}, tls=True)
    secrets = {"bearer": "hunter2", "header": ("X-Key: hunter2",)}
    fetch(site.url, logins=[site.origin], proxy=proxy.url, ca_cert=ca_cert, **secrets)
    assert site.requests[0].headers["x-key"] == "hunter2"
    assert "hunter2" not in proxy.heads[0]


def test_an_exempt_host_is_reached_directly_and_vetted(serve, proxy, monkeypatch):
    far, near, private = (serve({"/": "silk"}, address=f"127.0.0.{n}") for n in (1, 2, 3))
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    monkeypatch.setenv("no_proxy", "127.0.0.2, 127.0.0.3")
    results = fetch_all(
        far.url, near.url, private.url, guard=AddressGuard(["127.0.0.1", "127.0.0.2"])
    )
    assert [head.split()[1] for head in proxy.heads] == [far.url]
    assert (results[1].body, results[2].reason) == (b"silk", Reason.PRIVATE_ADDRESS)


def test_the_option_carries_everything_whatever_the_environment_says(serve, proxy, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    assert fetch(serve({"/": "silk"}).url, proxy=proxy.url).body == b"silk"
    assert len(proxy.heads) == 1


def test_each_scheme_takes_its_own_variable_before_the_general_one():
    proxies = Proxies(
        None, {"https_proxy": "a:1", "HTTPS_PROXY": "b:2", "ALL_PROXY": "socks5h://c"}
    )
    assert str(proxies.proxy_for("https://x.test/")) == "http://a:1"
    assert str(proxies.proxy_for("http://x.test/")) == "socks5h://c:1080"


@pytest.mark.parametrize(
    ("entry", "exempt", "other"),
    [
        ("a.test", "www.a.test", "spa.test"),
        (".A.test", "a.test", "a.test.b"),
        ("*.a.test", "b.a.test", "b.test"),
        ("a.test:80", "a.test", "a.test:81"),
        ("10.0.0.0/8", "10.1.2.3", "11.0.0.1"),
        ("::1", "[::1]:81", "[::2]"),
    ],
)
def test_no_proxy_names_domains_ports_and_networks(entry, exempt, other):
    proxies = Proxies(None, {"all_proxy": "p:1", "NO_PROXY": f"x, {entry}"})
    assert proxies.proxy_for(f"http://{exempt}/") is None
    assert proxies.proxy_for(f"http://{other}/")


def test_a_malformed_variable_is_named_but_not_shown(monkeypatch):
    monkeypatch.setenv("https_proxy", "ftp://ann:hunter2@proxy")
    with pytest.raises(UsageError, match=r"\$https_proxy") as raised:
        check(Options())
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("tls", [False, True])
def test_the_probe_for_tls_goes_through_the_proxy(serve, proxy, tls):
    site = serve(tls=tls)

    async def probe() -> bool:
        async with Fetcher(Options(proxy=proxy.url), AddressGuard(["127.0.0.1"])) as fetcher:
            return await fetcher.speaks_tls(f"https://127.0.0.1:{site.port}/")

    assert run_loop(probe()) is tls
    assert proxy.heads[0].startswith("CONNECT")


@pytest.mark.parametrize("url", ["socks://proxy:9", "http://ann:a/b@proxy:9"])
def test_the_option_takes_every_proxy_that_the_environment_may_name(url):
    chosen = Proxies(read_options({"proxy": url})["proxy"], {}).proxy_for("http://x.test/")
    assert chosen == Proxies(None, {"all_proxy": url}).proxy_for("http://x.test/")
    assert chosen.address == "proxy:9"


@pytest.mark.parametrize("scheme", ["socks5h", "socks4a"])
def test_a_proxy_that_resolves_names_has_none_looked_up_here(dead_url, names, scheme):
    failure = fetch(
        "http://site.test/", proxy=dead_url.replace("http", scheme), guard=AddressGuard()
    )
    assert (failure.reason, names.asked) == (Reason.PROXY, [])


@pytest.mark.parametrize("host", ["127.0.0.1", "a.localhost", "wiki", "wiki.internal"])
def test_socks5h_is_not_asked_for_a_host_that_is_plainly_private(dead_url, names, host):
    guard, proxy = AddressGuard(), dead_url.replace("http", "socks5h")
    assert fetch(f"http://{host}/", proxy=proxy, guard=guard).reason is Reason.PRIVATE_ADDRESS
    guard.trust_seed(host)
    assert fetch(f"http://{host}/", proxy=proxy, guard=guard).reason is Reason.PROXY
    assert names.asked == []
