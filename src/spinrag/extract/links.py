"""The links of an HTML page. Only markup counts: URLs are never guessed from scripts."""

import re
from collections.abc import Iterator

import turbohtml

from spinrag.extract.charset import query_codec
from spinrag.model.document import Link
from spinrag.model.job import Via
from spinrag.model.text import one_line
from spinrag.model.url import Base

MAX_LINKS = 50_000  # different ones on a page: as many as a sitemap may list
ANCHOR_CHARACTERS = 200

_REFRESH = re.compile(
    r"\s*[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?(?P<quote>['\"]?)(?P<url>.+)", re.I | re.S
)
_RELATIONS = {"canonical": Via.CANONICAL, "next": Via.NEXT, "alternate": Via.ALTERNATE}
_WEAK = (Via.NOFOLLOW, Via.IMAGE)  # recorded, not followed: any other link to the URL outranks it


def refresh_target(content: str) -> str:
    """The href in a Refresh header or meta tag, such as `0; url=next.html`."""
    match = _REFRESH.match(content[:10_000])
    if not match:
        return ""
    return match["url"].partition(match["quote"])[0] if match["quote"] else match["url"]


def links_of(tree: turbohtml.Document, url: str) -> tuple[tuple[Link, ...], str]:
    """One link for each URL, and a remark if there were too many."""
    base = _base_of(tree, url)
    links: dict[str, Link] = {}
    for href, via, text in _references(tree):
        if (target := base.resolve(href)) is None:
            continue
        if known := links.get(target):
            via = via if known.via in _WEAK and via is not Via.IMAGE else known.via
            text = known.text or text
        elif len(links) == MAX_LINKS:
            return tuple(links.values()), f"only the first {MAX_LINKS:,} links are kept"
        links[target] = Link(target, via, text)
    return tuple(links.values()), ""


def _base_of(tree: turbohtml.Document, url: str) -> Base:
    codec = query_codec(tree.encoding)
    base = Base(url, codec)
    element = tree.select_one("base[href]")
    declared = element and base.resolve(element.attr("href") or "")
    return Base(declared, codec) if declared else base


def _references(tree: turbohtml.Document) -> Iterator[tuple[str, Via, str]]:
    yield from _from_head(tree)
    yield from _from_anchors(tree)
    for element in tree.iter_elements(("frame", "iframe", "img")):
        if src := element.attr("src"):
            yield src, Via.IMAGE if element.tag == "img" else Via.FRAME, ""


def _from_head(tree: turbohtml.Document) -> Iterator[tuple[str, Via, str]]:
    for element in tree.iter_elements(("link", "meta")):
        if href := element.attr("href"):
            relations = (element.attr("rel") or "").lower().split()
            if "stylesheet" not in relations and "icon" not in relations:
                yield from ((href, _RELATIONS[r], "") for r in relations if r in _RELATIONS)
        elif (element.attr("http-equiv") or "").strip().lower() == "refresh":
            if href := refresh_target(element.attr("content") or ""):
                yield href, Via.REFRESH, ""


def _from_anchors(tree: turbohtml.Document) -> Iterator[tuple[str, Via, str]]:
    settled = {""}  # most hrefs of a page repeat but for their fragment, and resolving is dear
    for element in tree.iter_elements(("a", "area")):
        href = (element.attr("href") or "").partition("#")[0]
        if href in settled:
            continue
        text = one_line(element.text, ANCHOR_CHARACTERS) or _label(element)
        if "nofollow" in (element.attr("rel") or "").lower():
            yield href, Via.NOFOLLOW, text
            continue
        if text:
            settled.add(href)
        yield href, Via.LINK, text


def _label(anchor: turbohtml.Element) -> str:
    image = anchor.find("img") or anchor
    label = image.attr("alt") or anchor.attr("aria-label") or anchor.attr("title") or ""
    return one_line(label, ANCHOR_CHARACTERS)
