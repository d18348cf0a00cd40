"""The web, FTP and Gopher as one collection."""

from tests.support.servers.gopher import real_hole
from tests.support.servers.http import page


def test_a_crawl_crosses_protocols_once_its_scope_allows(serve, vsftpd, crawl, fate, found):
    archive = vsftpd({"pub/orbs.txt": "Silk from an archive.", "pub/loom.zip": b"PK"})
    site = serve({"/hidden": page("Silk that only a menu knows.")})
    menu = f"0Threads\t/threads.txt\nhBack to the web\tURL:{site / 'hidden'}\n"
    with real_hole("gophernicus", {"gophermap": menu, "threads.txt": "Silk in a hole."}) as hole:
        site.routes["/"] = page("Silk on the web.", archive.url, hole.url)
        crawl(site.url)
        assert fate(archive.url) == fate(hole.url) == "skipped scope"
        crawl(scope="host")
    assert sorted(found("silk")) == sorted(
        [site.url, site / "hidden", archive / "pub/orbs.txt", hole / "0/threads.txt"]
    )
    assert found("name:loom.zip") == [archive / "pub/loom.zip"]
