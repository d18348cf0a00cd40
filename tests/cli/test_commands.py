"""The command line: results on stdout, messages on stderr, and exit codes."""

import json
import os
import re
import select
import time

import pytest

from tests.support.servers.http import PATIENCE_SECONDS, Gate, page

PAGES = {
    "/robots.txt": "User-agent: *\nDisallow: /secret",
    "/": page("home", "/orb", "/lost", "/secret", title="Spiders"),
    "/orb": page("An orb of silk.", title="Orb weavers"),
}


@pytest.fixture
def site(serve, crawl):
    """A site that has been crawled."""
    site = serve(PAGES)
    crawl(site.url)
    return site


def read_terminal(terminal: int, until: str) -> str:
    shown, deadline = b"", time.monotonic() + PATIENCE_SECONDS
    while not re.search(until.encode(), shown):
        assert select.select([terminal], [], [], max(0, deadline - time.monotonic()))[0], shown
        shown += os.read(terminal, 65536)
    return shown.decode(errors="replace")


@pytest.mark.slow
def test_crawl_then_search_needs_no_scheme_and_no_folder(serve, cli, tmp_path):
    site, no_folder = serve(PAGES), {"SPINRAG_COLLECTION": ""}
    crawled = cli("crawl", f"127.0.0.1:{site.port}", "--delay", 0, env=no_folder)
    assert (crawled.returncode, crawled.stdout) == (0, "")
    assert "3 pages" in crawled.stderr
    assert "spinrag search" in crawled.stderr
    assert "\x1b" not in crawled.stderr
    assert (tmp_path / "spinrag-data").is_dir()
    hits = cli("search", "orb", "silk", env=no_folder).stdout
    assert all(text in hits for text in ("Orb weavers", site / "orb", "An orb of silk"))


@pytest.mark.slow
def test_the_collection_option_outranks_the_environment_and_the_advice_repeats_it(
    serve, cli, collection
):
    crawled = cli("crawl", serve(PAGES).url, "--delay", 0, "-C", "my pages")
    assert "spinrag search WORDS -C 'my pages'" in crawled.stderr
    assert not collection.path.exists()
    assert json.loads(cli("-C", "my pages", "search", "silk", "--json").stdout)["total"] == 1


@pytest.mark.slow
def test_the_advice_after_max_pages_fetches_the_rest(serve, cli, collection):
    stopped = cli("crawl", serve(PAGES).url, "--delay", 0, "--max-pages", 1, "--json")
    assert (stopped.returncode, json.loads(stopped.stdout)["ending"]) == (0, "max-pages")
    advice = re.search(r"spinrag (crawl[^#]*)#", stopped.stderr)[1]
    assert cli(*advice.split()).returncode == 0
    assert collection.status().states["queued"] == 0
    assert "finished" in cli("crawl").stderr


def test_search_json_has_the_promised_fields(site, cli):
    results = json.loads(cli("search", "silk", "home", "--limit", 1, "--json").stdout)
    assert (results["total"], len(results["hits"])) == (2, 1)
    assert {"url", "title", "snippet", "score"} <= results["hits"][0].keys()


def test_a_search_without_hits_is_no_error(site, cli):
    result = cli("search", "tarantula")
    assert (result.returncode, result.stdout) == (0, "")
    assert "No page" in result.stderr


@pytest.mark.slow
def test_status_counts_states_and_reasons(site, cli):
    table = cli("status").stdout
    assert re.search(r"2 +indexed", table)
    assert re.search(r"1 +skipped +robots", table)
    assert json.loads(cli("status", "--json").stdout)["states"]["failed"] == 1


@pytest.mark.slow
def test_why_shows_the_rule_and_the_way_there(site, cli):
    answer = cli("why", site / "secret").stdout
    assert "Disallow: /secret" in answer
    assert re.search(rf"seed +{site.url}\n +link +{site / 'secret'}", answer)
    assert json.loads(cli("why", site / "lost", "--json").stdout)["status"] == 404


@pytest.mark.slow
def test_export_gives_indexed_pages_or_every_url(site, cli):
    pages = [json.loads(line) for line in cli("export").stdout.splitlines()]
    assert {page["url"]: page["text"] for page in pages} == {
        site.url: "home",
        site / "orb": "An orb of silk.",
    }
    promised = "url state reason status title text language content_type size fetched_at depth"
    assert set(promised.split()) <= pages[0].keys()
    urls = cli("export", "--all", "--format", "urls").stdout.split()
    assert {site.url, site / "lost", site / "secret"} <= set(urls)


@pytest.mark.slow
def test_export_into_a_closed_pipe_ends_quietly(serve, crawl, cli):
    crawl(serve({"/": page("silk " * 100_000)}).url)
    process = cli.start("export")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.mark.slow
def test_reindex_says_how_many_pages_it_indexed(site, cli):
    assert json.loads(cli("reindex", "--json").stdout) == {"indexed": 2}


def test_a_page_cannot_steer_the_terminal(serve, crawl, cli):
    crawl(serve({"/": page("silk \x1b[2J \x9b2J", title="a\x1b]0;title\x07")}).url)
    output = cli("search", "silk").stdout
    assert "silk" in output
    assert not set(output) & set("\x1b\x9b\x07")


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("crawl http://[oops", 2, "not a URL"),
        ("crawl mailto:me@example.org", 2, "http://"),
        ("crawl", 2, "give a URL"),
        ("crawl {dead} --max-pagse 1", 2, "--max-pages"),
        ("crawl {dead} --delay soon", 2, "--delay"),
        ("crawl {dead}", 1, "cannot be reached"),
        ("crawl {untrusted}", 1, "--ca-cert"),
        ("crawl {dead} -C file/pages", 1, "file/pages"),
        ("search silk", 1, "no collection"),
        ("search", 2, "query"),
        ("serach silk", 2, "search"),
        ("robots lint", 2, "`spinrag robots lint --help`"),
        ("demo {dead} --site-only", 2, "give no URL"),
    ],
)
@pytest.mark.slow
def test_an_error_is_one_line_and_an_exit_code(
    serve, cli, dead_url, tmp_path, arguments, code, words
):
    (tmp_path / "file").touch()
    result = cli(*arguments.format(dead=dead_url, untrusted=serve(tls=True).url).split())
    assert (result.returncode, result.stdout) == (code, "")
    [line] = result.stderr.splitlines()
    assert words in line.lower().replace("url", "URL")


@pytest.mark.slow
def test_a_terminal_shows_live_progress_and_marked_matches(serve, cli):
    pty = pytest.importorskip("pty")
    gate = Gate(None)
    site = serve({"/": page("silk", *(f"/{n}" for n in range(500)))})
    site.routes |= dict.fromkeys((f"/{n}" for n in range(500)), gate)
    terminal, other_end = pty.openpty()
    env = {"TERM": "xterm", "COLUMNS": "120", "NO_COLOR": ""}
    try:
        process = cli.start("crawl", site.url, env=env, stderr=other_end)
        shown = read_terminal(terminal, until="--delay 0 --per-host 8")
        assert re.search(r"1 done, \d+ queued, [\d.]+ pages/s, .+ left, 1 host, 0 errors", shown)
        gate.open()
        process.terminate()
        assert "\x1b[?25h" in read_terminal(terminal, until="Next[:,]")  # the cursor is back
        process.wait()
        cli.start("search", "silk", env=env, stdout=other_end)
        read_terminal(terminal, until=r"\x1b\[[\d;]+msilk\x1b\[0m")
    finally:
        os.close(terminal)
        os.close(other_end)


@pytest.mark.slow
def test_demo_crawls_and_searches_the_sample_site_and_leaves_nothing(cli, tmp_path):
    result = cli("demo")
    assert result.returncode == 0
    assert re.search(r" 1\. .+\n +http://127\.0\.0\.1:\d+/", result.stdout)
    assert "silk" in result.stdout.lower()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_demo_takes_another_site(serve, cli):
    site = serve({"/": page("An orb of silk.", title="Orb weavers")})
    assert site.url in cli("demo", site.url).stdout


@pytest.mark.slow
def test_demo_keeps_its_result_where_it_is_told_to(cli):
    assert "spinrag serve -C kept" in cli("-C", "kept", "demo").stderr
    assert json.loads(cli("search", "silk", "--json", "-C", "kept").stdout)["total"]


def test_the_advice_after_an_archive_names_mirror_and_a_collection_given_first(serve, cli):
    crawled = cli("-C", "pages", "crawl", serve(PAGES).url, "--delay", 0, "--archive")
    assert "spinrag mirror DIR -C pages" in crawled.stderr


def test_export_to_a_file_says_so(site, cli):
    assert cli("export", "-o", "pages.csv").stderr.startswith("Wrote pages.csv.\ncursor: ")


def test_reindex_can_reset_a_selector(serve, crawl, cli, collection):
    crawl(serve({"/": page("<p>silk</p><p class=ad>venom</p>")}).url, drop_selector=".ad")
    assert collection.search("venom").total == 0
    assert cli("reindex", "--reset", "drop-selector").returncode == 0
    assert collection.search("venom").total == 1
