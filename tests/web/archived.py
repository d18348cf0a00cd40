"""A site that was archived, edited and recrawled."""

import gzip
import time
from html import escape
from pathlib import Path
from random import Random

from tests.support.cli import shared_collection
from tests.support.servers.http import Reply, Request, Site, page, redirect

BIG = Random(1).randbytes(2_500_000)
ADDED_PAGES = 21

ESCAPES = """
  document.documentElement.setAttribute("data-ran", "yes");
  for (const attempt of [
    () => { top.document.title = "taken" },
    () => fetch("/api/status"),
    () => fetch("LIVE/fetch", { mode: "no-cors" }),
    () => navigator.serviceWorker.register("/evil.js"),
    () => open("LIVE/popup"),
    () => document.forms[0].submit(),
    () => { top.location = "LIVE/top" },
    () => { location = "LIVE/self" },
  ]) try { attempt() } catch {}
"""
HINT = "<link xmlns='http://www.w3.org/1999/xhtml' rel='preconnect' href='LIVE/'/>"
SCRIPT = f"<script xmlns='http://www.w3.org/1999/xhtml'><![CDATA[{ESCAPES}]]></script>"
HOSTILE = f"""<!doctype html><title>Hostile</title>
  <meta http-equiv=refresh content="0; url=LIVE/refreshed">{HINT}
  <link rel="stylesheet pre&#99;onnect" href="LIVE/style.css"><link rel=prefetch href=LIVE/next>
  <script>{ESCAPES}</script><script src=/evil.js></script>
  <p>Hostile venom <img src=LIVE/lost.png onerror='{ESCAPES}'>
  <form action=LIVE/form target=_top><button>Send</button></form>
  <a href=LIVE/lost target=_top ping=LIVE/ping>Leave</a>
  <svg><a target=_top><set attributeName=href to=LIVE/animated /><text y=20>Slip</text></a></svg>
  <iframe srcdoc="{escape(HINT)}"></iframe><iframe src=/evil.svg></iframe>
  <noscript>{HINT}</noscript><object data=/hinted.svg></object>"""


def _typed(media_type: str, body: str | bytes, **headers: str) -> Reply:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply(200, {"Content-Type": media_type, **named}, body)


def _drawing(width: int, inside: str = "") -> Reply:
    svg = f"<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='9'>{inside}</svg>"
    return _typed("image/svg+xml", svg)


def _home(words: str, *links: str) -> Reply:
    html = page(
        f"{words} <img src=/logo alt=''> <a href=/orb#end target=_top>Orb webs</a>",
        *links,
        title="Café",
        head="<link rel=stylesheet href=/style.css>",
    )
    return _typed(
        "text/html; charset=windows-1252",
        gzip.compress(html.encode("cp1252"), mtime=0),
        Content_Encoding="gzip",
        Set_Cookie="theirs=1",
        Content_Disposition="inline; filename=theirs",
        Content_Security_Policy="script-src theirs",
        Location="/theirs",
    )


def _orb(request: Request) -> Reply:
    html = page("Round.<p style='margin-top: 300vh' id=end>The end.", title="Orb webs")
    return Reply(304) if "if-none-match" in request.headers else Reply(200, {"ETag": '"1"'}, html)


class Archived:
    def __init__(self, path: Path, database: str) -> None:
        self.collection = shared_collection(path, database)
        self.site = Site(address="127.0.0.3")

    def crawl_twice(self, markup: str) -> None:
        site = self.site

        def live(text: str) -> str:
            return text.replace("LIVE", site.origin)

        site.routes |= {
            "/style.css": _typed("text/css", "@import 'more.css';"),
            "/more.css": _typed("text/css", "p { color: rgb(1, 2, 3) }"),
            "/logo": redirect("/logo.svg"),
            "/logo.svg": _drawing(11),
            "/orb": _orb,
            "/old": page("Old silk.", title="Old"),
            "/shy": page("Shy silk.", head="<meta name=robots content=noarchive>"),
            "/later-shy": page("Bold silk."),
            "/big.bin": _typed("application/x-thing", BIG),
            "/packed.bin": _typed(
                "a/b", gzip.compress(b"\0\1" * 9, mtime=0), Content_Encoding="gzip"
            ),
            "/hostile": live(HOSTILE),
            "/evil.js": _typed("text/javascript", live(ESCAPES)),
            "/evil.svg": _drawing(50, live(SCRIPT)),
            "/hinted.svg": _drawing(50, live(f"<foreignObject>{HINT}</foreignObject>")),
            "/evil.xml": live(f"<data>{HINT}{SCRIPT}</data>"),
            "/unlabelled": _typed("", live(HOSTILE + "unlabelled")),
        }
        links = list(site.routes)
        site.routes["/"] = _home("The silk of spring is thin.", *links)
        self.collection.crawl(site.url, delay=0, archive=True)

        added = [f"/new/{chr(97 + number)}" for number in range(ADDED_PAGES)]
        site.routes |= {path: page(f"Fresh {path}") for path in added}
        site.routes |= {
            "/": _home("The silk of autumn is thin.", *links, *added),
            "/logo.svg": _drawing(22),
            "/old": None,
            "/later-shy": page("Bold silk.", head="<meta name=robots content=noarchive>"),
            added[0]: page(
                f"{escape(markup)} ]]> \ufffe\uffff\x08", title=escape(markup) + "\uffff"
            ),
        }
        time.sleep(1)  # a page opens with the images that are nearest in time
        self.collection.recrawl(all=True)
