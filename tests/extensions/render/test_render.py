"""Pages that scripts make."""

import os
import signal
import socket
import sys
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
from warcio import ArchiveIterator

from spinrag.extensions.render.extension import Render
from spinrag.model.errors import SpinragError
from spinrag.model.options import Options
from spinrag.report.summary import app_shell_notes
from tests.support.servers.http import Gate, Reply, in_turn, page, redirect, wait_until
from tests.support.sites import shop
from tests.support.traces import archive_files, assert_whole, traces

pytestmark = pytest.mark.slow

slow = pytest.mark.slow
LOCAL = ["127.0.0.0/8"]
SHOW = "const show = (text) => root.append(text + ' '), get = async (...a) => {" + (
    "try { show(await (await fetch(...a)).text()) } catch {} };"
)


def app(script: str = "", *sources: str, head: str = "") -> str:
    tags = "".join(f'<script src="{source}"></script>' for source in sources)
    return f'<!doctype html>{head}<div id="root"></div><script>{SHOW}{script}</script>{tags}'


def code(script: str) -> Reply:
    return Reply(headers={"Content-Type": "text/javascript"}, body=script)


def shop_routes(items: int) -> dict[str, Reply]:
    return {
        path: Reply(headers={"Content-Type": media_type}, body=body)
        for path, (media_type, body) in shop.files(items).items()
    }


@pytest.fixture
def store(collection):
    return lambda: collection._location.open()


def survivors(browsers: list[int]) -> list[str]:
    """A browser leads a process group."""
    alive = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, group, *_ = path.read_text().rpartition(")")[2].split()
        except (OSError, ValueError):
            continue
        if int(group) in browsers and state != "Z":
            alive.append(path.parent.name)
    return alive


def test_an_application_is_searchable_with_render_and_not_without(
    serve, crawl, found, collection, store, started
):
    site = serve(shop_routes(2))
    crawl(site.url)
    assert (found(shop.word_of(1)), site.pages, started()) == ([], ["/"], [])
    with store() as db:
        assert "--render" in app_shell_notes(db)[0]

    summary = crawl(render=True, per_host=1, max_pages=3)
    assert [found(shop.word_of(n)) for n in (0, 1)] == [[site / "items/0"], [site / "items/1"]]
    assert summary.pages == 3
    assert len(site.requests_for("/assets/bundle.js")) == 1
    assert collection.why(site / "items/1").detail == "rendered in a browser"
    assert started() and not survivors(started())


def test_ordinary_pages_and_challenges_start_no_browser(serve, crawl, started, fate):
    wall = app(head="<title>Just a moment...</title>")
    site = serve({"/": page("Silk", "/wall", head='<script src="/a.js"></script>'), "/wall": wall})
    crawl(site.url, render=True)
    assert (started(), site.pages, fate(site / "wall")) == ([], ["/", "/wall"], "failed blocked")


def test_one_shell_among_ordinary_pages_gets_no_hint(serve, crawl, store):
    pages = {f"/{n}": page(f"Page {n}") for n in range(6)} | {"/search": app()}
    crawl(serve({"/": page("Home", *pages), **pages}).url)
    with store() as db:
        assert app_shell_notes(db) == []


def test_one_line_says_what_to_install_before_any_request(serve, crawl, monkeypatch, tmp_path):
    site = serve({"/": page("Home")})
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "playwright", None)
    with pytest.raises(SpinragError, match=r"^--render needs .*spinrag\[render].* Chromium.*$"):
        crawl(site.url, render=True)
    assert site.paths == []


def test_the_requests_of_a_page_keep_every_rule(serve, crawl, records, collection):
    rules = "User-agent: *\nDisallow: /closed"
    cdn = serve(
        {
            "/robots.txt": rules,
            "/old.js": redirect("/lib/new.js"),
            "/lib/new.js": code("show('library')"),
            "/hop.js": redirect("/closed.js"),
            "/open": Reply(headers={"Access-Control-Allow-Origin": "*"}, body="shared"),
            "/own": "unshared",
        },
        address="127.0.0.2",
    )
    private = serve(address="127.0.0.3")
    script = f"""
        get("/closed"); get("/excluded"); get("/post", {{method: "POST"}}); get("{private.url}");
        get("/data", {{headers: {{"X-Key": "7", Accept: "text/x"}}}}); get("{cdn / "own"}");
        get("{cdn / "open"}", {{headers: {{"X-Key": "8"}}}}); new Image().src = "/picture.png";"""
    sources = (cdn / "old.js", cdn / "hop.js", cdn / "closed2.js")
    site = serve({"/robots.txt": rules, "/": app(script, *sources), "/data": "facts"})
    crawl(site.url, render=True, exclude="excluded", allow_network="127.0.0.2/32", bearer="secret")

    assert sorted(records()[site.url].text.split()) == ["facts", "library", "shared"]
    assert site.pages == ["/", "/data"]
    assert cdn.paths[0] == "/robots.txt"
    assert sorted(cdn.paths[1:]) == ["/hop.js", "/lib/new.js", "/old.js", "/open", "/own"]
    assert private.paths == []
    sent = site.requests_for("/data")[0].headers
    assert (sent["x-key"], sent["accept"], sent["authorization"]) == (
        "7",
        "text/x",
        "Bearer secret",
    )
    assert sent["user-agent"].startswith("spinrag/")
    assert not any("authorization" in request.headers for request in cdn.requests)
    assert "did not get" in collection.why(site.url).detail


@slow
def test_a_page_elsewhere_gets_nothing_from_behind_the_login(serve, crawl, found):
    site = serve({"/private.js": code("show('confidential')")})
    other = serve({"/": app("show('stranger')", site / "private.js")}, address="127.0.0.2")
    site.routes["/"] = page("Home", other.url)
    crawl(site.url, render=True, scope="any", allow_network=LOCAL, bearer="secret")
    assert (found("stranger"), site.pages) == ([other.url], ["/"])


@slow
def test_a_host_has_one_pace_for_crawl_and_browser_and_it_costs_the_page_no_time(
    serve, crawl, found
):
    pages = {f"/{n}": page(f"Page {n}") for n in range(3)}
    cdn = serve({"/": page("Home", *pages), **pages}, code("show('x')"), address="127.0.0.2")
    cdn.routes |= {"/robots.txt": None, "/sitemap.xml": None, "/9.js": code("show('last')")}
    site = serve({"/": app("", *(cdn / f"{n}.js" for n in range(10)))})
    crawl(site.url, cdn.url, render=True, delay=0.3, timeout=2)
    assert found("last") == [site.url]
    assert cdn.paths.count("/robots.txt") == 1
    assert min(b.time - a.time for a, b in pairwise(cdn.requests)) > 0.15


@slow
def test_what_is_read_is_what_a_visitor_would_see(serve, crawl, records, fate, found):
    noindex = '<meta name="robots" content="noindex">'
    parts = {
        "/shadow": app(
            "root.append('slotted'); root.attachShadow({mode: 'closed'}).innerHTML ="
            " '<p>caf\\u00e9 <slot></slot> &lt;b&gt;</p>'",
            head="<body><noscript>Please enable JavaScript</noscript>",
        ),
        "/late": app("location = '/a.zip'; setTimeout(() => show('belated'), 700)"),
        "/leaving": app("location.replace('/target')"),
        "/added": app(f"show('a'); document.head.innerHTML = '{noindex}'"),
        "/removed": app("show('b'); document.head.innerHTML = ''", head=noindex),
    }
    site = serve({"/": page("Home", *parts), "/target": page("Arrived"), **parts})
    crawl(site.url, render=True)
    assert records()[site / "shadow"].text == "café slotted <b>"
    assert found("belated") == [site / "late"]
    assert (fate(site / "leaving"), fate(site / "target")) == ("redirect moved", "indexed")
    assert fate(site / "added") == fate(site / "removed") == "fetched noindex"


@slow
def test_render_all_takes_the_pages_that_look_whole_too(serve, crawl, found):
    site = serve({"/": page("Plain words<script>document.write(' scri' + 'pted')</script>")})
    crawl(site.url)
    crawl(render_all=True)
    assert found("plain scripted") == [site.url]


@slow
def test_a_recrawl_sees_new_data_behind_the_same_shell_and_outlasts_an_outage(
    serve, crawl, collection, found
):
    def shell(request):
        is_known = "if-none-match" in request.headers
        return Reply(304) if is_known else Reply(headers={"ETag": '"1"'}, body=app("get('/data')"))

    site = serve({"/": shell, "/data": in_turn("before", Reply(500, body="sorry"), "after")})
    crawl(site.url, render=True)
    collection.recrawl(all=True)
    assert (found("after"), found("before")) == ([site.url], [])
    assert [change.kind for change in collection.changes().changes] == ["changed"]


@slow
def test_the_archive_has_the_page_as_served_and_what_the_browser_fetched(serve, crawl, collection):
    site = serve(shop_routes(0))
    crawl(site.url, render=True, archive=True)
    with next(collection.path.glob("archive/*.warc.gz")).open("rb") as file:
        bodies = {
            record.rec_headers["WARC-Target-URI"]: record.content_stream().read().decode()
            for record in ArchiveIterator(file)
            if record.rec_type == "response"
        }
    served = [bodies[site / path] for path in ("", "assets/bundle.js", "api/items")]
    assert served == [shop.SHELL, shop.BUNDLE, "[]"]


@slow
def test_the_data_that_a_page_fetched_is_pruned_and_forgotten_with_it(serve, crawl, collection):
    site = serve({"/a": app("get('/shared').then(() => get('/own?' + Math.random()))")})
    site.routes |= {"/b": app("get('/shared')"), "/shared": "zzshared"}
    site.fallback = lambda request: "zzold" if "own" in request.path else None
    crawl(site / "a", site / "b", render=True, archive=True)
    site.fallback = lambda request: "zznew" if "own" in request.path else None
    collection.recrawl(all=True, accept=True)
    collection.prune(keep_versions=1)
    assert traces(collection, "zzold") == []
    assert any("warc" in place for place in traces(collection, "zznew"))
    collection.forget(site / "a")
    assert traces(collection, "zznew") == []
    assert any("warc" in place for place in traces(collection, "zzshared"))
    assert_whole(archive_files(collection))


@slow
def test_the_browser_has_no_way_of_its_own_onto_the_network(serve, crawl, found, network, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        place = f"127.0.0.1:{unused.getsockname()[1]}"
    network.tripwire(f"http://{place}", log := tmp_path / "connections")
    (file := tmp_path / "local.js").write_text("show('leaked')")
    ways = f"""const to = "http://{place}/", socket = `new WebSocket("ws://{place}/")`;
        for (const way of [
          () => eval(socket), () => open(to), () => navigator.sendBeacon(to),
          () => new Worker(URL.createObjectURL(new Blob([socket]))),
          () => new SharedWorker(URL.createObjectURL(new Blob([`fetch("${{to}}")`]))),
          () => navigator.serviceWorker.register("/worker.js"), () => new EventSource(to),
          () => {{ const peer = new RTCPeerConnection({{iceServers: [
                     {{urls: "turn:{place}?transport=tcp", username: "a", credential: "b"}}]}});
                   peer.createDataChannel(""); peer.setLocalDescription() }},
        ]) try {{ way() }} catch {{}}
        setTimeout(() => show("tried"), 500)"""
    hints = (f'<link rel={rel} href="http://{place}/">' for rel in ("preconnect", "prefetch"))
    head = f'{"".join(hints)}<iframe src="http://{place}/"></iframe>'
    site = serve({"/": app(ways, file.as_uri(), head=head)})
    crawl(site.url, render=True, exclude=place)
    assert (found("tried"), found("leaked")) == ([site.url], [])
    assert (log.read_text(), site.pages) == ("", ["/"])


@slow
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("for (;;);", "do not end"),
        ("for (const all = []; ; ) all.push(new Uint8Array(1e7).fill(1))", "memory"),
    ],
)
def test_a_page_that_runs_wild_is_read_as_served_and_costs_no_other(
    serve, crawl, collection, found, store, monkeypatch, script, cause
):
    monkeypatch.setattr("spinrag.fetch.browser.tab.STUCK_SECONDS", 2 if "end" in cause else 20)
    monkeypatch.setattr("spinrag.fetch.browser.chromium.MEMORY_BYTES", 400_000_000)
    wild = app(script, head='<title>Wild</title><nav><a href="/tame">Next</a></nav>')
    site = serve({"/": wild, "/tame": app("show('unharmed')")})
    crawl(site.url, render=True)
    assert (found("wild"), found("unharmed")) == ([site.url], [site / "tame"])
    assert cause in collection.why(site.url).detail
    with store() as db:
        assert cause in Render.summary(db, Options(render=True), str)[0]


@slow
def test_a_browser_that_dies_costs_its_page_alone(serve, crawl, collection, found, started):
    doomed = app("get('/end')", head='<nav><a href="/next">Next</a></nav>')
    routes = {"/": doomed, "/next": app("show('unharmed')")}
    site = serve({**routes, "/end": lambda _: os.kill(started()[-1], signal.SIGKILL)})
    crawl(site.url, render=True)
    assert "crashed" in collection.why(site.url).detail
    assert found("unharmed") == [site / "next"]


@slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_browser_outlives_the_crawl(serve, cli, started, fate, ending):
    blocked = "const x = new XMLHttpRequest(); x.open('GET', '/data', false); x.send()"
    site = serve({"/": app(blocked), "/data": Gate("")})
    process = cli.start("crawl", site.url, "--render", "--delay", 0, start_new_session=True)
    site.routes["/data"].wait_for_request()
    assert survivors(started())
    os.killpg(process.pid, ending)
    assert "Traceback" not in process.communicate()[1]
    wait_until(lambda: not survivors(started()))
    site.routes["/data"].open()
    assert fate(site.url) == "queued"


def test_chromium_goes_without_its_sandbox_only_for_root_or_when_asked(
    serve, crawl, found, started, tmp_path, monkeypatch, caplog
):
    launcher = tmp_path / "bin/chromium"
    refusal = 'case "$*" in *--no-sandbox*) ;; *) echo "No usable sandbox!" >&2; exit 1;; esac\n'
    launcher.write_text(launcher.read_text().replace("exec ", refusal + "exec "))
    site = serve({"/": app("show('silk')")})
    monkeypatch.setattr("spinrag.fetch.browser.install.os", SimpleNamespace(geteuid=lambda: 1000))
    with pytest.raises(SpinragError, match="--browser-without-sandbox"):
        crawl(site.url, render=True)
    assert len(started()) == 1

    crawl(browser_without_sandbox=True)
    assert found("silk") == [site.url]
    assert "without its sandbox, because --browser-without-sandbox" in caplog.text
    monkeypatch.setattr("spinrag.fetch.browser.install.os", SimpleNamespace(geteuid=lambda: 0))
    crawl(serve({"/": app("show('web')")}).url)
    assert "without its sandbox, because it cannot have one as root" in caplog.text


def test_a_page_is_rendered_for_a_field_that_only_its_scripts_fill(
    serve, crawl, collection, records
):
    def product(name, price):
        text = f"{name} is a tea with a long story. " * 80 + f"<b id=price>{price}</b>"
        return page(text, "/black") + "<script>price.textContent = 'made'</script>"

    site = serve({"/": product("green", ""), "/black": product("black", "served")})
    crawl(site.url, field={"price": "#price"})
    crawl(render=True)
    prices = [records()[site / path].fields["price"] for path in ("/", "/black")]
    assert prices == [["made"], ["served"]]
    collection.reindex(field={"price": "#price", "stock": "#stock"})
    assert collection.recrawl(all=True).changed == 0


def test_two_workers_keep_the_pace_and_the_rules_of_a_host_that_both_load_from(serve, crawl, found):
    delay, sites = 0.2, [serve(address=f"127.0.0.{n}") for n in (1, 2)]
    shared = sites[0]  # One worker owns it and crawls its pages, and the other does not.
    shared.routes["/robots.txt"] = f"User-agent: *\nDisallow: /closed\nCrawl-delay: {delay}"
    shared.fallback = lambda request: Reply(200, {"Access-Control-Allow-Origin": "*"}, "silk")
    shared.routes["/sitemap.xml"] = None
    for number, site in enumerate(sites):
        urls = [shared / "closed", *(shared / f"data{number}x{n}" for n in range(5))]
        site.routes["/"] = app(f"show('page{number}'); {urls}.forEach((url) => get(url))")
    crawl([site.url for site in sites], render=True, workers=2, allow_network=LOCAL)
    assert len(found("silk")) == 2
    assert (len(shared.pages), "/closed" in shared.pages) == (11, False)
    assert min(b.time - a.time for a, b in pairwise(shared.requests)) > delay / 2
