"""The one reading of an HTML page, from which its text, its Markdown and its changes all come."""

import re
from itertools import islice

import turbohtml

from spinrag.extract.charset import query_codec
from spinrag.extract.content.blocks import PageHints
from spinrag.extract.content.separate import PageParts, separate
from spinrag.extract.html.links import find_base_href, resolve_base
from spinrag.extract.html.selectors import apply_selectors
from spinrag.extract.html.tree import parse_page
from spinrag.extract.metadata.reader import read_metadata
from spinrag.model.document import Selection
from spinrag.model.text import one_line
from spinrag.model.url import UrlResolver

MAX_META_TAGS = 200  # and as many again of those that we act on

_META_THAT_IS_READ = ("robots", "description", "og:description", "og:title", "content-language")
_FOR_ROBOTS = re.compile(
    r"no(?:ne|index|follow|snippet|archive|cache)\b|max-snippet|unavailable_after"
)


class HtmlPage:
    """A parsed page and what it says about itself. `tree` is whole until `take_apart`."""

    def __init__(self, body: bytes, charset: str, selection: Selection | None = None) -> None:
        self.tree, encoding, too_large = parse_page(body, charset)
        self._chosen = apply_selectors(self.tree, selection)
        self.remark = too_large or self._chosen.remark
        self.query_codec = query_codec(encoding)
        self.base = find_base_href(self.tree)
        self.meta = meta_tags(self.tree)
        self.named = dict(reversed(self.meta))
        """This has the first meta tag of each name."""
        self.description = self.named.get("description") or self.named.get("og:description", "")
        self.metadata = read_metadata(self.tree, self.named)

    def resolver(self, url: str) -> UrlResolver:
        """Return what resolves the page's links if it was served at `url`."""
        return UrlResolver(resolve_base(url, self.base), self.query_codec)

    @property
    def hints(self) -> PageHints:
        types = (*sorted(self.metadata.schema_types), f"og:{self.named.get('og:type', '')}")
        is_dated = bool(self.metadata.published)
        return PageHints(self.metadata.title, self.description, types, is_dated)

    def take_apart(self) -> PageParts:
        return separate(self.tree, self._chosen, self.hints)


def meta_tags(tree: turbohtml.Document) -> tuple[tuple[str, str], ...]:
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
