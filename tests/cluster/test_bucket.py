"""--archive-to."""

import gzip
import io
import json
import os
import zipfile
from itertools import count
from pathlib import Path

import pytest
from obstore.store import S3Store
from warcio import ArchiveIterator

import spinrag
from spinrag.store.archive.ownership import OWNER_OBJECT, SHARED_OBJECT
from spinrag.store.archive.s3 import Bucket
from tests.maintenance.verify.damage import add_routes, holdings
from tests.support import services
from tests.support.servers.http import page
from tests.support.stores import require_service
from tests.support.traces import assert_whole, edition, killed, traces

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(400), pytest.mark.xdist_group("s3")]

_numbers = count()


@pytest.fixture(scope="module")
def keys():
    require_service("weed")
    with services.s3() as environment, pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        Bucket("s3://webs").check()  # the first write makes the server find room
        yield


@pytest.fixture
def prefix(keys):
    return f"s3://webs/crawl-{next(_numbers)}"


def objects(prefix):
    store = S3Store.from_url(prefix, client_options={"allow_http": True})
    names = [entry["path"] for some in store.list() for entry in some]
    return {name: bytes(store.get(name).bytes()) for name in names if not name.startswith(".")}


def archived(prefix):
    """The URLs that the index names, each of which must lead to its record."""
    files, urls = objects(prefix), set()
    for line in files.pop("index.cdxj").decode().splitlines():
        entry = json.loads(line.split(" ", 2)[2])
        data = files[entry["filename"]][int(entry["offset"]) :][: int(entry["length"])]
        record = next(ArchiveIterator(io.BytesIO(data), check_digests="raise"))
        record.content_stream().read()
        assert record.rec_headers["WARC-Target-URI"] == entry["url"]
        urls.add(entry["url"])
    assert all(map(gzip.decompress, files.values()))
    return urls


@pytest.mark.parametrize("is_shared", [True, False])
def test_the_files_go_to_the_bucket_and_are_read_from_there(
    web, collection, on_sqlite, prefix, tmp_path, is_shared
):
    pages = collection if is_shared else on_sqlite
    pages.crawl(web.seeds, delay=0, archive_to=prefix, warc_size="10kB")
    assert len(objects(prefix)) > 3
    assert archived(prefix) >= web.urls
    assert not list(pages.path.glob("archive/*.gz"))
    assert pages.mirror(tmp_path / "mirror").pages >= len(web.urls)
    pages.export_to(tmp_path / "all.wacz")
    with zipfile.ZipFile(tmp_path / "all.wacz") as wacz:
        packed = {name[8:]: wacz.read(name) for name in wacz.namelist() if "archive/" in name}
    assert packed == {name: data for name, data in objects(prefix).items() if "warc" in name}


def test_what_a_dead_worker_never_uploaded_is_fetched_again(web, start_two, collection, prefix):
    first, second = start_two("--archive-to", prefix)
    first.kill()
    web.summary_of(second)
    assert any(len(site.requests_for("/")) == 2 for site in web.sites)
    assert archived(prefix) >= web.urls
    web.check(collection)


def test_a_bucket_that_comes_later_gets_the_earlier_files(
    serve, crawl, collection, database, prefix, tmp_path
):
    site = serve({"/": page("silk", "/a"), "/a": page("dew")})
    crawl(site.url, archive=True, max_pages=1)
    crawl(site.url, archive_to=prefix)
    assert archived(prefix) >= {site.url, site / "a"}
    elsewhere = spinrag.Collection(tmp_path / "elsewhere", database=database)
    for _ in range(2):
        assert elsewhere.mirror(tmp_path / "mirror").pages >= 2
    collection.forget(site / "a")  # its file may be in the folder as well as in the bucket
    assert traces(collection, "<p>dew", bucket=objects(prefix)) == []


def test_forget_and_prune_rewrite_the_bucket_and_survive_a_kill(
    serve, crawl, collection, database, prefix
):
    site = serve({"/": page("home", "/a", "/b"), "/a": page("zzsecret")})
    site.routes["/b"] = edition("/b", "zzold")
    crawl(site.url, archive_to=prefix)
    site.routes["/b"] = edition("/b", "zznewer")
    collection.recrawl(all=True)
    for point in [
        ("os.remove", r"warc\.gz\.draft", 0),  # the new file is uploaded, and not yet in the store
        ("os.rename", r"/\.spinrag-", 0),  # it is in the store, and not yet in the index
    ]:
        assert killed(collection, database, point, "forget", site / "a")
        assert_whole(objects(prefix))
    collection.forget(site / "a")
    assert traces(collection, "zzsecret", bucket=objects(prefix)) == []
    assert any("bucket/" in place for place in traces(collection, "zzold", bucket=objects(prefix)))
    collection.prune(keep_versions=1)
    assert traces(collection, "zzold", bucket=objects(prefix)) == []
    assert_whole(objects(prefix))
    assert archived(prefix) >= {site.url, site / "b"}
    assert not list(collection.path.glob("archive/*.gz*"))


def test_wrong_keys_are_told_before_anything_is_fetched(serve, crawl, prefix, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    site = serve({"/": page("silk")})
    with pytest.raises(spinrag.SpinragError, match=f"cannot write to {prefix}.*403"):
        crawl(site.url, archive_to=prefix)
    assert not site.requests


def test_a_damaged_or_missing_object_is_made_good(serve, crawl, collection, prefix, tmp_path):
    add_routes(site := serve(), pages=4)
    crawl(site.url, archive_to=prefix)
    whole, urls = holdings(collection, tmp_path / "mirror"), archived(prefix)
    store = S3Store.from_url(prefix, client_options={"allow_http": True})
    for harm in (
        lambda data: data[:2000] + bytes(4096) + data[6096:],
        lambda data: data[:9000],
        None,
    ):
        name, data = max(objects(prefix).items(), key=lambda item: len(item[1]))
        store.put(name, harm(data)) if harm else store.delete(name)
        assert f"{prefix}/{name}" in collection.verify().damage[0].message
        with pytest.raises(spinrag.SpinragError, match="spinrag verify"):
            collection.export_to(collection.path.with_name("out.wacz"))
        kept = [Path(path).read_bytes() for path in collection.verify(repair=True).set_aside]
        assert (kept, name in objects(prefix)) == ([harm(data)] if harm else [], False)
        collection.recrawl()
        assert (
            collection.verify().ok,
            holdings(collection, tmp_path / "mirror"),
            archived(prefix),
        ) == (True, whole, urls)


@pytest.mark.parametrize("general", [None, "dead"])
def test_the_endpoint_for_s3_alone_comes_first_and_may_be_plain_http(
    serve, crawl, prefix, dead_url, monkeypatch, general
):
    site = serve({"/": page("silk")})
    with monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL_S3", os.environ["AWS_ENDPOINT_URL"])
        patch.delenv("AWS_ENDPOINT_URL")
        if general:
            patch.setenv("AWS_ENDPOINT_URL", dead_url.replace("http:", "https:"))
        crawl(site.url, archive_to=prefix)
    assert site.url in archived(prefix)


@pytest.mark.parametrize("has_owner", [True, False], ids=["claimed", "of an older release"])
def test_a_second_collection_under_one_prefix_is_refused(
    serve, crawl, on_sqlite, prefix, has_owner
):
    first, second = serve({"/": page("silk", "/a"), "/a": page("web")}), serve({"/": page("dew")})
    crawl(first.url, archive_to=prefix, max_pages=1)
    if not has_owner:
        Bucket(prefix).delete(OWNER_OBJECT)
    before = objects(prefix)
    with pytest.raises(spinrag.SpinragError, match="archive of another collection"):
        on_sqlite.crawl(second.url, delay=0, archive_to=prefix)
    assert (objects(prefix), second.requests) == (before, [])
    crawl(max_pages=None)
    assert archived(prefix) >= {first.url, first / "a"}


def test_of_two_commands_that_claim_a_prefix_at_once_only_one_wins(prefix):
    bucket = Bucket(prefix)
    assert [bucket.create(OWNER_OBJECT, name) for name in (b"one", b"two")] == [True, False]
    assert bucket.open_if_readable(OWNER_OBJECT).read() == b"one"


@pytest.mark.parametrize("goes_on", ["source", "copy"])
def test_after_a_copy_the_first_to_go_on_keeps_the_prefix(
    serve, on_sqlite, collection, database, prefix, tmp_path, goes_on
):
    site = serve({"/": page("silk", "/a"), "/a": page("dew")})
    on_sqlite.crawl(site.url, delay=0, archive_to=prefix, max_pages=1)
    on_sqlite.copy(database)
    first, other = (on_sqlite, collection) if goes_on == "source" else (collection, on_sqlite)
    first.crawl(max_pages=None)
    with pytest.raises(spinrag.SpinragError, match="archive of another collection"):
        other.crawl(max_pages=None)
    assert archived(prefix) >= {site.url, site / "a"}
    assert other.mirror(tmp_path / "mirror").pages >= 1

    other.crawl(max_pages=None, archive_to=f"{prefix}-other")
    assert other.mirror(tmp_path / "mirror").pages >= 2


def test_forget_deletes_no_file_that_a_copy_still_reads(
    serve, on_sqlite, collection, database, prefix, tmp_path
):
    site = serve({"/": page("silk", "/a"), "/a": page("zqxjkvbw")})
    on_sqlite.crawl(site.url, delay=0, archive_to=prefix)
    on_sqlite.copy(database)
    with pytest.raises(spinrag.SpinragError, match=f"was not deleted.*{SHARED_OBJECT}"):
        collection.forget(site / "a")
    assert site / "a" not in archived(prefix)
    assert on_sqlite.mirror(tmp_path / "mirror").pages == 2

    Bucket(prefix).delete(SHARED_OBJECT)
    collection.forget(site / "a")
    files = [gzip.decompress(data) for name, data in objects(prefix).items() if "warc" in name]
    assert b"silk" in b"".join(files)
    assert b"zqxjkvbw" not in b"".join(files)
