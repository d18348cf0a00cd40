"""Defines the crawl mode of an audit, which records what the store has no columns for."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from spinrag.crawl.run.modes import CrawlMode
from spinrag.extract.html.links import resolve_base
from spinrag.extract.rewrite.requisites import find_requisites, read_html_with_requisites
from spinrag.extract.sitemap.reader import Sitemap
from spinrag.model.document import UnreadableError
from spinrag.model.network.response import Failure, Response
from spinrag.model.url import MAX_URL_CHARACTERS, UrlResolver, is_web
from spinrag.model.verdict import Reason
from spinrag.model.visit import Outcome
from spinrag.siteowner.audit.responses import AuditedResponse, is_html, summarise_response

MAX_REQUISITES = 200_000
CSS_MEDIA_TYPE = "text/css"


class AuditMode(CrawlMode):
    sees_responses = True

    def __init__(self, folder: Path, may_guess: bool) -> None:
        """Sitemaps and feeds are saved in `folder`, because they can be large."""
        self.may_guess = may_guess
        self.responses: dict[str, AuditedResponse] = {}
        self.requisites: dict[str, str] = {}
        """This maps each style sheet, script and image to the first URL that needs it."""
        self.sitemaps: dict[str, Path] = {}
        self.feeds: dict[str, Path] = {}
        self._folder = folder

    def on_response(self, outcome: Outcome, result: Response | Failure) -> None:
        url = outcome.job.url
        if not (isinstance(result, Response) and is_web(url)):
            return
        self.responses[url] = summarise_response(result, outcome.parsed)
        self.add_style_requisites(result)
        if outcome.verdict.reason in (Reason.SITEMAP, Reason.FEED):
            files = self.feeds if outcome.verdict.reason is Reason.FEED else self.sitemaps
            files[url] = self._folder / f"listing-{len(self.sitemaps) + len(self.feeds)}"
            files[url].write_bytes(result.body)
        elif outcome.parsed and is_html(result.headers.media_type, result.body):
            with suppress(UnreadableError):
                self._add_page_requisites(result)

    def _add_page_requisites(self, page: Response) -> None:
        parsed = read_html_with_requisites(page.body, page.headers.charset)
        base = UrlResolver(resolve_base(page.url, parsed.base), parsed.query_codec)
        self._add_requisites(page, base, parsed.requisites)

    def add_style_requisites(self, sheet: Response) -> None:
        if sheet.is_success and sheet.headers.media_type == CSS_MEDIA_TYPE:
            hrefs = find_requisites(CSS_MEDIA_TYPE, sheet.body, sheet.headers.charset)
            self._add_requisites(sheet, UrlResolver(sheet.url), hrefs)

    def _add_requisites(self, page: Response, base: UrlResolver, hrefs: Iterable[str]) -> None:
        for url in filter(None, map(base.resolve, hrefs)):
            if len(url) <= MAX_URL_CHARACTERS and len(self.requisites) < MAX_REQUISITES:
                self.requisites.setdefault(url, page.url)


def entries_of(files: dict[str, Path]) -> Iterator[tuple[str, str]]:
    """Yield the URL of each sitemap or feed together with each URL that it lists."""
    for url, file in files.items():
        yield from ((url, entry.url) for entry in Sitemap(file.read_bytes(), url))
