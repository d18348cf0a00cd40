"""A Scrapy spider as its manual would have it, which follows every link on one domain.

scrapy runspider scrapy_plain.py -a seed=URL -O pages.jsonl
"""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from scrapy.http import Response, TextResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class PlainSpider(CrawlSpider):
    name = "plain"
    rules = (Rule(LinkExtractor(), callback="parse_start_url", follow=True),)
    custom_settings = {  # noqa: RUF012 (Scrapy declares it)
        # None of these changes what is fetched.
        "LOG_LEVEL": "WARNING",
        "REMOTE_CONTROL_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
    }

    def __init__(self, seed: str, **kwargs: Any) -> None:
        super().__init__(start_urls=[seed], allowed_domains=[urlsplit(seed).hostname], **kwargs)

    def parse_start_url(self, response: Response, **kwargs: Any) -> Iterator[dict[str, str]]:
        if isinstance(response, TextResponse):
            yield {"url": response.url, "html": response.text}
