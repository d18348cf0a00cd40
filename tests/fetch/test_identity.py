"""Credentials and cookies, and where they may go."""

import os
from base64 import b64encode

import pytest

from spinrag.fetch.http.cookies import MAX_DOMAIN_COOKIES, CookieJar, parse_set_cookie
from spinrag.fetch.identity import check
from spinrag.model.errors import UsageError
from spinrag.model.options import Options
from tests.fetch.client import fetch, fetch_all
from tests.support.servers.http import Reply

LINE = "127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\thunter2"


@pytest.fixture
def cookie_file(tmp_path):
    def write(content: str | bytes) -> str:
        path = tmp_path / "cookies.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


def jar_after(url: str, *headers: str) -> CookieJar:
    jar = CookieJar()
    for header in headers:
        if cookie := parse_set_cookie(header, url):
            jar.add(cookie)
    return jar


@pytest.mark.parametrize(
    ("options", "name", "value"),
    [
        ({"user": "änn:p:w"}, "authorization", f"Basic {b64encode('änn:p:w'.encode()).decode()}"),
        ({"bearer": "hunter2"}, "authorization", "Bearer hunter2"),
        ({"header": ("X-Key: hunter2",)}, "x-key", "hunter2"),
        ({"header": ("cookie: a=1; b=x=y",)}, "cookie", "a=1; b=x=y"),
    ],
)
def test_credentials_go_to_their_origin_alone(serve, options, name, value):
    site, other_port, other_host = serve(), serve(), serve(address="127.0.0.2")
    fetch_all(site.url, other_port.url, site.url, other_host.url, logins=[site.origin], **options)
    assert [request.headers[name] for request in site.requests] == [value] * 2
    assert name not in other_port.requests[0].headers | other_host.requests[0].headers


def test_the_login_of_an_https_origin_never_travels_in_plain(serve, cookie_file):
    site = serve()
    secure = site.origin.replace("http:", "https:")
    fetch(site.url, logins=[secure], bearer="hunter2", cookies=cookie_file(LINE))
    assert "hunter2" not in str(site.requests[0].headers)


def test_a_header_replaces_our_own(serve):
    site = serve()
    fetch(
        site.url, logins=[site.origin], header=("accept: text/x", "User-Agent: Orb", "Host: a.test")
    )
    headers = site.requests[0].headers
    assert (headers["accept"], headers["user-agent"], headers["host"]) == (
        "text/x",
        "Orb",
        "a.test",
    )


def test_a_server_that_echoes_the_request_puts_no_secret_in_the_failure(serve):
    site = serve({"/": lambda request: request.headers["authorization"].encode() * 9})
    assert "hunter2" not in fetch(site.url, logins=[site.origin], bearer="hunter2").detail


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(f"# Netscape HTTP Cookie File\n\n{LINE}\n", id="tidy"),
        pytest.param(f"\ufeff{LINE}\r\n", id="BOM and CRLF"),
        pytest.param(f"{LINE}\r\n".encode("utf-16"), id="UTF-16"),
        pytest.param(f"#HttpOnly_{LINE}", id="HttpOnly"),
        pytest.param(LINE.replace("\t", "  "), id="spaces"),
        pytest.param(LINE.replace("\t0\t", "\t\t"), id="no expiry"),
        pytest.param(LINE.replace("\t0\t", "\t99999999999.5\t"), id="fraction"),
        pytest.param(LINE.replace(".1\t", ".1:8000\t"), id="port, as wget writes"),
        pytest.param(f"{LINE}\n127.0.0.1\tFALSE\t/\tFALSE\t1\told\tx", id="one expired"),
        pytest.param(f"{LINE}\n.a.test\tTRUE\t/\tFALSE\t0\tforeign\tx", id="one foreign"),
    ],
)
def test_a_cookies_file_works_as_people_save_it(serve, cookie_file, content):
    site = serve()
    fetch(site.url, logins=[site.origin], cookies=cookie_file(content))
    assert site.requests[0].headers["cookie"] == "sid=hunter2"


def test_a_given_cookie_is_renewed_but_reaches_no_sibling_and_no_file(serve, cookie_file, tmp_path):
    renewal = Reply(200, {"Set-Cookie": "sid=new; Domain=site.localhost"})
    site = serve({"/": renewal}, name="a.site.localhost")
    others = [serve(name="b.site.localhost"), serve(name="a.site.localhost")]
    line = ".site.localhost\tTRUE\t/\tFALSE\t0\tsid\told"
    urls = [each.url for each in (*others, site, *others, site)]
    fetch_all(*urls, logins=[site.origin], cookies=cookie_file(line))
    assert [request.headers["cookie"] for request in site.requests] == ["sid=old", "sid=new"]
    assert not any("cookie" in request.headers for other in others for request in other.requests)
    assert (tmp_path / "cookies.txt").read_text() == line


def test_a_flood_of_cookies_does_not_push_out_the_login(serve):
    site = serve({"/": Reply(200, [("Set-Cookie", f"c{n}={'x' * 500}") for n in range(99)])})
    fetch_all(site.url, site.url, logins=[site.origin], header=("Cookie: sid=1",))
    sent = site.requests[1].headers["cookie"]
    assert sent.startswith("sid=1; ") and "c98=" in sent and len(sent) < 8000


def test_a_cookie_goes_back_byte_for_byte(serve):
    site = serve({"/": Reply(200, {"Set-Cookie": 's="caf\xe9 \xa0"'})})
    fetch_all(site.url, site.url)
    assert site.requests[1].headers["cookie"] == 's="caf\xe9 \xa0"'


@pytest.mark.parametrize(
    ("attributes", "reached", "spared"),
    [
        ("", "http://a.site.co.uk:81/docs", "https://a.site.co.uk/docsx"),
        ("Path=/", "https://a.site.co.uk/?x", "https://b.a.site.co.uk/"),
        ("path=/; DOMAIN=.Site.co.uk", "https://b.site.co.uk/", "https://mysite.co.uk/"),
        ("Path=/; Secure", "https://a.site.co.uk/", "http://a.site.co.uk/"),
        ("Path=/x/; Expires=never", "https://a.site.co.uk/x/y", "https://a.site.co.uk/x"),
    ],
)
def test_a_cookie_goes_where_its_attributes_say(attributes, reached, spared):
    jar = jar_after("https://a.site.co.uk/docs/page?a/b", f"s=1; {attributes}")
    assert (jar.header_for(reached), jar.header_for(spared)) == ("s=1", "")


@pytest.mark.parametrize(
    "header", ["s=1; Domain=co.uk", "s=1; Domain=b.co.uk", "s=\r1", "s=1; Secure"]
)
def test_a_cookie_that_a_browser_would_refuse_is_refused(header):
    assert parse_set_cookie(header, "http://a.co.uk/") is None


@pytest.mark.parametrize("ending", ["Max-Age=0", "expires=Thu, 01-Jan-1970 00:00:01 GMT"])
def test_a_server_can_take_a_cookie_back(ending):
    assert jar_after("http://a.test/", "s=1", f"s=; {ending}").header_for("http://a.test/") == ""


def test_the_jar_forgets_the_longest_unused_hosts_and_the_oldest_cookies():
    jar = CookieJar(max_domains=10)
    for n in range(100):
        jar.add(parse_set_cookie(f"c{n}=1", "http://busy.test/"))
        jar.add(parse_set_cookie("s=1", f"http://h{n}.test/"))
    assert jar.header_for("http://busy.test/").count("=") == MAX_DOMAIN_COOKIES
    assert sum(bool(jar.header_for(f"http://h{n}.test/")) for n in range(100)) == 9


@pytest.mark.parametrize(
    "line", ["sid=hunter2", '[{"value": "hunter2"}]', LINE.replace("\t0", "\tx")]
)
def test_a_malformed_cookie_is_named_by_its_line_alone(cookie_file, line):
    with pytest.raises(UsageError, match="--cookies: line 3 ") as raised:
        check(Options(cookies=cookie_file(f"# comment\r\n{LINE}\r\n{line}")))
    assert "hunter2" not in str(raised.value)


def test_what_cannot_be_used_is_wrong_usage(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for options, message in [
        (Options(cookies=str(tmp_path / "sid=hunter2")), "--cookies: cannot read"),
        (Options(cookies=str(tmp_path / "pipe")), "not a pipe"),
        (Options(user="ann:hunter2", bearer="hunter2"), "--user or --bearer"),
        (Options(ca_cert=str(tmp_path / "absent")), "--ca-cert"),
    ]:
        with pytest.raises(UsageError, match=message) as raised:
            check(options)
        assert "hunter2" not in str(raised.value)
