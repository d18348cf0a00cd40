"""Converts Gopher URLs to and from a web form, because the trap rules know paths and queries.

In web form, gopher://host/1/log%3Fpage=2 is gopher-31s://host/log?page=2. The type, and whether the
selector starts with a slash, move into the scheme, where no rule takes them for a folder or varies
them.
"""

import re
from dataclasses import replace
from urllib.parse import quote, unquote_to_bytes

from spinrag.model.job import Job
from spinrag.model.schemes.gopher import is_gopher, item_at, path_for, type_of
from spinrag.model.url import split
from spinrag.policy.traps.novelty import PageSample

_LEFT_AS_IS = "/?#[]{}<>|\\^`\"!$&'()*,;=:@ "  # the digits of an escape would pass for a number
_AS_WEB = re.compile(r"gopher-(?P<type>[0-9a-f]{2})(?P<slash>s?):(?P<server>//[^/]*)/(?P<rest>.*)")


def as_web_url(url: str) -> str:
    if not is_gopher(url):
        return url
    item, server = item_at(url), split(url)[0].removeprefix("gopher:")
    rest = quote(item[1:].removeprefix(b"/"), _LEFT_AS_IS).replace(" ", "+")
    return f"gopher-{item[0]:02x}{'s' * item.startswith(b'/', 1)}:{server}/{rest}"


def as_gopher_url(web_url: str) -> str:
    if not (parts := _AS_WEB.match(web_url)):
        return web_url
    selector = b"/" * len(parts["slash"]) + unquote_to_bytes(parts["rest"].replace("+", " "))
    return f"gopher:{parts['server']}{path_for(bytes.fromhex(parts['type']) + selector)}"


def is_web_form(url: str) -> bool:
    return url.startswith("gopher-")


def may_have_links(web_url: str) -> bool:
    parts = _AS_WEB.match(web_url)
    return parts is not None and type_of(bytes.fromhex(parts["type"])) in ("menu", "html")


def job_in_web_form(job: Job) -> Job:
    if not is_gopher(job.url):
        return job
    return replace(job, url=as_web_url(job.url), referrer=as_web_url(job.referrer))


def page_in_web_form(page: PageSample) -> PageSample:
    if not is_gopher(page.url):
        return page
    links = tuple(link._replace(url=as_web_url(link.url)) for link in page.links)
    return replace(page, url=as_web_url(page.url), links=links)
