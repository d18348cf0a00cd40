"""Tests the removal of records from the archive, by `forget` and for `noarchive`."""

import gzip
import os
from hashlib import sha1
from io import BytesIO

import pytest

import spinrag
from spinrag.model.network.exchange import Exchange
from spinrag.store.archive import captures, removal
from spinrag.store.archive.writer import ArchiveWriter
from tests.support.servers.http import Reply, page
from tests.support.sites.changing import article, articles
from tests.support.traces import (
    archive_files,
    assert_checkers_pass,
    assert_whole,
    edition,
    killed,
    traces,
)

NOARCHIVE = "<meta name=robots content=noarchive>"

KILL_POINTS = [
    ("os.rename", r"warc\.gz\.draft", 0),  # the first new file is written
    ("open", r"/archive$", 0),  # it has its name, and the store does not know it yet
    ("open", r"warc\.gz\.draft", 1),  # the store has switched to it
    ("os.remove", r"/spinrag-.*warc\.gz$", 2),  # some of the old files are deleted
]


@pytest.fixture
def edited(serve, crawl, recrawl):
    """A site whose page /p0 has had three versions, each archived in a file of its own."""
    site = serve(articles(3) | {"/p0": article("/p0", "zzfirst")})
    crawl(site.url, archive=True)
    for word, other in (("zzsecond", "/p1"), ("zzthird", "/p2")):
        site.routes["/p0"] = edition("/p0", word)
        site.routes[other] = edition(other, "edited")
        recrawl()
    return site


def test_forget_leaves_no_trace_of_any_version_and_spares_a_copied_collection(
    edited, collection, warc, tmp_path
):
    words = ("zzfirst", "zzsecond", "zzthird")
    twin = spinrag.Collection(tmp_path / "twin", database="")
    collection.copy(twin.path)
    shared = archive_files(twin)
    others = [r for r in warc() if r.url not in ("", edited / "p0")]
    assert all(any("wacz" in place for place in traces(collection, word)) for word in words)
    assert collection.forget(edited / "p0", dry_run=True).archived == 3
    assert len(warc(edited / "p0")) == 3

    assert collection.forget(edited / "p0").archived == 3
    assert traces(collection, *words) == []
    assert [record for record in warc() if record.url] == others
    assert b"/p0" not in archive_files(collection)["index.cdxj"]
    assert_whole(archive_files(collection))
    assert archive_files(twin) == shared


@pytest.mark.parametrize("size", [2_000, 1_500_000])
def test_revisits_of_other_urls_keep_the_payload_of_a_forgotten_one(
    serve, crawl, collection, warc, tmp_path, size
):
    image = Reply(200, {"Content-Type": "image/png"}, b"\x89PNG\r\n\x1a\n" + os.urandom(size))
    site = serve({"/": page("home")}, lambda request: image if "png" in request.path else None)
    crawl(site / "zzgone.png", archive=True)
    crawl(site / "a.png", site / "b.png")
    crawl(site / "c.png")
    collection.forget(site / "zzgone.png")
    copies = [record for name in "abc" for record in warc(site / f"{name}.png")]
    assert sorted((r.type, r.payload) for r in copies) == [
        ("response", image.body),
        *[("revisit", b"")] * 2,
    ]
    files = archive_files(collection)
    assert_whole(files)
    assert not any(b"zzgone" in gzip.decompress(d) for n, d in files.items() if "warc" in n)
    collection.mirror(tmp_path / "mirror")
    assert [path.read_bytes() for path in tmp_path.glob("mirror/**/*.png")] == [image.body] * 3


def test_earlier_copies_go_in_the_run_that_sees_noarchive(edited, collection, warc, recrawl, found):
    edited.routes["/p0"] = edition("/p0", "zzshy", NOARCHIVE)
    edited.routes["/p1"] = Reply(404, {"X-Robots-Tag": "noarchive"})
    recrawl(check_only=True)
    assert len(warc(edited / "p0")) == 3
    recrawl()
    assert (warc(edited / "p0"), found("zzshy")) == ([], [edited / "p0"])
    assert [place for place in traces(collection, "zzfirst", "zzthird") if "warc" in place] == []
    assert warc(edited / "p1")  # an error page does not speak for the page that it replaces
    assert_whole(archive_files(collection))


def test_forgetting_everything_leaves_an_empty_index_of_records(serve, crawl, collection):
    site = serve({"/": page("zzsilk"), "/robots.txt": "User-agent: *\nAllow: /"})
    crawl(site.url, archive=True)
    crawl(site / "robots.txt")
    collection.forget("*")
    assert archive_files(collection) == {"index.cdxj": b""}


def test_a_file_that_cannot_be_rewritten_is_named_and_tried_again(edited, collection, tmp_path):
    first = min((collection.path / "archive").glob("*.warc.gz"))
    away = first.rename(tmp_path / first.name)
    with pytest.raises(spinrag.SpinragError, match=f"could not be removed.*{first.name}"):
        collection.forget(edited / "p0")
    away.rename(first)
    with pytest.raises(spinrag.SpinragError, match="spinrag prune"):
        collection.export_to(tmp_path / "early.wacz")
    collection.recrawl()
    assert traces(collection, "zzfirst", "zzsecond", "zzthird") == []
    assert_whole(archive_files(collection))


def test_files_that_refer_to_each_other_lose_all_their_removed_records(serve, crawl, collection):
    """Two workers write side by side, so each file may hold a revisit of the other's record."""

    def exchange(name, body):
        head, digest = b"HTTP/1.1 200 OK\r\n\r\n", sha1(body).digest()
        return Exchange(site / name, 1e9, "", b"", head, 200, "", BytesIO(body), len(body), digest)

    site = serve({"/": page("home")})
    crawl(site.url, archive=True)
    with collection._location.open() as db:
        one, other = ArchiveWriter(db, 10**6), ArchiveWriter(db, 10**6)
        turns = [(one, b"zzx"), (other, b"zzy"), (one, b"zzy"), (other, b"zzx")]
        for number, (writer, body) in enumerate(turns):
            writer.append([exchange(f"f{number}", body)]).commit(db)
        one.close()
        other.close()
        removal.mark(db, [captures.of_url(db, site / f"f{n}")[0].id for n in range(4)])
        assert (removal.finish(db), removal.is_unfinished(db)) == ([], False)
    assert traces(collection, "zzx", "zzy") == []
    assert_whole(archive_files(collection))


def test_a_reader_follows_a_record_that_moves_while_it_is_opened(edited, collection, monkeypatch):
    with collection._location.open() as db:
        [home], doomed = captures.of_url(db, edited.url), captures.of_url(db, edited / "p0")
        look_up = captures._locate_records

        def look_up_and_then_move(*arguments):
            places = look_up(*arguments)
            removal.mark(db, [capture.id for capture in doomed])
            assert removal.finish(db) == []
            return places

        monkeypatch.setattr(captures, "_locate_records", look_up_and_then_move)
        with captures.open_capture(db, home) as copy:
            assert b"".join(copy.payload).decode() == edited.routes["/"]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["forget", "prune"])
def test_kills_leave_a_whole_archive_and_the_command_finishes(
    edited, collection, database, cli, warc, found, command
):
    arguments = ["forget", "*/p0"] if command == "forget" else ["prune", "--keep-versions", 1]
    for point in KILL_POINTS:
        assert killed(collection, database, point, *arguments), point
        assert_whole(archive_files(collection))
    assert cli(*arguments).returncode == 0
    assert traces(collection, "zzfirst", "zzsecond") == []
    assert bool(traces(collection, "zzthird")) == bool(found("zzthird")) == (command == "prune")
    assert len(warc(edited.url)) == 1
    assert not list(collection.path.glob("archive/.*"))
    assert_whole(archive_files(collection))
    assert_checkers_pass(collection)
