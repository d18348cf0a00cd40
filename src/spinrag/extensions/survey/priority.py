"""The priorities of a survey: new servers first, then pages that may link to more of them."""

import re

from spinrag.model.url import split

EXTRA_PAGES = 3  # A host gets this many pages beyond the first of each of its servers.
# With wildcard DNS one domain can be endless. Past this many, its servers wait as extra pages.
SERVERS_PER_DOMAIN = 200

_LINK_PAGE_WORDS = re.compile(
    r"(?<![a-z])(?:links?|blogroll|(?:web)?ring|friends|partners|sponsors|members|mirrors"
    r"|(?:web)?sites|servers|directory|resources|bookmarks|elsewhere|related|community|credits"
    r"|liens|enlaces)(?![a-z])",
    re.IGNORECASE,
)
_DEAD_END_WORDS = re.compile(
    r"(?<![a-z])(?:log-?in|sign-?(?:in|up)|register|account|cart|search|privacy|terms|cookies"
    r"|feed|rss|pdf|docx|xlsx|pptx|odt|xml)(?![a-z])",
    re.IGNORECASE,
)


def outlink_priority(url: str, text: str) -> int:
    """Return a priority that is lowest for the pages likeliest to link to other servers."""
    path, _, query = split(url)[1].partition("?")
    words = f"{path} {text}"
    depth = min(9, len(list(filter(None, path.split("/")))) + 2 * bool(query))
    return depth + (
        20 if _DEAD_END_WORDS.search(words) else 0 if _LINK_PAGE_WORDS.search(words) else 10
    )
