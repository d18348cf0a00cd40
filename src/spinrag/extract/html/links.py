"""Finds the links of an HTML page. Only markup counts: URLs are never guessed from scripts."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import turbohtml

from spinrag.extract.html.route_links import ElementNames, anchor_parameters
from spinrag.extract.html.visible_text import link_line
from spinrag.extract.link_cache import LinkCache
from spinrag.extract.text import ANCHOR_CHARACTERS
from spinrag.model.document import Link, ParseResult, Reference, UnreadableError
from spinrag.model.job import WEAK, Via
from spinrag.model.schemes.hash_routes import is_route, with_route
from spinrag.model.schemes.registry import scheme_for
from spinrag.model.text import one_line
from spinrag.model.url import MAX_URL_CHARACTERS, WEB_SCHEMES, UrlResolver, is_web, scheme_of

MAX_LINKS = 50_000  # A page may have as many different links as a sitemap may list.
MAX_LINK_CHARACTERS = 6_000_000  # This limits all their hrefs and texts, to 120 for each link.

_MAX_HREF_CHARACTERS = 4 * MAX_URL_CHARACTERS  # This leaves room for line breaks in an href.
# This is more than a page holds, because a link without an end tag is read repeatedly.
_MAX_READ_CHARACTERS = 50_000_000

_REFRESH = re.compile(
    r"\s*+[\d.]*+(?:\s*+[;,]|\s)\s*+(?:url\s*+=\s*+)?+(?P<quote>['\"]?)(?P<url>.+)", re.I | re.S
)
_new_link = partial(tuple.__new__, Link)  # twice as fast as Link, and a page has hundreds
_CACHE = LinkCache()
_RELATIONS = {"canonical": Via.CANONICAL, "next": Via.NEXT, "alternate": Via.ALTERNATE}
_EMBEDS = dict.fromkeys(("frame", "iframe", "embed", "object"), Via.FRAME) | {"img": Via.IMAGE}
_TYPES_WITHOUT_TEXT = ("image/", "audio/", "video/", "application/x-shockwave-flash")


def refresh_target(content: str) -> str:
    """Return the href in a Refresh header or meta tag, such as `0; url=next.html`."""
    match = _REFRESH.match(content[:10_000])
    if not match:
        return ""
    return match["url"].partition(match["quote"])[0] if match["quote"] else match["url"]


def followed_relations(rel: str) -> list[Via]:
    """Return the relations in the `rel` of a `<link>` or a Link header that a crawl follows."""
    relations = rel.lower().split()
    if "stylesheet" in relations or "icon" in relations:
        return []
    return [_RELATIONS[relation] for relation in relations if relation in _RELATIONS]


def find_base_href(tree: turbohtml.Document) -> str:
    hrefs = (element.attr("href") for element in tree.iter_elements("base"))
    return next(filter(None, hrefs), "")[:_MAX_HREF_CHARACTERS]


def extract_references(tree: turbohtml.Document) -> tuple[tuple[Reference, ...], str]:
    """Return the links as they are written, and a remark if there were too many."""
    if tree.find("template"):
        tree.remove("template")  # it is inert until a script uses it
    references: dict[Reference, None] = {}
    room = MAX_LINK_CHARACTERS
    for reference in chain(_from_head(tree), _from_anchors(tree), _from_embeds(tree)):
        if reference in references:
            continue
        href, via, text = reference
        if len(href) > _MAX_HREF_CHARACTERS:
            reference = (href := href.strip()[:_MAX_HREF_CHARACTERS]), via, text
        room -= len(href) + len(text)
        if room < 0 or len(references) == MAX_LINKS:
            return tuple(references), f"only the first {len(references):,} links are kept"
        references[reference] = None
    return tuple(references), ""


def resolve_links(
    url: str,
    result: ParseResult,
    from_headers: Iterable[Reference] = (),
    keeps_routes: bool = False,
) -> tuple[Link, ...]:
    """Resolve the references of a body that was served at `url`, to one link for each target.

    With `keeps_routes`, each hash route is a target of its own.
    """
    anchors = anchor_parameters(url, result) if keeps_routes else ()
    base = resolve_base(url, result.base)
    resolve = UrlResolver(base, result.query_codec).resolve
    page = (resolve("") or base).partition("?")[0]
    folder = page[: page.rfind("/") + 1] if is_web(base) else base
    in_folder = _CACHE.links_in(folder, result.query_codec)

    def resolve_new(reference: Reference) -> Link | None:
        href, via, text = reference
        if (target := resolve(href)) is None:
            return None
        if "#" in href and is_route(fragment := href.strip().partition("#")[2]):
            if keeps_routes:
                target = with_route(target, fragment, anchors)
            elif href.startswith("#"):
                return None
        link = _new_link((target[: MAX_URL_CHARACTERS + 1], via, text))
        if "#" not in href and target.partition("?")[0] != page:  # ?page=2 depends on the page
            _CACHE.add(in_folder, reference, link)
        return link

    links: dict[str, Link] = {}
    for reference in chain(from_headers, result.references):
        link = in_folder.get(reference) or resolve_new(reference)
        if link and (known := links.setdefault(link.url, link)) is not link:
            via = _stronger_via(known.via, link.via)
            links[link.url] = _new_link((link.url, via, known.text or link.text))
    return tuple(links.values())


def resolve_requisites(url: str, result: ParseResult) -> Iterator[str]:
    """Yield the URLs of the files that a page needs, if it was served at `url`."""
    base = UrlResolver(resolve_base(url, result.base), result.query_codec)
    return filter(None, map(base.resolve, result.requisites))


def resolve_base(url: str, href: str) -> str:
    """Return the base that `href` declares at `url`, or `url` if no link could use that base."""
    base = UrlResolver(url).resolve(href) if href else None
    if base and len(base) <= MAX_URL_CHARACTERS and scheme_of(base) in WEB_SCHEMES:
        return base
    return url


def _stronger_via(first: Via, second: Via) -> Via:
    """Choose between two links to one URL: the canonical one, else one that is followed."""
    is_stronger = second is Via.CANONICAL or (first in WEAK and second is not Via.IMAGE)
    return second if is_stronger else first


def _from_embeds(tree: turbohtml.Document) -> Iterator[Reference]:
    sources = (
        (tag := element.tag, element.attr("data" if tag == "object" else "src"))
        for element in tree.iter_elements(_EMBEDS)
        if not ((type := element.attr("type")) and type.lower().startswith(_TYPES_WITHOUT_TEXT))
    )
    for tag, src in dict.fromkeys(sources):
        if src and not src.startswith("data:"):
            yield src, _EMBEDS[tag], ""


def _from_head(tree: turbohtml.Document) -> Iterator[Reference]:
    for element in tree.iter_elements(("link", "meta")):
        if href := element.attr("href"):
            for via in followed_relations(element.attr("rel") or ""):
                yield href, via, ""
        elif (element.attr("http-equiv") or "").strip().lower() == "refresh":
            if href := refresh_target(element.attr("content") or ""):
                yield href, Via.REFRESH, ""


def _from_anchors(tree: turbohtml.Document) -> Iterator[Reference]:
    followed, room, anchors = Via.LINK, _MAX_READ_CHARACTERS, ElementNames(tree)
    seen = {""}  # most hrefs of a page repeat but for their fragment, and resolving is slow
    for element in tree.iter_elements(("a", "area")):
        href = element.attr("href") or ""
        if (room := room - len(href)) < 0:
            raise UnreadableError(f"more than {_MAX_READ_CHARACTERS:,} characters in its links")
        if "#" in href and not (":" in href and scheme_for(href[:16].lower()).has_opaque_paths):
            address, _, fragment = href.partition("#")
            if not is_route(fragment) or (not address and fragment in anchors):
                href = address
        if href in seen:
            continue
        if not (text := link_line(element, ANCHOR_CHARACTERS)):
            label = _label(element)
            text, room = one_line(label, ANCHOR_CHARACTERS), room - len(label)
        if relations := element.attr("rel"):
            room -= len(relations)
            if "nofollow" in relations.lower():
                yield href, Via.NOFOLLOW, text
                continue
        if text:
            seen.add(href)
        yield href, followed, text


def _label(anchor: turbohtml.Element) -> str:
    """Return a label for a link that shows no words. Its text may hold the title of an icon."""
    image = anchor.find("img") or anchor
    return image.attr("alt") or anchor.attr("aria-label") or anchor.attr("title") or anchor.text
