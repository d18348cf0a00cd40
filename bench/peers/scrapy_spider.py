"""A Scrapy spider tuned for speed, as a fair opponent. It yields each page's title and text.

scrapy runspider scrapy_spider.py -a seeds="URL URL" -a include=REGEX -O pages.jsonl
"""

import re
from collections.abc import AsyncIterator, Iterator
from typing import Any

from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response


class TunedSpider(Spider):
    name = "tuned"
    custom_settings = {  # noqa: RUF012 (Scrapy declares it)
        "COOKIES_ENABLED": False,
        "DOWNLOAD_DELAY": 0,
        "DOWNLOAD_VERIFY_CERTIFICATES": True,  # As the other crawlers do.
        "LOG_LEVEL": "WARNING",
        "METAREFRESH_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "ROBOTSTXT_OBEY": True,  # Likewise.
        "TELNETCONSOLE_ENABLED": False,
    }

    def __init__(self, seeds: str, include: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._seeds = tuple(seeds.split())
        self._include = re.compile(include)
        self._seen = set(self._seeds)

    async def start(self) -> AsyncIterator[Request]:
        for seed in self._seeds:
            yield Request(seed, dont_filter=True)

    def parse(self, response: Response) -> Iterator[Request | dict[str, str]]:
        if not isinstance(response, HtmlResponse):
            return
        yield {
            "url": response.url,
            "title": response.xpath("string(//title)").get(""),
            "text": response.xpath("string(//body)").get(""),
        }
        for url in self._new_links(response):
            yield Request(url, dont_filter=True)

    def _new_links(self, response: HtmlResponse) -> Iterator[str]:
        """Plain XPath and a set are much faster than LinkExtractor and the duplicate filter."""
        hrefs = response.xpath("//a/@href").getall()
        for href in dict.fromkeys(href.partition("#")[0].strip() for href in hrefs):
            try:
                url = response.urljoin(href)
            except ValueError:
                continue
            if url not in self._seen and url.startswith(self._seeds) and self._include.search(url):
                self._seen.add(url)
                yield url
