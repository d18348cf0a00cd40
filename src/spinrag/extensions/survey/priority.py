"""What a survey spends its requests on: new servers, then pages that may lead to more of them."""

import re
from collections import Counter

from spinrag.model.url import split
from spinrag.policy.urls.scope import domain_of

SPARE_PAGES = 3  # of a host, beyond the first page of each of its servers
# With wildcard DNS one domain can be endless. Past this many, its servers go with the spare pages.
SERVERS_PER_DOMAIN = 200
REMEMBERED_DOMAINS = 100_000

_OUTWARD = re.compile(
    r"(?<![a-z])(?:links?|blogroll|(?:web)?ring|friends|partners|sponsors|members|mirrors"
    r"|(?:web)?sites|servers|directory|resources|bookmarks|elsewhere|related|community|credits"
    r"|liens|enlaces)(?![a-z])",
    re.IGNORECASE,
)
_INWARD = re.compile(
    r"(?<![a-z])(?:log-?in|sign-?(?:in|up)|register|account|cart|search|privacy|terms|cookies"
    r"|feed|rss|pdf|docx|xlsx|pptx|odt|xml)(?![a-z])",
    re.IGNORECASE,
)


def outlink_priority(url: str, text: str) -> int:
    """Return a priority that is lowest for the pages likeliest to link to other servers."""
    path, _, query = split(url)[1].partition("?")
    words = f"{path} {text}"
    depth = min(9, len(list(filter(None, path.split("/")))) + 2 * bool(query))
    return depth + (20 if _INWARD.search(words) else 0 if _OUTWARD.search(words) else 10)


class DomainQuota:
    """How many new servers each registered domain has brought in this run."""

    def __init__(self) -> None:
        self._servers = Counter[str]()

    def admit(self, host: str) -> bool:
        if len(self._servers) > REMEMBERED_DOMAINS:
            self._servers = Counter(dict(self._servers.most_common(REMEMBERED_DOMAINS // 2)))
        domain = domain_of(host)
        self._servers[domain] += 1
        return self._servers[domain] <= SERVERS_PER_DOMAIN
