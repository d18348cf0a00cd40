"""The trap in both its forms, called as a server would."""

import asyncio
import gzip
import inspect
import itertools
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from wsgiref.util import setup_testing_defaults
from wsgiref.validate import validator

import pytest
from protego import Protego

from spinrag import Robots, SpiderTrap, UsageError
from spinrag.siteowner.trap import blocklist
from spinrag.siteowner.trap.clients import Client
from spinrag.siteowner.trap.robots_txt import with_trap

TRAP = "/spider-trap/"
ROBOT, PERSON, PROXY = "93.184.216.1", "93.184.216.2", "10.0.0.1"  # never connected to
RULES = b"User-agent: *\nDisallow: /private\n"


def home(method, path, headers):
    return 200, {}, [b"home"]


def by_wsgi(site, **options):
    def app(environ, start_response):
        sent = {k[5:].lower().replace("_", "-"): v for k, v in environ.items() if k[:5] == "HTTP_"}
        status, headers, chunks = site(environ["REQUEST_METHOD"], environ["PATH_INFO"], sent)
        start_response(f"{status} So", [("Content-Type", "text/plain"), *headers.items()])
        yield from chunks

    trap = validator(SpiderTrap(app, **options))

    def ask(path, peer=ROBOT, method="GET", **headers):
        environ = {f"HTTP_{name.upper()}": value for name, value in headers.items()}
        environ |= {"REQUEST_METHOD": method, "PATH_INFO": path, "REMOTE_ADDR": peer}
        environ |= {"SCRIPT_NAME": "", "QUERY_STRING": ""}
        setup_testing_defaults(environ)
        head = []
        chunks = trap(environ, lambda *start: head.extend(start))
        body = b"".join(chunks)
        chunks.close()
        return int(head[0][:3]), {key.lower(): value for key, value in head[1]}, body

    return ask


def by_asgi(site, **options):
    async def app(scope, receive, send):
        await receive()
        sent = {key.decode(): value.decode() for key, value in scope["headers"]}
        status, headers, chunks = site(scope["method"], scope["path"], sent)
        raw = [(key.encode(), value.encode()) for key, value in headers.items()]
        await send({"type": "http.response.start", "status": status, "headers": raw})
        for chunk in chunks:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})

    trap = SpiderTrap(app, **options)

    def ask(path, peer=ROBOT, method="GET", **headers):
        raw = [(key.replace("_", "-").encode(), value.encode()) for key, value in headers.items()]
        scope = {"type": "http", "method": method, "path": path, "headers": raw}
        sent = []

        async def send(message):
            sent.append(message)

        async def receive():
            return {"type": "http.request"}

        asyncio.run(trap(scope | {"client": (peer, 1)}, receive, send))
        head = {key.decode().lower(): value.decode() for key, value in sent[0]["headers"]}
        return sent[0]["status"], head, b"".join(one.get("body", b"") for one in sent)

    return ask


@pytest.fixture(params=[by_wsgi, by_asgi])
def wrap(request):
    return request.param


def links(reply):
    return re.findall('href="(.*?)"', reply[2].decode())


def walk_in(ask, peer=ROBOT, **headers):
    ask(links(ask(TRAP, peer, **headers))[0], peer, **headers)


@pytest.mark.parametrize("headers", [{}, {"referer": "http://Site.example/a"}])
def test_entering_is_enough_to_be_blocked(wrap, headers):
    ask = wrap(home, block_for=60)
    assert ask(TRAP, host="site.example:8000", **headers)[0] == 200
    assert (ask("/")[0], ask("/", PERSON)[0]) == (429, 200)


@pytest.mark.parametrize(
    "headers", [{"referer": "http://example/"}, {"accept": "image/webp,*/*"}], ids=str
)
def test_a_client_that_another_site_sent_is_blocked_only_if_it_goes_on(wrap, headers):
    ask = wrap(home, block_for=60)
    ask(TRAP, sec_fetch_site="cross-site")
    entrance = ask(TRAP, host="site.example", **headers)
    assert ask("/")[0] == 200
    ask(links(entrance)[0], host="site.example", **headers)
    assert ask("/")[0] == 429


def test_the_kind_of_application_is_recognised_or_can_be_told():
    class Asgi:
        async def __call__(self, *arguments): ...

    def is_asgi(app, **options):
        return inspect.iscoroutinefunction(SpiderTrap(app, **options).__call__)

    assert is_asgi(Asgi())
    assert is_asgi(partial(Asgi().__call__))
    assert is_asgi(lambda scope, receive, send: None)
    assert is_asgi(lambda *arguments: None, interface="asgi")
    assert not is_asgi(lambda environ, start_response, extra=None: None)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_an_application_may_name_types_that_only_a_type_checker_imports():
    def wsgi(environ: Environment, start_response): ...  # noqa: F821

    def asgi(scope: Scope, receive, send): ...  # noqa: F821

    assert not inspect.iscoroutinefunction(SpiderTrap(wsgi).__call__)
    assert inspect.iscoroutinefunction(SpiderTrap(asgi).__call__)


@pytest.mark.parametrize(
    "wrong",
    [
        *({"path": path} for path in ("/", "trap", "/a/../", '/"><b>', "/a\nAllow: /")),
        *({"block_for": -1}, {"block_for": "1h"}, {"proxies": ["nginx"]}, {"interface": "cgi"}),
    ],
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(UsageError, match=next(iter(wrong))):
        SpiderTrap(home, **wrong)


def test_it_loads_none_of_the_crawler():
    code = "import sys; from spinrag import SpiderTrap; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"pycurl", "tantivy", "typer", "fastapi", "apsw", "spinrag.crawl"}


@pytest.mark.parametrize("choice", [0, 1])
def test_the_calendar_and_the_folders_go_on_in_small_marked_pages(choice):
    ask = by_wsgi(home)
    path, seen = links(ask(TRAP))[choice], set()
    for _ in range(200):
        seen.add(path)
        status, headers, body = reply = ask(path)
        assert (status, headers["x-robots-tag"]) == (200, "noindex,nofollow")
        assert b'content="noindex,nofollow"' in body
        assert len(body) < 3000
        path = links(reply)[-1]
    assert len(seen) == 200
    assert max(map(len, seen)) < 256


def test_nothing_of_an_odd_request_comes_back(wrap):
    ask = wrap(home)
    for odd in ("<script>/<script>", "\xe9/folders/<script>/", f"x/calendar/{'9' * 5000}/01/"):
        assert ask(TRAP + odd) == ask(TRAP)
    assert ask(TRAP, method="HEAD") == (200, ask(TRAP)[1], b"")
    assert ask(TRAP, method="POST")[0] == 405
    assert ask("/spider-trapdoor")[2] == b"home"


def test_a_robot_that_goes_on_is_blocked_for_the_time_but_not_from_robots_txt(wrap, monkeypatch):
    ask = wrap(home, block_for=60)
    monkeypatch.setattr(blocklist, "monotonic", lambda: 100)
    walk_in(ask)
    monkeypatch.setattr(blocklist, "monotonic", lambda: 130)
    status, headers, _ = ask("/")
    assert (status, headers["retry-after"], headers["cache-control"]) == (429, "30", "no-store")
    assert ask("/", x_forwarded_for=PERSON, user_agent="new")[0] == 429
    assert ask("/robots.txt")[0] == ask("/", PERSON)[0] == 200
    monkeypatch.setattr(blocklist, "monotonic", lambda: 161)
    assert ask("/")[0] == 200


def test_by_default_it_only_logs_and_each_event_once(wrap, caplog):
    ask = wrap(home)
    for _ in range(3):
        walk_in(ask, user_agent="Rude\x1b[2J")
    assert ask("/")[0] == 200
    assert len(caplog.messages) == 2
    assert all(ROBOT in line and r"Rude\x1b" in line for line in caplog.messages)


def test_a_lenient_trap_spares_a_polite_robot_with_an_old_robots_txt(wrap):
    ask = wrap(home, block_for=60, lenient=True)
    assert [ask(path)[0] for path in (TRAP, TRAP, "/")] == [200] * 3


def test_links_that_another_page_plants_block_nobody_in_a_lenient_trap(wrap):
    ask = wrap(home, block_for=60, lenient=True)
    for planted in links(ask(TRAP, ROBOT)):
        ask(planted, PERSON)
    own = links(ask(TRAP, PERSON))[0]
    ask(own, PERSON, sec_purpose="prefetch")
    ask(own, PERSON, sec_fetch_dest="image")
    ask(own, PERSON, sec_fetch_site="cross-site")
    assert ask("/", PERSON)[0] == 200


@pytest.mark.parametrize("proxies", [None, [], [PROXY]])
def test_a_forger_blocks_only_itself(wrap, proxies):
    ask = wrap(home, block_for=60, proxies=proxies)
    walk_in(ask, x_forwarded_for=PERSON)
    assert ask("/", x_forwarded_for=PERSON)[0] == 429
    assert ask("/", PERSON)[0] == ask("/", PROXY, x_forwarded_for=PERSON)[0] == 200


@pytest.mark.parametrize("proxies", [None, ["10.0.0.0/8"]])
@pytest.mark.parametrize("proxy", [PROXY, ""])
def test_behind_a_proxy_the_last_untrusted_hop_is_blocked(wrap, proxies, proxy):
    ask = wrap(home, block_for=60, proxies=proxies)
    walk_in(ask, proxy, x_forwarded_for=f"{PERSON}, {ROBOT}:4711")
    assert ask("/", proxy, x_forwarded_for=ROBOT)[0] == 429
    assert ask("/", proxy, x_forwarded_for=PERSON)[0] == ask("/", proxy)[0] == 200


@pytest.mark.parametrize("proxies", [None, [PROXY]])
def test_a_silent_proxy_is_not_blocked_for_everybody(wrap, proxies):
    ask = wrap(home, block_for=60, proxies=proxies)
    walk_in(ask, PROXY, user_agent="Wget")
    assert ask("/", PROXY, user_agent="Firefox")[0] == 200


def test_a_chain_of_proxies_may_use_another_header_and_ipv6_counts_by_network(wrap):
    ask = wrap(home, block_for=60, proxies="10.0.0.0/8", forwarded_header="Forwarded")
    walk_in(ask, PROXY, forwarded='for="[2001:db8::1]:80";proto=https, for=10.0.0.2')
    assert ask("/", "2001:db8::2")[0] == 429
    assert ask("/", "2001:db8:1::1")[0] == 200


def test_processes_with_one_secret_know_each_others_links():
    one, other = (by_wsgi(home, block_for=60, lenient=True, secret="shared") for _ in range(2))
    other(links(one(TRAP))[0])
    assert other("/")[0] == 429


def test_the_set_of_clients_stays_bounded_under_many_threads(monkeypatch):
    monkeypatch.setattr(blocklist, "MAX_CLIENTS", 50)
    blocked, clients = blocklist.ExpiringClients(600), [Client(str(n)) for n in range(1000)]
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(blocked.add, clients))
    assert sum(blocked.seconds_left(client) > 0 for client in clients) == 50


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"User-agent: a\nDisallow:\n\nUser-agent: b\nUser-agent: c\nDisallow: /private",
        b"\xef\xbb\xbfuser-agent: *\rallow: /\r\ruser-agent: b # last",
        b"User-agent: a\nCrawl-delay: 5\n\nUser-agent: b\nDisallow: /private\n",
        b"Disallow: /private\nUser-agent: a\nDisallow: /\nAllow: /spider-trap/\n",
        b"User-agent: *\nAllow: /spider-trap/x/calendar/\nUser-agent: a\nAllow: /*/calendar/*/01/$",
    ],
)
def test_every_group_closes_the_trap_and_says_the_rest_as_before(text):
    amended, agents = with_trap(text, TRAP), ("a", "b", "c", "other")
    for agent, path in itertools.product(agents, (TRAP, f"{TRAP}x/calendar/2025/01/")):
        assert not Robots.parse(amended).allows(path, agent)
        assert not Protego.parse(amended.decode()).can_fetch(path, agent)
    for agent, path in itertools.product(agents, ("/", "/private", "/x/calendar/2025/01/")):
        assert Robots.parse(amended).allows(path, agent) == Robots.parse(text).allows(path, agent)
        assert Robots.parse(amended).crawl_delay(agent) == Robots.parse(text).crawl_delay(agent)


def conditional(method, path, headers):
    if method == "HEAD" or headers.keys() & {"if-none-match", "range"}:
        return 304, {}, []
    return 200, {"ETag": '"1"', "Content-Length": str(len(RULES))}, [RULES]


def moved(method, path, headers):
    return (
        (200, {}, [RULES]) if path == "/static/r.txt" else (302, {"Location": "static/r.txt"}, [])
    )


@pytest.mark.parametrize(
    "site",
    [
        conditional,
        moved,
        lambda *_: (200, {"Content-Encoding": "gzip"}, [gzip.compress(RULES)]),
        lambda *_: (200, {}, [bytes([byte]) for byte in RULES]),
        lambda *_: (200, {}, [RULES.decode().encode("utf-16")]),
        lambda *_: (200, {}, itertools.chain([RULES], itertools.repeat(b"#" * 9999 + b"\n"))),
    ],
    ids=["conditional", "moved", "gzipped", "streamed", "wide", "endless"],
)
def test_the_sites_rules_are_kept_however_they_are_served(wrap, site):
    ask = wrap(site)
    status, headers, body = ask("/robots.txt", if_none_match='"1"', range="bytes=0-1")
    assert (status, headers["content-length"]) == (200, str(len(body)))
    assert not headers.keys() & {"etag", "content-encoding"}
    allows = partial(Robots.parse(body).allows, agent="any")
    assert [allows(path) for path in ("/", "/private", TRAP)] == [True, False, False]
    assert ask("/robots.txt", method="HEAD") == (200, headers, b"")


@pytest.mark.parametrize(("given", "sent"), [(404, 200), (403, 200), (200, 200), (503, 503)])
def test_a_missing_file_is_supplied_but_a_failure_stays_one(wrap, given, sent):
    status, _, body = wrap(lambda *_: (given, {}, [b"<html>Sorry"]))("/robots.txt")
    assert status == sent
    assert b"Sorry" not in body
    assert not Robots.parse(body).allows(TRAP, "any")


def test_half_a_file_is_not_served_as_the_whole(wrap):
    def chunks():
        yield b"User-agent: *\n"
        raise OSError

    assert wrap(lambda *_: (200, {}, chunks()))("/robots.txt")[0] == 500


@pytest.mark.parametrize(
    ("status", "name", "value"),
    [(302, "location", "https://cdn.example/r.txt"), (200, "x-accel-redirect", "/r.txt")],
)
def test_a_file_out_of_reach_is_left_alone_with_a_warning(wrap, caplog, status, name, value):
    reply = wrap(lambda *_: (status, {name: value}, []))("/robots.txt")
    assert (reply[0], reply[1][name]) == (status, value)
    assert f"add `Disallow: {TRAP}`" in caplog.text


@pytest.mark.slow
def test_it_serves_as_middleware_of_fastapi_over_a_static_file(tmp_path):
    from fastapi import FastAPI
    from fastapi.staticfiles import StaticFiles

    (tmp_path / "robots.txt").write_bytes(RULES)
    app, sent = FastAPI(), []
    app.mount("/", StaticFiles(directory=tmp_path))
    app.add_middleware(SpiderTrap, path="/maze")

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "GET", "path": "/robots.txt", "headers": []}
    asyncio.run(app(scope | {"extensions": {"http.response.pathsend": {}}}, asyncio.Future, send))
    assert b"Disallow: /maze/\nDisallow: /private" in sent[1]["body"]
