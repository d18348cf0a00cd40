"""Reading the referrers in an access log as pages with one link each."""

import re
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from spinrag.extensions.backlinks.collect import SourcePage, Warn
from spinrag.logs.files import read_log_lines
from spinrag.logs.parser import LogEntry, LogParser
from spinrag.model.document import Link
from spinrag.model.errors import UsageError
from spinrag.model.job import Via
from spinrag.model.seed import Seed
from spinrag.model.text import count, one_line
from spinrag.model.url import UrlResolver, host_of, is_web, origin_of, site_of
from spinrag.policy.politeness.block_detection import looks_like_login
from spinrag.policy.urls.destructive_links import is_destructive
from spinrag.warc import files

SAMPLE_LINES = 1_000
RECENT_REDIRECTS = 20

_REDIRECTS = ("301", "302", "303", "307", "308")
_RESOLVE = UrlResolver("http://log.invalid/").resolve
# What a search engine or webmail showed to one visitor is no page to crawl.
_NO_PAGE = re.compile(
    r"""https?://(?:
        (?:www\.|m\.|cn\.|html\.|lite\.|news\.|images\.)?
        (?:google|bing|duckduckgo|baidu|yandex|ya|ecosia|startpage|qwant|kagi|sogou|mojeek|ask)
        (?:\.com?)?\.[a-z]{2,3}/
      | (?:\w+\.)?search\.(?:yahoo|brave|naver|seznam|aol)\.
      | (?:web)?mail\.[^/.]+\.[a-z] | outlook\.(?:live|office|office365)\.com/
    )""",
    re.VERBOSE,
)


def is_access_log(path: Path) -> bool:
    """Return whether a file is an access log. Raise UsageError if it is one without referrers."""
    parser, entries = LogParser(), []
    # Damage is reported later, when the log is read in full.
    with suppress(*files.READ_ERRORS), closing(_lines(path)) as lines:
        for line in islice(lines, SAMPLE_LINES):
            if entry := parser.parse_line(line):
                entries.append(entry)
    if entries and all(entry.referrer is None for entry in entries):
        raise UsageError(
            f"{path} is an access log without referrers; have the server write the combined"
            " format, or add the Referer header to its fields"
        )
    return bool(entries)


def pages(path: Path, seeds: Sequence[Seed], warn: Warn) -> Iterator[SourcePage]:
    roots = [root for seed in seeds for root in seed.roots if is_web(root)]
    origins = list(dict.fromkeys(map(origin_of, roots)))
    hosts, sites = set(map(host_of, origins)), set(map(site_of, origins))
    redirects: deque[tuple[str, str]] = deque(maxlen=RECENT_REDIRECTS)
    foreign_requests, foreign_host = 0, ""
    for entry in _read_entries(path, warn):
        referrer = entry.method in ("GET", "HEAD") and _referrer_url(entry.referrer or "")
        if not referrer or site_of(referrer) in sites:
            continue
        if entry.host and (host := host_of(f"http://{entry.host}/")) not in hosts:
            foreign_requests, foreign_host = foreign_requests + 1, host
            continue
        urls = _requested_urls(entry, origins)
        yield referrer, tuple(Link(url, Via.LINK) for url in urls)
        # A log does not say where a redirect led, but the visitor asks for that next.
        for earlier in [one for one in redirects if one[0] == referrer]:
            redirects.remove(earlier)
            alike = (url for url in urls if origin_of(url) == origin_of(earlier[1]))
            yield from ((earlier[1], (Link(url, Via.REDIRECT),)) for url in alike)
        redirects.extend((referrer, url) for url in urls if entry.status in _REDIRECTS)
    if foreign_requests:
        warn(
            f"{path}: left out {count(foreign_requests, 'request')} to hosts other than those"
            f" of the seeds, such as {one_line(foreign_host, 100)}"
        )


def _requested_urls(entry: LogEntry, origins: Sequence[str]) -> list[str]:
    """Return the URLs that a request may be for. Most logs name no host, so any seed's may fit."""
    if not entry.target.startswith("/"):  # A proxy is asked for absolute URLs.
        return list(filter(None, [_RESOLVE(entry.target)]))
    host = entry.host and host_of(f"http://{entry.host}/")
    return [origin + entry.target for origin in origins if not host or host_of(origin) == host]


@lru_cache(maxsize=4096)
def _referrer_url(referrer: str) -> str:
    """Return the URL of a referrer, or "" if it is not worth a visit or not safe to request."""
    url = _RESOLVE(referrer) if referrer.lower().startswith(("http://", "https://")) else None
    if not url or _NO_PAGE.match(url) or looks_like_login(url) or is_destructive(url):
        return ""
    return "" if re.search(r"[${}*'\"()]", host_of(url)) else url  # Scanners leave these.


def _read_entries(path: Path, warn: Warn) -> Iterator[LogEntry]:
    parser, unread, first, number = LogParser(), 0, 0, 0
    try:
        for number, line in enumerate(_lines(path), start=1):
            if entry := parser.parse_line(line):
                yield entry
            elif line and not line.startswith("#"):
                unread, first = unread + 1, first or number
    except files.READ_ERRORS:
        warn(f"{path} is damaged after line {number:,}. The lines before it were used")
    if unread:
        warn(f"{path}: {count(unread, 'line')} not understood, first line {first:,}")


def _lines(path: Path) -> Generator[str, None, None]:
    with path.open("rb") as file:
        yield from read_log_lines(file)
