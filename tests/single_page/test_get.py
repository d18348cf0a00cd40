"""`spinrag.get` and `spinrag get`: one page, without a collection."""

import asyncio
import json
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest

import spinrag
from tests.support.documents import pdf, word
from tests.support.servers.ftp import ls
from tests.support.servers.http import (
    PATIENCE_SECONDS,
    Gate,
    Reply,
    in_turn,
    page,
    redirect,
    sitemap,
)

ARTICLE = """<html lang=en><title>Silk | Spiders</title><meta name=author content="Ann Orb">
<nav><a href=/>Home</a></nav><main><h1>Silk</h1><p>It is <a href=/strong>strong</a>.
<h2 id=price>Price</h2><p class=price>12 euros<p class=ad>Buy now</main>"""


def refresh(target):
    return page("Moved.", head=f'<meta http-equiv="refresh" content="0; url={target}">')


def error_of(url, **options):
    with pytest.raises(spinrag.FetchError) as raised:
        spinrag.get(url, **options)
    return raised.value


@pytest.mark.slow
def test_the_result_is_what_a_crawl_and_an_export_give(serve, crawl, collection):
    files = {
        "/a.pdf": pdf("Orb webs."),
        "/a.docx": word("Funnel webs."),
        "/a.md": "# Sheet\n\nWebs",
    }
    plain = {"Content-Type": "application/octet-stream"}
    routes = {path: Reply(200, plain, body) for path, body in files.items()}
    site = serve(routes | {"/silk": ARTICLE, "/a.txt": "Tangle webs."})
    options = {"drop_selector": ".ad", "field": {"price": ".price"}}
    crawl([site / path for path in site.routes], max_depth=0, **options)
    exported = list(collection.export())
    assert len(exported) == 5
    for record in exported:
        got = spinrag.get(record.url, **options)
        expected = asdict(record) | {"fetched_at": got.fetched_at, "cursor": ""}
        assert {name: asdict(got)[name] for name in expected} == expected
        assert collection.markdown(record.url).endswith(f"---\n\n{got.markdown}\n")


def test_only_robots_txt_the_redirects_and_the_page_are_asked_for(serve):
    robots = "User-agent: *\nCrawl-delay: 200\nSitemap: /map.xml"  # waiting would time the test out
    routes = {"/old": redirect("/docs/go"), "/docs/go": refresh("/silk"), "/silk": ARTICLE}
    site = serve(routes | {"/robots.txt": robots})
    got = spinrag.get(site / "old#price", field=["price=.price"])
    assert site.paths == ["/robots.txt", "/old", "/docs/go", "/silk"]
    assert (got.url, got.title, got.fields) == (site / "silk", "Silk", {"price": ["12 euros"]})
    assert got.markdown.startswith(f"# Silk\n\nIt is [strong]({site / 'strong'}).")
    assert [link.url for link in got.links] == [site.url, site / "strong"]


def test_a_refresh_is_not_followed_from_a_real_page_or_to_the_page_itself(serve):
    long = refresh("/other").replace("Moved.", "Silk is strong. " * 30)
    site = serve({"/long": long, "/self": refresh("/self")})
    assert [spinrag.get(site / path).url for path in site.routes] == [site / "long", site / "self"]
    assert site.pages == ["/long", "/self"]


def test_a_refresh_in_noscript_is_followed_only_if_a_script_leads_to_the_same_url(serve):
    def moved(script):
        meta = '<noscript><meta http-equiv="refresh" content="1; url=2.0/"></noscript>'
        return page("Moved.", head=f"{meta}<script>{script}</script>")

    routes = {"/": moved('location.replace("2.0/" + location.hash)'), "/2.0/": ARTICLE}
    site = serve(routes | {"/app": moved('start(location.hash, "/api")')})
    assert [spinrag.get(site / path).url for path in ("", "app")] == [site / "2.0/", site / "app"]


def test_a_noindex_page_is_returned_as_nothing_is_indexed(serve):
    site = serve({"/": Reply(200, {"X-Robots-Tag": "noindex"}, page("silk"))})
    assert spinrag.get(site.url).text == "silk"


def test_a_url_without_a_scheme_gets_https_if_the_server_has_it(serve, ca_cert):
    site = serve({"/": page("silk")}, tls=True)
    assert spinrag.get(site.url.removeprefix("https://"), ca_cert=ca_cert).url == site.url


def test_robots_txt_is_obeyed_at_the_target_of_a_redirect(serve):
    closed = {"/robots.txt": "User-agent: *\nDisallow: /", "/": page("silk")}
    other = serve(closed, address="127.0.0.2")
    error = error_of(serve({"/": redirect(other.url)}).url)
    assert (error.reason, error.url, other.pages) == ("robots", other.url, [])
    assert "line 2: Disallow: /" in str(error) and "--ignore-robots" in str(error)
    assert spinrag.get(other.url, ignore_robots=True).text == "silk"


def test_a_login_goes_only_to_the_server_that_was_named(serve):
    other = serve({"/": page("silk")}, address="127.0.0.2")
    site = serve({"/": redirect(other.url)})
    assert spinrag.get(site.url, bearer="secret", header="X-Key: 1").text == "silk"
    assert site.requests[-1].headers["authorization"] == "Bearer secret"
    assert not any({"authorization", "x-key"} & set(one.headers) for one in other.requests)


def test_a_redirect_that_sets_a_cookie_may_come_back(serve):
    gate = Reply(302, {"Location": "/", "Set-Cookie": "seen=1"})
    site = serve({"/": in_turn(redirect("/gate"), page("silk")), "/gate": gate})
    assert spinrag.get(site.url).text == "silk"


@pytest.mark.parametrize(
    ("answer", "reason", "words"),
    [
        (None, "not-found", "HTTP 404"),
        (Reply(500), "server-error", "try again later"),
        (Reply(429, {"Retry-After": "200"}), "rate-limited", "try again later"),
        (Reply(302, {"Retry-After": "200", "Location": "/b"}), "rate-limited", "in 3 min"),
        (Reply(401), "login", "--user"),
        (redirect("/login"), "login", "--cookies"),
        (refresh("/login"), "login", "--cookies"),
        (redirect("file:///etc/passwd"), "protocol", "file:"),
        (Reply(200, {"Content-Type": "image/png"}, b"\x89PNG\r\n\x1a\n"), "binary", "image/png"),
        (page("silk " * 1000), "too-large", "--max-size"),
        (page(""), "empty", "--render"),
        (Reply(200, {"Content-Type": "text/xml"}, sitemap("/b")), "sitemap", "spinrag crawl"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_failure_names_its_cause_after_one_request(serve, answer, reason, words):
    site = serve({"/a": answer})
    error = error_of(site / "a", max_size="2kB")
    assert (error.reason, words in str(error)) == (reason, True), error
    assert site.paths == ["/robots.txt", "/a"]


def test_endless_redirects_end(serve):
    site = serve({"/a": redirect("/b"), "/b": refresh("/a")}, lambda r: redirect(r.path + "x"))
    site.routes["/robots.txt"] = Reply(404)
    assert [error_of(site / path).reason for path in "ac"] == ["redirect-loop"] * 2


def test_a_server_that_gives_no_answer_is_named_as_the_cause(serve, dead_url):
    assert error_of(dead_url).reason == "unreachable"
    assert error_of(serve({"/robots.txt": Reply(503)}).url).reason == "robots-unreachable"
    error = error_of(serve({"/": (gate := Gate(None))}).url, timeout=0.3)
    gate.open()
    assert "--timeout" in str(error)


def test_an_option_of_a_crawl_is_refused(dead_url):
    with pytest.raises(spinrag.UsageError, match="--archive is an option of a crawl"):
        spinrag.get(dead_url, archive=True)


def test_ftp_and_gopher_give_files_and_listings(scripted_ftp, serve_gopher):
    ftp = scripted_ftp({"/": ls("a.txt", "*b*.zip"), "/a.txt": "Silk by FTP."})
    hole = serve_gopher({"": "0Threads\t/threads.txt\n", "/threads.txt": "Silk in a hole."})
    assert spinrag.get(ftp / "a.txt").text == "Silk by FTP."
    assert spinrag.get(hole / "0/threads.txt").text == "Silk in a hole."
    assert f"[a.txt]({ftp / 'a.txt'})" in (listing := spinrag.get(ftp.url).markdown)
    assert r"- [\*b\*.zip](" in listing
    assert [link.url for link in spinrag.get(hole.url).links] == [hole / "0/threads.txt"]


def test_it_works_inside_an_event_loop_and_from_threads(serve):
    site = serve(fallback=lambda request: page(request.path))

    async def in_loop():
        return spinrag.get(site / "loop").text

    assert asyncio.run(in_loop()) == "/loop"
    with ThreadPoolExecutor(4) as threads:
        pages = threads.map(spinrag.get, [site / name for name in "abcd"])
        assert [one.text for one in pages] == ["/a", "/b", "/c", "/d"]


def test_no_file_is_written_even_for_a_moment(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    site = serve({"/": lambda _: page(f"{len(list(tmp_path.iterdir()))} files")})
    assert spinrag.get(site.url, user="ann:secret").text == "0 files"
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_command_prints_each_format_safely_and_a_failure_on_standard_error(serve, cli):
    site = serve({"/a.txt": "Silk\x1b[2J\x9b\r\nthread", "/": ARTICLE})
    assert cli("get", site.url).stdout.startswith("# Silk\n")
    for format in ("markdown", "text", "json"):
        out = cli("get", site / "a.txt", "--format", format).stdout
        assert "thread" in out and not {"\x1b", "\x9b"} & set(out)
    done = cli("get", site.url, "--field", "price=.price", "--field", "size=.size")
    assert json.loads(done.stdout)["fields"] == {"price": ["12 euros"], "size": []}
    [note] = done.stderr.splitlines()
    assert note.startswith("- The field size matched nothing")
    done = cli("get", site / "absent")
    assert (done.returncode, done.stdout, "HTTP 404" in done.stderr) == (1, "", True)


@pytest.mark.slow
def test_ctrl_c_ends_the_command_and_leaves_no_file(serve, cli, tmp_path, ca_cert):
    site = serve({"/": (gate := Gate(None))})
    process = cli.start("get", site.url, "--ca-cert", ca_cert, env={"TMPDIR": str(tmp_path)})
    gate.wait_for_request()
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=PATIENCE_SECONDS) == ("", "")
    gate.open()
    assert (process.returncode, list(tmp_path.iterdir())) == (130, [])


def test_a_web_page_loads_no_heavy_module(serve):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "spinrag",
        "get",
        serve({"/": ARTICLE}).url,
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    heavy = """tantivy numpy fastapi starlette uvicorn jinja2 rich typer pydantic markdown_it
        filelock pypdfium2 playwright psycopg boto3 ray mcp spinrag.search spinrag.collection"""
    assert "pycurl" in loaded and done.stdout.startswith("# Silk")
    assert loaded & set(heavy.split()) == set()


def test_a_login_that_a_redirect_left_behind_is_explained(serve):
    target = serve({"/a": Reply(401)}) / "a"
    error = error_of(serve({"/a": redirect(target)}) / "a", user="ann:silk")
    assert (error.reason, error.url) == ("login", target)
    assert "ask for that URL itself and give --user" in str(error)


def test_the_error_of_an_extension_promises_no_later_run(serve):
    class Failing(spinrag.Extension):
        def change_page(self, page):
            raise KeyError("price")

    error = error_of(serve({"/a": ARTICLE}) / "a", extensions=[Failing()])
    assert (error.reason, "KeyError: 'price'" in str(error)) == ("extension-error", True)
    assert "next run" not in str(error)
