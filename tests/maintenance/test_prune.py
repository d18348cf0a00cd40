"""Tests `spinrag prune`, and how much space an unchanged page takes."""

import json
import time
from dataclasses import replace
from datetime import timedelta

import pytest

import spinrag
from spinrag.report import versions
from spinrag.store.archive import unchanged
from spinrag.store.recrawl import reachability, runs
from spinrag.web.access import AccessPolicy
from spinrag.web.server import WebServer
from tests.support.servers.http import PATIENCE_SECONDS, Reply, page, redirect, sitemap
from tests.support.sites.changing import article, articles, paths, tagged
from tests.support.traces import archive_files, assert_whole, edition, traces
from tests.web.client import Client

WORDS = ("zzone", "zztwo", "zzthree", "zzfour")


def row_counts(collection):
    with collection._location.open() as db:
        tables = ("visits", "captures", "contents", "findings", "recrawls", "warcs")
        return {table: db.value(f"SELECT count(*) FROM {table}") for table in tables}


def kept_words(collection):
    return [word for word in WORDS if traces(collection, word)]


@pytest.fixture
def history(serve, crawl, recrawl, move_clock):
    """The page /p0 has had a version for each of WORDS, ten days apart. The last is of today."""
    site = serve(articles(3) | {"/p0": edition("/p0", WORDS[0])})
    crawl(site.url, archive=True)
    for word in WORDS[1:]:
        move_clock(10)
        site.routes["/p0"] = edition("/p0", word)
        recrawl()
    return site


def test_an_unchanged_site_adds_no_row_and_no_record(serve, crawl, recrawl, collection):
    links = ["/tagged", "/plain", "/moved", "/missing"]
    site = serve({"/": article("home", links=links), "/robots.txt": "User-agent: *\nAllow: /"})
    site.routes |= {"/tagged": tagged(article("tagged")), "/plain": article("plain")}
    site.routes |= {"/moved": redirect("/plain", 301), "/sitemap.xml": sitemap(site / "plain")}
    crawl(site.url, archive=True)
    files = archive_files(collection)
    recrawl()
    counts = row_counts(collection)
    assert recrawl() == recrawl(check_only=True) == recrawl() == {}
    assert (row_counts(collection), archive_files(collection)) == (counts, files)
    assert len(site.requests_for("/plain")) == 5
    with collection._location.open() as db:  # the copy is known to have been current since
        first = versions.find_nearest_copy(db, site / "tagged", 0)
        assert versions.find_nearest_copy(db, site / "tagged", 1e11).at > first.at


def test_the_same_body_gets_a_record_if_its_headers_mean_something_else(
    serve, crawl, recrawl, warc
):
    site = serve({"/": article("home"), "/robots.txt": redirect("/a.txt")})
    crawl(site.url, archive=True)
    site.routes["/robots.txt"] = redirect("/b.txt")
    recrawl()
    assert ["/b.txt" in record.head for record in warc(site / "robots.txt")] == [False, True]


def test_the_limits_keep_a_version_if_either_does(history, collection):
    def would_remove(**limits):
        return collection.prune(dry_run=True, **limits).versions

    before = (row_counts(collection), archive_files(collection))
    assert [would_remove(keep_versions=n) for n in (None, 1, 2, 4, 9)] == [0, 3, 2, 0, 0]
    ages = ("0", "15d", timedelta(days=25), 40 * 86400, "2001-01-31")
    assert [would_remove(older_than=age) for age in ages] == [3, 2, 1, 0, 0]
    assert would_remove(keep_versions=3, older_than="15d") == 1
    assert would_remove(keep_versions=1, older_than="15d") == 2
    assert (row_counts(collection), archive_files(collection)) == before

    forecast = collection.prune(keep_versions=2, dry_run=True)
    result = collection.prune(keep_versions=2)
    assert result == replace(forecast, dry_run=False, notes=result.notes)
    assert kept_words(collection) == ["zzthree", "zzfour"]
    newest, earlier = collection.changes("100d").changes
    assert "-zzthree" in newest.diff
    assert (earlier.diff, earlier.detail) == ("", "the earlier version was pruned")
    assert_whole(archive_files(collection))


def test_all_that_reads_the_current_pages_works_as_before(
    history, collection, recrawl, found, tmp_path
):
    def mirrored(name):
        collection.mirror(tmp_path / name)
        return {p.name: p.read_bytes() for p in tmp_path.glob(f"{name}/**/*.html")}

    cursor = collection.export_to(tmp_path / "all.jsonl")
    before = (list(collection.export(all=True)), collection.census(), mirrored("mirror"))
    size = sum(map(len, archive_files(collection).values()))
    collection.prune(keep_versions=1)
    assert sum(map(len, archive_files(collection).values())) < size
    assert (kept_words(collection), found("zzfour")) == (["zzfour"], [history / "p0"])
    assert (list(collection.export(all=True)), collection.census(), mirrored("mirror")) == before
    assert mirrored("fresh") == before[2]
    assert list(collection.export(since=cursor)) == []
    assert [(c.kind, c.title) for c in collection.changes().changes] == [("changed", "On /p0")]
    with collection._location.open() as db:
        assert len(versions.versions_of(db, history / "p0")) == 1
    assert recrawl() == {}
    assert "if-none-match" in history.requests_for("/p0")[-1].headers


def test_hidden_pages_and_pending_answers_stay(serve, crawl, recrawl, collection, found, warc):
    site = serve(articles(12) | {"/p0": article("/p0", "zzhidden")})
    crawl(site.url, archive=True)
    crawl(site.url, exclude="/p0")
    site.routes |= dict.fromkeys(["/", *paths(12)], article("parked", "zzparked"))
    assert collection.recrawl(all=True).held
    collection.prune(older_than=0)
    assert (len(found("silk")), found("zzparked")) == (12, [])
    assert b"zzhidden" in warc(site / "p0")[0].payload
    assert "contents" in traces(collection, "zzhidden")
    assert warc(site.url)[0].payload.decode() == articles(12)["/"]
    recrawl(accept=True)
    assert found("zzparked")
    assert_whole(archive_files(collection))


def test_a_page_that_is_gone_expires_by_age_and_counts_once_when_it_returns(
    serve, crawl, recrawl, collection, fate
):
    site = serve(articles(3) | {"/p0": article("/p0", "zzone")})
    crawl(site.url, archive=True)
    site.routes["/p0"] = Reply(410)
    recrawl(accept=True)
    collection.prune(keep_versions=1)
    assert (fate(site / "p0").split()[0], kept_words(collection)) == ("gone", ["zzone"])
    collection.prune(older_than=0)
    assert kept_words(collection) == []
    assert [change.kind for change in collection.changes().changes] == ["gone"]
    site.routes["/p0"] = article("/p0", "zztwo")
    recrawl()
    assert (fate(site / "p0"), collection.census().servers[0].pages) == ("indexed", 4)


def test_a_page_that_goes_back_to_a_pruned_version_keeps_its_payload(
    history, collection, recrawl, warc
):
    history.routes["/p0"] = edition("/p0", "zzone")
    recrawl()
    assert warc(history / "p0")[-1].type == "revisit"
    collection.prune(keep_versions=1)
    [record] = warc(history / "p0")
    assert (record.type, record.payload.decode()) == ("response", article("/p0", "zzone"))
    assert kept_words(collection) == ["zzone"]
    assert_whole(archive_files(collection))


def test_without_limits_only_the_repeats_of_earlier_releases_go(
    history, collection, recrawl, warc, monkeypatch
):
    with monkeypatch.context() as patch:  # they wrote a record for every answer
        patch.setattr(unchanged, "split", lambda db, exchanges, is_safe: (exchanges, []))
        recrawl()
    assert {record.type for record in warc(history.url)} == {"response", "revisit"}
    diffs = [change.diff for change in collection.changes("100d").changes]
    result = collection.prune()
    assert (result.versions, result.changes) == (0, 0)
    assert [record for record in warc() if record.type == "revisit"] == []
    assert kept_words(collection) == list(WORDS)
    assert [change.diff for change in collection.changes("100d").changes] == diffs
    assert_whole(archive_files(collection))


def test_the_time_since_which_a_page_has_no_link_is_kept(serve, crawl, recrawl, collection):
    site = serve(articles(2))
    crawl(site.url)
    recrawl()
    with collection._location.open() as db:
        [page] = [url for url in reachability.link_dependent_urls(db) if url.url == site / "p0"]
        uneventful = runs.latest(db)
        reachability.mark_unlinked(db, [page.id], uneventful.id)
        runs.end(db, time.time())
        runs.begin(db, check_only=False, now=time.time())
        assert db.rows("SELECT started FROM recrawls WHERE id = ?", uneventful.id)


def test_bad_limits_and_a_running_crawl_are_refused(serve, crawl, collection):
    crawl(serve(articles(1)).url)
    for limits in [{"keep_versions": bad} for bad in (0, -1, 1.5, True)] + [
        {"older_than": bad} for bad in ("30", "soon", "", "-3d", -5, float("nan"))
    ]:
        with pytest.raises(spinrag.UsageError, match=r"--keep-versions|--older-than"):
            collection.prune(**limits)
    with collection._location.lock("crawl"):
        assert collection.prune(dry_run=True).versions == 0
        with pytest.raises(spinrag.CollectionBusyError):
            collection.prune()


@pytest.mark.slow
def test_the_command_works_beside_a_server(history, collection, cli):
    with WebServer(collection, AccessPolicy(), port=0) as server:
        get, statuses = Client(server.url), set()
        process = cli.start("prune", "--keep-versions", 2, "--json")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            statuses |= {get("/copy", url=history / path).status for path in ("p0", "p1")}
            statuses.add(get("/changes", since="100d").status)
        assert get("/api/search", q="zzfour").json["total"] == 1
    out, err = process.communicate()
    assert (statuses, json.loads(out)["versions"]) == ({200}, 2)
    assert "Removed 2 old versions" in err


def test_an_error_between_two_copies_of_a_file_makes_no_version(serve, crawl, collection, warc):
    def file(version):
        return Reply(200, {"Content-Type": "application/zip"}, b"PK\x03\x04" + version)

    site = serve({"/": page("home", "/f.zip"), "/f.zip": file(b"one")})
    crawl(site.url, archive=True)
    for answer in (file(b"two"), None, file(b"two")):
        site.routes["/f.zip"] = answer
        collection.recrawl(all=True)
    assert collection.prune(keep_versions=2).versions == 0
    assert file(b"one").body in [record.payload for record in warc(site / "f.zip")]
