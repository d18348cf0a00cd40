"""Keeping an archived page from the search page, from its API and from the network.

A copy runs no script, and has an origin that equals no other. A browser therefore sends no cookie
for its images and styles, and they have to be open to every origin. So it is their addresses that
let a request in, and only those who are in can get one.
"""

import hmac
import re
import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress

from turbohtml.rewrite import Element, rewrite

RAW = "/raw/"
RELAY = RAW + "link/"
"""Where a link in a copy leads: a page of ours, which has the search page show its target."""

_NAMEABLE_HOST = re.compile(r"[A-Za-z0-9.-]+(?::[0-9]+)?")
_LINK = re.compile(r"<link(?=[\s/>])(?=([^<>]*))", re.IGNORECASE)
_REL = re.compile(r"""\brel\s*+=\s*+("[^"]*+"|'[^']*+'|\S++)""", re.IGNORECASE)
_SRCDOC = re.compile(r"s(?=rcdoc\s*=)", re.IGNORECASE)
_MAY_HOLD_HTML = re.compile(rb"[<:](?:link|iframe)[\s/>]|<!ENTITY|<!ATTLIST|\0")


class Addresses:
    """Each opens one URL as of one time, for as long as this server runs."""

    def __init__(self) -> None:
        self._secret = secrets.token_bytes(32)

    def of(self, url: str, at: float) -> str:
        ticket = urlsafe_b64encode(f"{at!r} {url}".encode()).decode().rstrip("=")
        return f"{RAW}{self._seal(ticket)}/{ticket}"

    def read(self, seal: str, ticket: str) -> tuple[str, float] | None:
        if not hmac.compare_digest(seal.encode(), self._seal(ticket).encode()):
            return None
        at, _, url = urlsafe_b64decode(ticket + "==").decode().partition(" ")
        return url, float(at)

    def _seal(self, ticket: str) -> str:
        return hmac.digest(self._secret, ticket.encode(), "sha256")[:16].hex()


def copies_at(host: str) -> str:
    """As a source in a content security policy, which has no way to name an IPv6 address."""
    return host + RAW if _NAMEABLE_HOST.fullmatch(host) else "'self'"


def headers(host: str) -> dict[str, str]:
    """They hold in a frame and without one, whatever a browser takes the body for."""
    ours = copies_at(host)
    return {
        "Content-Security-Policy": (
            f"sandbox; default-src 'none'; style-src {ours} data: 'unsafe-inline';"
            f" img-src {ours} data:; font-src {ours} data:; media-src {ours} data:;"
            f" frame-src {ours}; object-src {ours}; form-action 'none'; base-uri 'none'"
        ),
        "Access-Control-Allow-Origin": "*",  # for fonts
        "Cross-Origin-Resource-Policy": "cross-origin",
    }


def confined(html: str) -> str:
    """A page whose addresses are ours already, with its links relayed and its hints undone.

    No policy keeps `<link rel=preconnect>` from calling a host. Parsers can be made to disagree on
    what is a tag, so all that looks like one gets a `rel` of ours: of two, the first counts.
    """
    with suppress(ValueError):  # nested too deeply
        html = rewrite(html, elements=[("a, area", _relay)])
    html = _LINK.sub(_without_hint, html)
    return _SRCDOC.sub(lambda s: f"&#{ord(s[0])};", html)  # the same in text, but no attribute


def may_hold_html(drawing: bytes) -> bool:
    """Such an SVG could have hints too, so it may be an image and never a document."""
    return bool(_MAY_HOLD_HTML.search(drawing))


def _relay(link: Element) -> None:
    href = link.get("href") or ""
    if href.startswith(RAW):
        link.set_attribute("href", RELAY + href.removeprefix(RAW))
        link.set_attribute("target", "_self")
        link.remove_attribute("download")


def _without_hint(tag: re.Match[str]) -> str:
    rel = found[1].lower() if (found := _REL.search(tag[1])) else ""
    is_style = "stylesheet" in rel and "alternate" not in rel
    return f"{tag[0]} rel={'stylesheet' if is_style else 'none'} "
