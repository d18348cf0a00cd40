"""The Public Suffix List, which names the domains under which anybody can register a name."""

from functools import cache
from typing import Any


def registered_domain(hostname: str) -> str:
    """Return example.co.uk for docs.example.co.uk, or "" for a name that is a public suffix."""
    return str(_load("xn--" in hostname.lower()).privatesuffix(hostname) or "")


def is_public_suffix(domain: str) -> bool:
    return bool(_load("xn--" in domain.lower()).is_public(domain))


@cache
def _load(with_punycode: bool) -> Any:
    """Load the list. Its Punycode form takes most of that time, and few names need it."""
    from publicsuffixlist import PublicSuffixList  # a crawl of IP addresses never needs it

    return PublicSuffixList(accept_encoded_idn=with_punycode)
