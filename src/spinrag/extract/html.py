"""Reading an HTML page."""

import re
from itertools import islice

import turbohtml

from spinrag.extract.charset import query_codec
from spinrag.extract.elements import HEADINGS
from spinrag.extract.language import language_of
from spinrag.extract.layout import line_of, main_text, mend
from spinrag.extract.links import base_of, references_of
from spinrag.extract.tree import parse_page
from spinrag.model.document import Document, Heading, Reading, Selection
from spinrag.model.text import one_line

MAX_HEADINGS = 5_000
MAX_OUTLINE_CHARACTERS = 300_000  # of all headings and their ids: 60 for each
MAX_META_TAGS = 200  # and as many again of those that we act on
TITLE_CHARACTERS = 300
FRAGMENT_CHARACTERS = 200

_META_THAT_IS_READ = ("robots", "description", "og:description", "og:title", "content-language")
_FOR_ROBOTS = re.compile(r"no(?:ne|index|follow|snippet)\b|max-snippet|unavailable_after")


def read_html(body: bytes, charset: str, selection: Selection | None = None) -> Reading:
    tree, encoding, too_large = parse_page(body, charset)
    mend(tree)
    references, too_many_links = references_of(tree)
    base = base_of(tree)
    meta = _meta_tags(tree)
    named = dict(reversed(meta))
    title = _title(tree)
    main, text, too_much_text = main_text(tree)
    headings = _headings(main)
    declared = tree.root and (tree.root.attr("lang") or tree.root.attr("xml:lang"))
    document = Document(
        text=text,
        title=title
        or named.get("og:title", "")[:TITLE_CHARACTERS]
        or (headings[0].text if headings else ""),
        description=named.get("description") or named.get("og:description", ""),
        language=language_of(declared or named.get("content-language", ""), text),
        headings=headings,
        meta=meta,
    )
    remark = "; ".join(filter(None, (too_many_links, too_much_text))) or too_large
    return Reading(document, references, base, query_codec(encoding), remark)


def _title(tree: turbohtml.Document) -> str:
    titles = (e for e in tree.iter_elements("title") if e.namespace is turbohtml.Namespace.HTML)
    return next((one_line(title.text, TITLE_CHARACTERS) for title in titles), "")


def _meta_tags(tree: turbohtml.Document) -> tuple[tuple[str, str], ...]:
    tags = (
        (one_line(name, 100).lower(), one_line(content))
        for element in tree.iter_elements("meta")
        if (content := element.attr("content"))
        and (name := element.attr("name") or element.attr("property") or element.attr("http-equiv"))
    )
    first = tuple(islice(tags, MAX_META_TAGS))
    later = dict.fromkeys(
        (name, content)
        for name, content in tags
        if name in _META_THAT_IS_READ or _FOR_ROBOTS.search(content.lower())
    )
    return (*first, *islice(later, MAX_META_TAGS))


def _headings(main: turbohtml.Node) -> tuple[Heading, ...]:
    headings = []
    room = MAX_OUTLINE_CHARACTERS
    for element in islice(main.iter_elements(HEADINGS), MAX_HEADINGS):
        if text := line_of(element, TITLE_CHARACTERS).rstrip("¶ "):
            fragment = one_line(element.attr("id") or "", FRAGMENT_CHARACTERS)
            room -= len(text) + len(fragment)
            if room < 0:
                break
            headings.append(Heading(int(element.tag[1]), text, fragment))
    return tuple(headings)
