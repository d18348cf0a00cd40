"""Recognises an app shell, which is a page whose text its scripts have yet to make."""

import re

from turbohtml import Document, Element, Text

from spinrag.extract.html.tree import parse_page
from spinrag.model.document import ParseResult
from spinrag.model.job import Via
from spinrag.model.schemes.hash_routes import route_path

# A page with more text than the first limit is not examined, nor one with more than the second
# unless it names a mount point. So an ordinary page costs two comparisons or one search.
MAX_CHARACTERS = 2_000
FEW_CHARACTERS = 300
# A shell has less real text than this beside an empty mount point, or another empty container.
BESIDE_MOUNT_CHARACTERS = 300
BESIDE_BOX_CHARACTERS = 40
MENU_CHARACTERS = 100  # A page with more link text than this is an index, and no shell.
MAX_ELEMENTS = 1_000  # Only this many are examined, apart from the header, footer and menus.
MAX_MARKED = 10
MIN_ROUTES = 2  # a single link such as "#!top" may only stand in for a button

_NAMES = r"(?:[\w-]*[-_])?(?:root|app|application|mount|outlet|view|next|nuxt|gatsby|svelte|spa)"
_MOUNT_ID = re.compile(rf"{_NAMES}|(?:app|react|vue)[\w-]*|main|content|page", re.IGNORECASE)
_MOUNT_ATTRIBUTES = "[ng-app], [ng-view], [ui-view], [v-cloak], [data-reactroot], [data-page]"
_THEN_NOTHING = rb">\s*+(?:</|(?:<[^<>]{1,300}+>\s*+){0,4}+[Ll]oading)"
_MAY_HAVE_MOUNT = re.compile(
    rb"<(?:(?:div|section) [^<>]{0,200}?id=(?:[\"']?(?:root|app|__next)\b|[^<>]{1,300}+%b)"
    rb"|(?:main|[a-z]++-)[^<>]{0,300}+%b)" % (_THEN_NOTHING, _THEN_NOTHING)
)
_SCRIPT = re.compile(
    rb"<script(?![^<>]{0,300}?type=[\"']?(?:application/(?:ld\+)?json|text/(?:template|html)))",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"\W*(?:(?:loading|laden|lädt|chargement|cargando|please wait|redirecting)\b.{0,40})?"
    r"|.{0,150}\b(?:(?:enabl|activat|requir|need|without|turn on).{0,40}javascript"
    r"|javascript.{0,40}(?:enabl|disabl|requir|activ|aktiv)).{0,150}",
    re.IGNORECASE | re.DOTALL,
)
_TEMPLATE = re.compile(r"\{\{[^{}]{1,100}\}\}")
_BINDINGS = "[ng-app], [v-cloak], [v-for], [v-if], #app"
_IGNORED = "script, style, noscript, template, svg, select, button, label"
_BOILERPLATE = "nav, header, footer, aside, [role=navigation], [role=banner], [role=contentinfo]"
_CONTAINERS = "div section article main ul ol table tbody p span pre".split()
_MEDIA = ("img", "video", "audio", "iframe", "frame", "object", "embed", "form")


def is_app_shell(body: bytes, charset: str, result: ParseResult) -> bool:
    """Return whether a page is an app shell. `result` is what `read_html` made of `body`."""
    if _has_hash_router(body, result):
        return True
    length = len(result.document.whole_text)
    if length > MAX_CHARACTERS or (length > FEW_CHARACTERS and not _MAY_HAVE_MOUNT.search(body)):
        return False
    return has_scripts(body) and _lacks_content(parse_page(body, charset).tree)


def has_scripts(body: bytes) -> bool:
    return _SCRIPT.search(body) is not None


def _has_hash_router(body: bytes, result: ParseResult) -> bool:
    """Return whether a page links to hash routes of its own, and has a script to show them."""
    links = [href for href, via, _ in result.references if href[:1] == "#" and via is Via.LINK]
    routes = {route_path(href[1:]) for href in links} - {""}
    return len(routes) >= MIN_ROUTES and has_scripts(body)


def _lacks_content(tree: Document) -> bool:
    if (body := tree.find("body")) is None:
        return False
    _remove_elements(body, _IGNORED)
    if any(_TEMPLATE.search(element.text) for element in tree.select(_BINDINGS)[:MAX_MARKED]):
        return True
    _remove_elements(body, _BOILERPLATE)
    has_media = next(body.iter_elements(_MEDIA), None) is not None
    elements = body.select("*")[:MAX_ELEMENTS]
    boxes = [e for e in elements if (e.tag in _CONTAINERS or "-" in e.tag) and not _text_length(e)]
    marked = body.select(_MOUNT_ATTRIBUTES)[:MAX_MARKED]
    has_mount = any(_is_mount(box) or box in marked for box in boxes)
    has_box = any(box.attr("id") or "-" in box.tag or box.text.strip() for box in boxes)
    links = _remove_elements(body, "a[href]")
    _remove_elements(body, "h1")
    length = _text_length(body) + (links if links > MENU_CHARACTERS else 0)
    if has_mount:
        return length < BESIDE_MOUNT_CHARACTERS
    if has_box:
        return length < BESIDE_BOX_CHARACTERS
    return not (length or links or has_media)


def _is_mount(box: Element) -> bool:
    name = box.attr("id") or ""
    is_named = len(name) < 50 and _MOUNT_ID.fullmatch(name) is not None
    return is_named or box.tag == "main" or ("-" in box.tag and bool(_MOUNT_ID.fullmatch(box.tag)))


def _remove_elements(body: Element, selector: str) -> int:
    """Take these elements out, and count the characters that go with them."""
    length = 0
    for element in reversed(body.select(selector)):
        length += len(element.text.strip())
        element.replace_with(Text(" "))
    return length


def _text_length(element: Element) -> int:
    return sum(len(text) for text in element.stripped_strings if not _PLACEHOLDER.fullmatch(text))
