"""A Crawlee crawler tuned for speed, as a fair opponent. It follows links and keeps nothing.

python crawlee_spider.py FOLDER REGEX REQUESTS_AT_ONCE SEED...
"""

import asyncio
import os
import re
import sys
from collections.abc import Iterator
from urllib.parse import urljoin

from crawlee import ConcurrencySettings, Request
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient


async def crawl(include: re.Pattern[str], at_once: int, seeds: tuple[str, ...]) -> None:
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        # Left to itself, it starts slowly and holds back whenever the machine is busy.
        concurrency_settings=ConcurrencySettings(
            min_concurrency=at_once, desired_concurrency=at_once, max_concurrency=at_once
        ),
        configure_logging=False,
        ignore_http_error_status_codes=[404],
        max_request_retries=0,
        respect_robots_txt_file=True,  # As the other crawlers do.
        retry_on_blocked=False,
        use_session_pool=False,
    )
    seen = set(seeds)

    def new_links(context: ParselCrawlingContext) -> Iterator[Request]:
        """Plain XPath and a set are much faster than `enqueue_links`."""
        hrefs = context.selector.xpath("//a/@href").getall()
        for href in dict.fromkeys(href.partition("#")[0].strip() for href in hrefs):
            try:
                url = urljoin(context.request.loaded_url or context.request.url, href)
            except ValueError:
                continue
            if url not in seen and url.startswith(seeds) and include.search(url):
                seen.add(url)
                yield Request.from_url(url, unique_key=url)

    @crawler.router.default_handler
    async def follow(context: ParselCrawlingContext) -> None:
        if context.http_response.status_code == 200 and (links := list(new_links(context))):
            await context.add_requests(links, strategy="all")

    await crawler.run(seeds)


if __name__ == "__main__":
    folder, include, at_once, *seeds = sys.argv[1:]
    os.chdir(folder)
    asyncio.run(crawl(re.compile(include), int(at_once), tuple(seeds)))
