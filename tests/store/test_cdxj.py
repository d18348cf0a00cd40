"""The index of the archive, and the WACZ that carries it."""

import gzip
import io
import json
import zipfile
from hashlib import sha256

import pytest

import spinrag
from spinrag.store.archive import cdxj
from spinrag.warc.surt import surt
from tests.support.servers.http import Reply, page

KEYS = {  # as pywb 2.10 gives them
    "https://www.example.org/A/?c=2&b=1": "org,example)/a?b=1&c=2",
    "http://www2.example.org.:8080/?": "org,example:8080)/",
    "http://127.0.0.2:443/a//b/%2E/c": "2,0,0,127:443)/a/b/c",
    "http://[::1]:81/%7Ea%2520%C3%A9%23": "::1:81)/~a%20%c3%a9%23",
    "http://a.org/?a-b=1&a=2&a": "org,a)/?a&a=2&a-b=1",
    f"http://a.org/p?x=1&PHPSESSID={'f' * 32}&b": "org,a)/p?b&x=1",
    f"http://a.org/(S({'a' * 24}))/p.aspx": "org,a)/p.aspx",
    "ftp://ftp.a.org/pub/": "org,a,ftp)/pub",
    "gopher://a.org:7070/0/x/../a%3Fb": "org,a:7070)/0/a?b",
}


def test_keys_are_those_of_replay_tools():
    assert {url: surt(url) for url in KEYS} == KEYS


def entries(index, read):
    """The fields of each line, having checked it against the record that it points at."""
    lines = index.splitlines()
    assert lines == sorted(lines)
    found = [json.loads(line.split(b" ", 2)[2]) for line in lines]
    for fields in found:
        member = read(fields["filename"])[int(fields["offset"]) :][: int(fields["length"])]
        head = gzip.decompress(member).partition(b"\r\n\r\n")[0].decode()
        assert f"WARC-Target-URI: {fields['url']}\r\n" in head
        assert f"WARC-Payload-Digest: {fields['digest']}" in head
        assert ("WARC-Type: revisit" in head) == (fields["mime"] == "warc/revisit")
    return found


@pytest.fixture
def site(serve, crawl, monkeypatch):
    def home(request):
        body = page("silk", "b", "B", "a-b", "a/b", "twin", title="Home")
        return Reply(304) if "if-none-match" in request.headers else Reply(200, {"ETag": "1"}, body)

    monkeypatch.setattr(cdxj, "PAGE_ROWS", 2)
    site = serve({"/": home, "/b": "b", "/B": "B", "/a-b": "same", "/twin": "same"})
    crawl(site.url, archive=True, warc_size=2000)
    return site


def test_the_index_follows_the_archive_and_has_no_line_for_a_304(site, collection):
    path = collection.path / "archive/index.cdxj"

    def urls():
        found = entries(path.read_bytes(), lambda name: path.with_name(name).read_bytes())
        return [fields["url"] for fields in found]

    assert sorted(urls()) == sorted(site / path for path in site.paths)
    stale = path.read_bytes()
    site.routes["/b"] = "b, edited"
    collection.recrawl(all=True)
    assert (urls().count(site.url), urls().count(site / "b")) == (1, 2)
    current, inode = path.read_bytes(), path.stat().st_ino
    with collection._location.open() as db:
        cdxj.refresh(db)
        assert path.stat().st_ino == inode
        path.write_bytes(stale)
        cdxj.refresh(db)
    assert path.read_bytes() == current


def test_a_wacz_holds_what_is_committed_and_lists_no_forgotten_page(site, collection):
    collection.recrawl(all=True)
    collection.forget(site / "b")
    warcs = {path.name: path.read_bytes() for path in collection.path.glob("archive/*.warc.gz")}
    with (collection.path / "archive" / min(warcs)).open("ab") as file:
        file.write(b"half a record")
    collection.export_to(output := io.BytesIO(), "wacz")
    package = zipfile.ZipFile(output)

    def hash_of(path):
        return "sha256:" + sha256(package.read(path)).hexdigest()

    for name, data in warcs.items():
        assert package.read(f"archive/{name}") == data
        assert package.getinfo(f"archive/{name}").compress_type == zipfile.ZIP_STORED
    resources = json.loads(package.read("datapackage.json"))["resources"]
    assert {r["path"]: (r["hash"], r["bytes"]) for r in resources} == {
        entry.filename: (hash_of(entry), entry.file_size)
        for entry in package.infolist()
        if "/" in entry.filename
    }
    assert json.loads(package.read("datapackage-digest.json"))["hash"] == hash_of(
        "datapackage.json"
    )
    assert entries(package.read("indexes/index.cdx"), lambda name: package.read(f"archive/{name}"))
    _, *pages = map(json.loads, package.read("pages/pages.jsonl").splitlines())
    assert sorted(p["url"] for p in pages) == [site / path for path in ("", "B", "a-b", "twin")]
    assert [p["title"] for p in pages if p["url"] == site.url] == ["Home"]


def test_without_an_archive_there_is_no_index_and_no_wacz(serve, crawl, collection, tmp_path):
    crawl(serve({"/": "silk"}).url)
    assert not (collection.path / "archive").exists()
    with pytest.raises(spinrag.SpinragError, match="crawl --archive"):
        collection.export_to(tmp_path / "a.wacz", "wacz")
    assert not (tmp_path / "a.wacz").exists()
