"""The search page shows what browsers no longer open."""

from contextlib import closing
from html import escape, unescape
from re import findall
from urllib.request import ProxyHandler, build_opener

from spinrag.web.access import build_access_policy
from spinrag.web.server import WebServer
from tests.support.servers.ftp import RealFtp
from tests.support.servers.gopher import Hole

MARKUP = "<img src=x onerror=alert(1)>"


def test_hits_lead_to_stored_menus_listings_and_texts(collection):
    hole = Hole(
        {"": [f"i  /\\  {MARKUP}", "0Poem\t/poem"], "/poem": f"Silk\r\n\r\n   {MARKUP}\r\n"}
    )
    with closing(RealFtp({f"pub/{MARKUP}.iso": bytes(2000)})) as ftp, closing(hole):
        ftp.start_pyftpdlib()
        collection.crawl(ftp.url, hole.url, delay=0)

    with WebServer(collection, build_access_policy("127.0.0.1", (), None, False), 0) as server:

        def get(path: str) -> str:
            with build_opener(ProxyHandler({})).open(server.url + path.lstrip("/")) as response:
                html = response.read().decode()
            assert MARKUP not in html
            assert not findall(r'href="(?:ftp|gopher):', html)
            return html

        def follow(html: str, text: str) -> str:
            return get(unescape(findall(rf'href="(/page[^"]+)"[^>]*>{text}<', html)[0]))

        menu = follow(get("/?q=type:menu"), "gopher://[^<]+")
        assert f"  /\\  {escape(MARKUP)}" in menu
        assert f"<pre>Silk\n\n   {escape(MARKUP)}" in follow(menu, "Poem")
        listing = follow(get("/?q=name:pub"), "pub")
        assert f"{escape(MARKUP)}.iso" in listing
        assert "2 kB" in listing
        file = follow(listing, escape(MARKUP).replace("(", r"\(").replace(")", r"\)") + ".iso")
        assert follow(file, f"{ftp.url}pub/") == listing
        assert "HTTP" not in get(f"/why?url={ftp.url}pub/")
        assert collection.why(f"{ftp.url}pub/").status == 200  # programs get the nearest status
