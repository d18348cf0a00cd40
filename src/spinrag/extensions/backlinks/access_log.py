"""The referrers in an access log, as pages with one link each."""

import re
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import islice
from pathlib import Path

from spinrag.extensions.backlinks.source_context import Page, SourceContext
from spinrag.logs.files import read_log_lines
from spinrag.logs.parser import LogEntry, LogParser
from spinrag.model.document import Link
from spinrag.model.errors import UsageError
from spinrag.model.job import Via
from spinrag.model.text import count, one_line
from spinrag.model.url import UrlResolver, host_of, is_web, origin_of, site_of
from spinrag.policy.politeness.block_detection import looks_like_login
from spinrag.policy.urls.destructive_links import is_destructive
from spinrag.warc import files

TELLING_LINES = 1_000
RECENT_REDIRECTS = 20

_REDIRECTS = ("301", "302", "303", "307", "308")
_RESOLVE = UrlResolver("http://log.invalid/").resolve
# Search engines and mail: what they showed one visitor is no page.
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


def is_one(path: Path) -> bool:
    """Raises UsageError if it is one that names no referrers."""
    with closing(_lines(path)) as lines:
        hits = list(filter(None, map(LogParser().parse_line, islice(_whole(lines), TELLING_LINES))))
    if hits and all(hit.referrer is None for hit in hits):
        raise UsageError(
            f"{path} is an access log without referrers; have the server write the combined"
            " format, or add the Referer header to its fields"
        )
    return bool(hits)


def pages(path: Path, witness: SourceContext) -> Iterator[Page]:
    roots = [root for seed in witness.seeds for root in seed.roots if is_web(root)]
    origins = list(dict.fromkeys(map(origin_of, roots)))
    hosts, sites = set(map(host_of, origins)), set(map(site_of, origins))
    redirects: deque[tuple[str, str]] = deque(maxlen=RECENT_REDIRECTS)
    strangers, stranger = 0, ""
    for hit in _hits(path, witness):
        referrer = hit.method in ("GET", "HEAD") and _page_at(hit.referrer or "")
        if not referrer or site_of(referrer) in sites:
            continue
        if hit.host and (host := host_of(f"http://{hit.host}/")) not in hosts:
            strangers, stranger = strangers + 1, host
            continue
        urls = _urls(hit, origins)
        yield referrer, tuple(Link(url, Via.LINK) for url in urls)
        # A log does not say where a redirect led, but the visitor asks for that next.
        for earlier in [one for one in redirects if one[0] == referrer]:
            redirects.remove(earlier)
            alike = (url for url in urls if origin_of(url) == origin_of(earlier[1]))
            yield from ((earlier[1], (Link(url, Via.REDIRECT),)) for url in alike)
        redirects.extend((referrer, url) for url in urls if hit.status in _REDIRECTS)
    if strangers:
        witness.remark(
            f"{path}: left out {count(strangers, 'request')} to hosts that are no seed's,"
            f" such as {one_line(stranger, 100)}"
        )


def _urls(hit: LogEntry, origins: Sequence[str]) -> list[str]:
    """Most logs name no host, and then it may be that of any seed."""
    if not hit.target.startswith("/"):  # as a proxy is asked
        return list(filter(None, [_RESOLVE(hit.target)]))
    host = hit.host and host_of(f"http://{hit.host}/")
    return [origin + hit.target for origin in origins if not host or host_of(origin) == host]


@lru_cache(maxsize=4096)
def _page_at(referrer: str) -> str:
    """Empty for what is not worth a visit, or not safe to ask for again."""
    url = _RESOLVE(referrer) if referrer.lower().startswith(("http://", "https://")) else None
    if not url or _NO_PAGE.match(url) or looks_like_login(url) or is_destructive(url):
        return ""
    return "" if re.search(r"[${}*'\"()]", host_of(url)) else url  # left by scanners


def _hits(path: Path, witness: SourceContext) -> Iterator[LogEntry]:
    reader, unread, first, number = LogParser(), 0, 0, 0
    try:
        for number, line in enumerate(_lines(path), start=1):
            if hit := reader.parse_line(line):
                yield hit
            elif line and not line.startswith("#"):
                unread, first = unread + 1, first or number
    except files.READ_ERRORS:
        witness.remark(f"{path} is damaged after line {number:,}. What stands before was used")
    if unread:
        witness.remark(f"{path}: {count(unread, 'line')} not understood, first line {first:,}")


def _whole(lines: Iterator[str]) -> Iterator[str]:
    """Up to any damage, which is told when the log is read."""
    try:
        yield from lines
    except files.READ_ERRORS:
        return


def _lines(path: Path) -> Generator[str, None, None]:
    with path.open("rb") as file:
        yield from read_log_lines(file)
