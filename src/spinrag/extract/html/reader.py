"""Reads an HTML page into a ParseResult."""

import re
from collections.abc import Callable
from itertools import islice

import turbohtml

from spinrag.extract.charset import query_codec
from spinrag.extract.html.date import find_page_date
from spinrag.extract.html.links import extract_references, find_base_href
from spinrag.extract.html.main_content import main_parts
from spinrag.extract.html.sections import find_headings, sectioned_text
from spinrag.extract.html.selectors import apply_selectors
from spinrag.extract.html.tree import parse_page
from spinrag.extract.html.visible_text import fix_word_breaks, text_of
from spinrag.extract.language import choose_language
from spinrag.extract.text import MAX_TEXT_CHARACTERS, TITLE_CHARACTERS
from spinrag.model.document import TERM, Document, ParseResult, Selection
from spinrag.model.text import one_line

MAX_META_TAGS = 200  # and as many again of those that we act on

_META_THAT_IS_READ = ("robots", "description", "og:description", "og:title", "content-language")
_FOR_ROBOTS = re.compile(
    r"no(?:ne|index|follow|snippet|archive|cache)\b|max-snippet|unavailable_after"
)


def read_html(
    body: bytes,
    charset: str,
    selection: Selection | None = None,
    requisites_in: Callable[[turbohtml.Document], tuple[str, ...]] | None = None,
) -> ParseResult:
    tree, encoding, too_large = parse_page(body, charset)
    requisites = requisites_in(tree) if requisites_in else ()  # before the tree is pruned
    chosen = apply_selectors(tree, selection)
    fix_word_breaks(tree)
    references, too_many_links = extract_references(tree)
    base = find_base_href(tree)
    meta = _meta_tags(tree)
    named = dict(reversed(meta))
    title = _title(tree) or named.get("og:title", "")[:TITLE_CHARACTERS]
    date = find_page_date(tree, named)
    declared = tree.root and (tree.root.attr("lang") or tree.root.attr("xml:lang"))
    text, headings, too_much_text = sectioned_text(main_parts(tree, chosen))
    document = Document(
        text=text,
        title=title or next((h.text for h in headings if h.level != TERM), ""),
        description=named.get("description") or named.get("og:description", ""),
        language=choose_language(declared or named.get("content-language", ""), text),
        headings=headings,
        meta=meta,
        date=date,
    )
    remark = "; ".join(filter(None, (too_many_links, too_much_text))) or too_large or chosen.remark
    return ParseResult(document, references, base, query_codec(encoding), remark, (), requisites)


def skim_html(body: bytes, charset: str) -> ParseResult:
    """Read only what a crawl needs of a page whose text is not kept: no sections or language."""
    tree, encoding, too_large = parse_page(body, charset)
    fix_word_breaks(tree)
    references, too_many_links = extract_references(tree)
    base, meta, title = find_base_href(tree), _meta_tags(tree), _title(tree)
    parts = main_parts(tree, apply_selectors(tree, None))
    title = title or dict(reversed(meta)).get("og:title", "")[:TITLE_CHARACTERS]
    title = title or next((h.text for _, h in find_headings(parts) if h.level != TERM), "")
    lines = "\n".join(map(text_of, parts))[:MAX_TEXT_CHARACTERS].split("\n")
    document = Document("\n".join(filter(None, map(str.strip, lines))), title, meta=meta)
    return ParseResult(
        document, references, base, query_codec(encoding), too_many_links or too_large
    )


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
