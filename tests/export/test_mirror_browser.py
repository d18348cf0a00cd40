"""A mirror, opened from disk in Chromium."""

import gzip
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support.cli import require
from tests.support.servers.http import Reply, redirect
from tests.web.sealed import SealedNetwork
from tests.web.test_browser import QUIET

SQUARE = '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>'
HOME = """<!doctype html><base href="/assets/">
<meta http-equiv="Content-Security-Policy" content="default-src http:">
<link rel=stylesheet href="style?v=1" crossorigin><script src="app.js" defer crossorigin></script>
<h1>Привет</h1><img srcset="moved 1x"><iframe src="/frame"></iframe>
<a href="/docs/Next?page=2#end">next</a>"""


def typed(media_type, body, **headers):
    return Reply(headers={"Content-Type": media_type, **headers}, body=body)


@pytest.mark.slow
def test_a_mirror_shows_from_disk_as_the_site_did(serve, crawl, collection, tmp_path):
    other = serve({"/far": typed("image/svg+xml", SQUARE)}, address="127.0.0.2")
    style = gzip.compress(
        f'@import "deep/more"; body {{ background: url({other / "far"}) }}'.encode()
    )
    site = serve(
        {
            "/docs/": typed("text/html; charset=koi8-r", HOME.encode("koi8-r")),
            "/docs/Next?page=2": "<p id=end>the end",
            "/frame": "<p>framed",
            "/assets/style?v=1": typed("text/css", style, **{"Content-Encoding": "gzip"}),
            "/assets/deep/more": typed("text/css", "h1 { color: rgb(1, 2, 3) }"),
            "/assets/app.js": typed(
                "text/javascript; charset=koi8-r", "document.title = 'Мир'".encode("koi8-r")
            ),
            "/assets/moved": redirect("/square"),
            "/square": typed("image/svg+xml", SQUARE),
        }
    )
    crawl(site / "docs/", archive=True, allow_network=["127.0.0.0/8"])
    front = Path(collection.mirror(tmp_path / "out").front_page)

    with SealedNetwork() as network, sync_playwright() as playwright:
        launcher = network.launcher(require("chromium"), tmp_path / "chromium")
        tab = playwright.chromium.launch(executable_path=launcher, args=QUIET).new_page()
        failed, loaded = [], []
        tab.on("requestfailed", lambda request: failed.append(request.url))
        tab.on("requestfinished", lambda request: loaded.append(request.url))
        tab.goto(front.as_uri())
        with tab.expect_navigation():
            tab.click("a")
        assert (tab.inner_text("h1"), tab.title()) == ("Привет", "Мир")
        assert (
            tab.evaluate("getComputedStyle(document.querySelector('h1')).color") == "rgb(1, 2, 3)"
        )
        assert tab.evaluate("document.images[0].naturalWidth") == 7
        assert tab.frames[1].inner_text("p") == "framed"
        tab.click("a")
        assert tab.inner_text(":target") == "the end"
        assert failed == [] and any(url.endswith("/far.svg") for url in loaded)
