"""Fetching the pages that a language model asks for, whose URLs the user did not choose."""

import threading
from collections.abc import Mapping

from spinrag.export.markdown import render_markdown
from spinrag.export.pages import PageLoader
from spinrag.model.errors import UsageError
from spinrag.model.url import has_scheme, is_web, parse_url, typed_fragment
from spinrag.single_page.run import checked_options, fetched
from spinrag.system.bounded import BoundedCache

REMEMBERED_CHARACTERS = 20_000_000


class UncrawledPages:
    """Fetches one web page at a time, and none from a private address that was not allowed."""

    def __init__(self, options: Mapping[str, object]) -> None:
        self._options = checked_options([], options)
        self._turn = threading.Lock()
        self._texts = BoundedCache[tuple[str, str], str](REMEMBERED_CHARACTERS, size_of=len)

    def markdown(self, url: str, heading: str, *, may_reuse: bool) -> str:
        """Return what `Collection.markdown` would, had the page been crawled.

        With `may_reuse` it is the same text as the last time, so that its parts fit together.
        """
        if not (has_scheme(url) and is_web(parse_url(url))):
            raise UsageError("a page that was not crawled needs a URL with https:// or http://")
        with self._turn:
            if may_reuse and (text := self._texts.get((url, heading))):
                return text
            with fetched(url, self._options, is_trusted=False) as (db, entry):
                loader = PageLoader(db)
                text = render_markdown(loader, loader.load(entry), typed_fragment(url), heading)
            self._texts[url, heading] = text
            return text
