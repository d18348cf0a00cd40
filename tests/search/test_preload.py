"""A server reads its index when it starts, so that the first queries do not wait for the disk."""

from spinrag.search.index.preload import preload
from tests.support.servers.http import page


def test_all_of_the_index_is_read_but_the_stored_fields(serve, crawl, collection):
    crawl(serve({"/": page("Dragline silk is strong.")}).url)
    sizes = {f: f.stat().st_size for f in (collection.path / "index").rglob("*") if f.is_file()}
    stored = sum(size for file, size in sizes.items() if file.suffix == ".store")
    assert 0 < stored < sum(sizes.values())
    assert preload(collection.path / "index", seconds=600) == sum(sizes.values()) - stored


def test_reading_ends_when_the_time_is_up(tmp_path):
    (tmp_path / "segment.term").write_bytes(b"terms")
    assert preload(tmp_path, seconds=0) == 0


def test_a_collection_without_an_index_is_no_error(tmp_path):
    assert preload(tmp_path / "index") == 0
