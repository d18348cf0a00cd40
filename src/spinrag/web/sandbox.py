"""Isolates an archived page from the search page, from its API and from the network.

A copy runs no script, and has an origin that equals no other. A browser therefore sends no cookie
for its images and styles, and they have to be open to every origin. So they are protected by signed
URLs instead, which only an authenticated user can get.
"""

import hmac
import re
import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress

from turbohtml.rewrite import Element, rewrite

RAW = "/raw/"
RELAY = RAW + "link/"
"""Links in a copy lead here, to a page that tells the search page to show their target."""

_NAMEABLE_HOST = re.compile(r"[A-Za-z0-9.-]+(?::[0-9]+)?")
_LINK = re.compile(r"<link(?=[\s/>])(?=([^<>]*))", re.IGNORECASE)
_REL = re.compile(r"""\brel\s*+=\s*+("[^"]*+"|'[^']*+'|\S++)""", re.IGNORECASE)
_SRCDOC = re.compile(r"s(?=rcdoc\s*=)", re.IGNORECASE)
_MAY_HOLD_HTML = re.compile(rb"[<:](?:link|iframe)[\s/>]|<!ENTITY|<!ATTLIST|\0")


class UrlSigner:
    """Makes and checks signed URLs. Each opens one URL at one time, until the server stops."""

    def __init__(self) -> None:
        self._secret = secrets.token_bytes(32)

    def sign(self, url: str, at: float) -> str:
        payload = urlsafe_b64encode(f"{at!r} {url}".encode()).decode().rstrip("=")
        return f"{RAW}{self._signature(payload)}/{payload}"

    def verify(self, signature: str, payload: str) -> tuple[str, float] | None:
        """Return the URL and the time in a signed URL, or None if the signature is wrong."""
        if not hmac.compare_digest(signature.encode(), self._signature(payload).encode()):
            return None
        at, _, url = urlsafe_b64decode(payload + "==").decode().partition(" ")
        return url, float(at)

    def _signature(self, payload: str) -> str:
        return hmac.digest(self._secret, payload.encode(), "sha256")[:16].hex()


def csp_source(host: str) -> str:
    """Return the CSP source that allows copies. CSP has no way to name an IPv6 address."""
    return host + RAW if _NAMEABLE_HOST.fullmatch(host) else "'self'"


def headers(host: str) -> dict[str, str]:
    """Return the headers that confine a copy, framed or not, and whatever type it is taken for."""
    source = csp_source(host)
    return {
        "Content-Security-Policy": (
            f"sandbox; default-src 'none'; style-src {source} data: 'unsafe-inline';"
            f" img-src {source} data:; font-src {source} data:; media-src {source} data:;"
            f" frame-src {source}; object-src {source}; form-action 'none'; base-uri 'none'"
        ),
        "Access-Control-Allow-Origin": "*",  # for fonts
        "Cross-Origin-Resource-Policy": "cross-origin",
    }


def confine(html: str) -> str:
    """Send the rewritten links of a page through the relay, and disable its resource hints.

    No policy keeps `<link rel=preconnect>` from calling a host. Parsers can be made to disagree on
    what is a tag, so all that looks like one gets a `rel` of ours: of two, the first counts.
    """
    with suppress(ValueError):  # nested too deeply
        html = rewrite(html, elements=[("a, area", _relay_link)])
    html = _LINK.sub(_disable_hint, html)
    return _SRCDOC.sub(lambda s: f"&#{ord(s[0])};", html)  # it reads the same, but is no attribute


def may_hold_html(svg: bytes) -> bool:
    """Return whether an SVG may have resource hints too, and so may only be shown as an image."""
    return bool(_MAY_HOLD_HTML.search(svg))


def _relay_link(link: Element) -> None:
    href = link.get("href") or ""
    if href.startswith(RAW):
        link.set_attribute("href", RELAY + href.removeprefix(RAW))
        link.set_attribute("target", "_self")
        link.remove_attribute("download")


def _disable_hint(tag: re.Match[str]) -> str:
    rel = found[1].lower() if (found := _REL.search(tag[1])) else ""
    is_style = "stylesheet" in rel and "alternate" not in rel
    return f"{tag[0]} rel={'stylesheet' if is_style else 'none'} "
