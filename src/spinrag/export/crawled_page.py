"""The page that programs get: its export record, together with its Markdown and its links."""

from dataclasses import dataclass
from typing import Any

from spinrag.export.markdown import markdown_body
from spinrag.export.pages import PageLoader
from spinrag.export.record import ExportRecord, record_of
from spinrag.model.job import Via
from spinrag.model.records import fields_of
from spinrag.store.read import urls


@dataclass(frozen=True, slots=True)
class Hyperlink:
    """A link on a page, with its absolute URL and its anchor text."""

    url: str
    text: str


@dataclass(frozen=True, slots=True)
class CrawledPage(ExportRecord):
    """A page with all fields of an export record. Its `cursor` is empty."""

    markdown: str
    """The main content as Markdown, without front matter."""
    links: tuple[Hyperlink, ...]
    """The links of the whole page, whether or not the crawl follows them. Images are left out."""


def crawled_page(loader: PageLoader, entry: urls.UrlRecord) -> CrawledPage:
    """Build the page of an indexed URL from the store."""
    record: dict[str, Any] = fields_of(record_of(loader, entry))
    links = (link for link in urls.links(loader.db, entry.id) if link.via is not Via.IMAGE)
    return CrawledPage(
        **record,
        markdown=markdown_body(loader, loader.load(entry)),
        links=tuple(Hyperlink(link.url, link.text) for link in links),
    )
