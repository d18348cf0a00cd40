"""Reading an HTML page."""

from itertools import islice

import turbohtml

from spinrag.extract.charset import parse_html, query_codec
from spinrag.extract.language import language_of
from spinrag.extract.links import references_of
from spinrag.extract.text import tidy
from spinrag.model.document import Document, Heading, Reading, UnreadableError
from spinrag.model.text import one_line

MAX_TAGS = 1_000_000  # bounds the memory of a tree; the one-page HTML standard has half as many
MAX_HEADINGS = 5_000
MAX_META_TAGS = 200
TITLE_CHARACTERS = 300

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NEVER_SHOWN = "script, style, svg, iframe, noembed, noframes, select, textarea"
_NAVIGATION = "nav, [role=navigation], [role=banner], [role=contentinfo], [role=search]"
_LAYOUT = turbohtml.PlainText(layout="strict", bullet="")


def read_html(body: bytes, charset: str) -> Reading:
    if len(body) > MAX_TAGS and body.count(b"<") > MAX_TAGS:
        raise UnreadableError(f"more than {MAX_TAGS:,} tags")
    tree = parse_html(body, charset)
    tree.remove("template:not([shadowrootmode])")  # inert until a script uses it
    references, too_many_links = references_of(tree)
    base = next(filter(None, (e.attr("href") for e in tree.iter_elements("base"))), "")
    meta = _meta_tags(tree)
    named = dict(reversed(meta))

    tree.remove(_NEVER_SHOWN)
    title = tree.find("title")
    main, text, too_much_text = _main_text(tree)
    headings = _headings(main)
    declared = tree.root and (tree.root.attr("lang") or tree.root.attr("xml:lang"))
    document = Document(
        text=text,
        title=one_line(title.text if title else "", TITLE_CHARACTERS)
        or named.get("og:title", "")[:TITLE_CHARACTERS]
        or (headings[0].text if headings else ""),
        description=named.get("description") or named.get("og:description", ""),
        language=language_of(declared or named.get("content-language", ""), text),
        headings=headings,
        meta=meta,
    )
    return Reading(
        document, references, base, query_codec(tree.encoding), too_many_links or too_much_text
    )


def _meta_tags(tree: turbohtml.Document) -> tuple[tuple[str, str], ...]:
    tags = (
        (one_line(name, 100).lower(), one_line(content))
        for element in tree.iter_elements("meta")
        if (content := element.attr("content"))
        and (name := element.attr("name") or element.attr("property") or element.attr("http-equiv"))
    )
    return tuple(islice(tags, MAX_META_TAGS))


def _main_text(tree: turbohtml.Document) -> tuple[turbohtml.Node, str, str]:
    """The page's `main`, if it has one with any text, less navigation landmarks."""
    tree.remove(_NAVIGATION)
    mains = tree.select("main, [role=main]")
    if mains and all(mains[0] in other.ancestors for other in mains[1:]):
        text, remark = tidy(mains[0].to_text(_LAYOUT))
        if text:
            return mains[0], text, remark
    return tree, *tidy(tree.to_text(_LAYOUT))


def _headings(main: turbohtml.Node) -> tuple[Heading, ...]:
    return tuple(
        Heading(int(element.tag[1]), text, one_line(element.attr("id") or "", 200))
        for element in islice(main.iter_elements(_HEADINGS), MAX_HEADINGS)
        if (text := one_line(element.text, TITLE_CHARACTERS).rstrip("¶ "))
    )
