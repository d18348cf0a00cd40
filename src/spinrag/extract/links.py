"""The links of an HTML page. Only markup counts: URLs are never guessed from scripts."""

import re
from collections.abc import Iterator
from itertools import chain

import turbohtml

from spinrag.model.document import Link, Reading
from spinrag.model.job import WEAK, Via
from spinrag.model.text import one_line
from spinrag.model.url import MAX_URL_CHARACTERS, Base

MAX_LINKS = 50_000  # different ones on a page: as many as a sitemap may list
ANCHOR_CHARACTERS = 200

_REFRESH = re.compile(
    r"\s*[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(?P<quote>['\"]?)(?P<url>.+)", re.I | re.S
)
_RELATIONS = {"canonical": Via.CANONICAL, "next": Via.NEXT, "alternate": Via.ALTERNATE}


def refresh_target(content: str) -> str:
    """The href in a Refresh header or meta tag, such as `0; url=next.html`."""
    match = _REFRESH.match(content[:10_000])
    if not match:
        return ""
    return match["url"].partition(match["quote"])[0] if match["quote"] else match["url"]


def references_of(tree: turbohtml.Document) -> tuple[tuple[Link, ...], str]:
    """The links as they are written, and a remark if there were too many."""
    references: dict[Link, None] = {}
    for reference in chain(_from_head(tree), _from_anchors(tree), _from_embeds(tree)):
        if len(references) == MAX_LINKS:
            return tuple(references), f"only the first {MAX_LINKS:,} links are kept"
        references[reference] = None
    return tuple(references), ""


def links_at(url: str, reading: Reading) -> tuple[Link, ...]:
    """Where a body's references lead when it is served at `url`: one link for each target."""
    base = Base(url, reading.query_codec)
    if reading.base and (declared := base.resolve(reading.base)):
        base = Base(declared, reading.query_codec) if len(declared) <= MAX_URL_CHARACTERS else base
    links: dict[str, Link] = {}
    for href, via, text in reading.references:
        if (target := base.resolve(href)) is None:
            continue
        if known := links.get(target):
            via = _stronger(known.via, via)
            text = known.text or text
        links[target] = Link(target, via, text)
    return tuple(links.values())


def _stronger(first: Via, second: Via) -> Via:
    """A page may link to one URL in several ways, and the way that is followed counts."""
    return second if first in WEAK and second is not Via.IMAGE else first


def _from_embeds(tree: turbohtml.Document) -> Iterator[Link]:
    for element in tree.iter_elements(("frame", "iframe", "img")):
        if (src := element.attr("src")) and not src.startswith("data:"):
            yield Link(src, Via.IMAGE if element.tag == "img" else Via.FRAME)


def _from_head(tree: turbohtml.Document) -> Iterator[Link]:
    for element in tree.iter_elements(("link", "meta")):
        if href := element.attr("href"):
            relations = (element.attr("rel") or "").lower().split()
            if "stylesheet" not in relations and "icon" not in relations:
                yield from (Link(href, _RELATIONS[r]) for r in relations if r in _RELATIONS)
        elif (element.attr("http-equiv") or "").strip().lower() == "refresh":
            if href := refresh_target(element.attr("content") or ""):
                yield Link(href, Via.REFRESH)


def _from_anchors(tree: turbohtml.Document) -> Iterator[Link]:
    settled = {""}  # most hrefs of a page repeat but for their fragment, and resolving is dear
    for element in tree.iter_elements(("a", "area")):
        href = (element.attr("href") or "").partition("#")[0]
        if href in settled:
            continue
        text = one_line(element.text, ANCHOR_CHARACTERS) or _label(element)
        if "nofollow" in (element.attr("rel") or "").lower():
            yield Link(href, Via.NOFOLLOW, text)
            continue
        if text:
            settled.add(href)
        yield Link(href, Via.LINK, text)


def _label(anchor: turbohtml.Element) -> str:
    image = anchor.find("img") or anchor
    label = image.attr("alt") or anchor.attr("aria-label") or anchor.attr("title") or ""
    return one_line(label, ANCHOR_CHARACTERS)
