"""Describes each reason in plain words, and says what would change it."""

import shlex
from dataclasses import dataclass
from typing import NamedTuple

from spinrag.model.verdict import Reason, State
from spinrag.store.recrawl.changes import GONE_MEANINGS


class Wording(NamedTuple):
    """What a reason means, and what the user can do about it."""

    meaning: str
    remedy: str = ""


@dataclass(frozen=True, slots=True)
class ReasonCount:
    """The number of URLs that have one state for one reason."""

    state: str
    reason: str
    count: int
    meaning: str
    remedy: str


_LATER = "`spinrag crawl` tries again"
_ALLOW_TRAP = "--allow-trap PATTERN crawls it anyway"
_OWN_SITE = "on a site of your own, --ignore-robots overrides that"
_FIX_LINK = "correct the link to it, or name it as a seed once the page exists"
_FIX_SERVER = "once the server is mended, name it as a seed to retry"

WORDINGS: dict[Reason, Wording] = {
    Reason.NONE: Wording(""),
    Reason.SCOPE: Wording("it lies outside the seed's scope", "a wider --scope includes it"),
    Reason.PROTOCOL: Wording("its protocol is not one that spinrag follows"),
    Reason.EXCLUDED: Wording("it matches --exclude", "--reset exclude removes that filter"),
    Reason.NOT_INCLUDED: Wording("it matches no --include", "--reset include removes that filter"),
    Reason.DEPTH: Wording("it is too many links from a seed", "a higher --max-depth reaches it"),
    Reason.URL_TOO_LONG: Wording("the URL is too long"),
    Reason.NOFOLLOW: Wording("every link to it is marked nofollow", _OWN_SITE),
    Reason.ROBOTS: Wording("robots.txt forbids it", _OWN_SITE),
    Reason.PRIVATE_ADDRESS: Wording(
        "a link may not lead to a private address", "--allow-network CIDR allows that network"
    ),
    Reason.BINARY: Wording("it is not a page or a document that spinrag reads"),
    Reason.NAMES_ONLY: Wording("--names-only leaves it unread", "--reset names-only reads it"),
    Reason.INTERACTIVE: Wording("it is a service that wants input, such as a search"),
    Reason.UNSAFE: Wording("asking for it could be taken for a command by another kind of server"),
    Reason.LOOP: Wording("it is a folder that was already reached by another path"),
    Reason.SURVEYED: Wording(
        "a survey takes only a few pages from each host", "--reset survey removes that limit"
    ),
    Reason.TRAP: Wording("it lies in a spider trap", _ALLOW_TRAP),
    Reason.MAZE: Wording("it lies in a maze of generated pages", _ALLOW_TRAP),
    Reason.IDLE_PARAMETER: Wording("it is another URL for a page that was fetched", _ALLOW_TRAP),
    Reason.LOW_YIELD: Wording("other URLs of its pattern gave no real page", _ALLOW_TRAP),
    Reason.HARMFUL: Wording(
        "it may log out or delete, and this crawl has credentials",
        "name it as a seed if it is safe",
    ),
    Reason.CRASH: Wording("the crawler crashed on it repeatedly", "name it as a seed to retry"),
    Reason.SOFT_404: Wording("it says that the page does not exist", _FIX_LINK),
    Reason.PROXY: Wording("the proxy does not work", "check --proxy and the proxy variables"),
    Reason.NOINDEX: Wording("the page asks not to be indexed", _OWN_SITE),
    Reason.FOLLOW_ONLY: Wording("it matches --no-index", "--reset no-index indexes it"),
    Reason.FORGOTTEN: Wording("`spinrag forget` removed it", "name it as a seed to fetch it again"),
    Reason.UNLINKED: Wording(GONE_MEANINGS[Reason.UNLINKED], "link to it, or name it as a seed"),
    Reason.LINKS_ONLY: Wording("--links-only leaves it unread", "`spinrag index` reads it"),
    Reason.COPIED: Wording("it is in the archive, and has no text to search"),
    Reason.NOARCHIVE: Wording("it asks not to be archived", _OWN_SITE),
    Reason.CHECKED: Wording(
        "it is new, and --check-only left it unread", "`spinrag recrawl` reads it"
    ),
    Reason.UNLISTED: Wording(GONE_MEANINGS[Reason.UNLISTED]),
    Reason.IMPORTED: Wording(
        "an imported page links to it, and the archive did not hold it",
        "name it as a seed to fetch it",
    ),
    Reason.EMPTY: Wording("it has no text"),
    Reason.IDENTICAL: Wording("it is a copy of another page"),
    Reason.MOVED: Wording("it redirects"),
    Reason.SITEMAP: Wording("it is a sitemap"),
    Reason.FEED: Wording("it is a feed"),
    Reason.NO_SITEMAP: Wording("the site has no sitemap at the usual place"),
    Reason.SORT_LINK: Wording("it only sorts a directory listing"),
    Reason.OFF_TOPIC: Wording(
        "it is not relevant enough to the topic", "another --topic, or none, includes it"
    ),
    Reason.NO_LISTING: Wording(
        "it is a folder that --ascend guessed, and the server does not show it"
    ),
    Reason.NO_BACKLINK: Wording("it was said to link to a seed, and does not"),
    Reason.RESULT_LIST: Wording("it lists the results of a search form"),
    Reason.NOT_FOUND: Wording("the server has no such page", _FIX_LINK),
    Reason.LOGIN: Wording("it needs a login", "give --user, --bearer, --header or --cookies"),
    Reason.BLOCKED: Wording(
        "the server blocks the crawler", "ask the site's owner to let spinrag in"
    ),
    Reason.HTTP_ERROR: Wording("the server refused the request", _FIX_SERVER),
    Reason.SERVER_ERROR: Wording("the server failed", _LATER),
    Reason.RATE_LIMITED: Wording("the server asks us to come back later", _LATER),
    Reason.CRAWL_DELAY: Wording("robots.txt asks for a long wait", f"{_LATER}; {_OWN_SITE}"),
    Reason.REDIRECT_LOOP: Wording("its redirects do not end", _FIX_SERVER),
    Reason.BAD_REDIRECT: Wording("its redirect has no valid target", _FIX_SERVER),
    Reason.ROBOTS_UNREACHABLE: Wording(
        "robots.txt could not be read, so nothing may be fetched", f"{_LATER}; {_OWN_SITE}"
    ),
    Reason.DNS: Wording("the host's name was not found", f"check the spelling; {_LATER}"),
    Reason.UNREACHABLE: Wording("the server cannot be reached", _LATER),
    Reason.CERTIFICATE: Wording(
        "the server's certificate is not trusted",
        "--ca-cert FILE adds a private certificate authority",
    ),
    Reason.TLS: Wording("the TLS handshake failed", "the server may only speak http://"),
    Reason.TIMEOUT: Wording("the server did not answer in time", "a higher --timeout waits longer"),
    Reason.DISCONNECTED: Wording("the connection broke", _LATER),
    Reason.BAD_RESPONSE: Wording("the response cannot be read", _FIX_SERVER),
    Reason.BAD_LISTING: Wording(
        "the sitemap, feed or listing cannot be read", "its owner has to correct it"
    ),
    Reason.TOO_SLOW: Wording(
        "it took too long to download or to read", "a higher --timeout waits longer"
    ),
    Reason.TOO_LARGE: Wording("it is too large", "a higher --max-size reads it"),
    Reason.TOO_COMPLEX: Wording(
        "it is too complex to read", "its owner has to publish a simpler version"
    ),
    Reason.ENCRYPTED: Wording("it is encrypted", "its owner has to publish it without a password"),
    Reason.BROKEN: Wording("the file is damaged", "its owner has to replace it"),
    Reason.EXTENSION_REFUSED: Wording("an extension refused the URL"),
    Reason.EXTENSION_DROPPED: Wording("an extension dropped the page"),
    Reason.EXTENSION_ERROR: Wording("an extension failed on it", "the next run tries again"),
}


TRAP_REASONS = (Reason.TRAP, Reason.MAZE, Reason.IDLE_PARAMETER)

_MEANINGS_OF_STATES = {
    State.INDEXED: "it is in the search index",
    State.QUEUED: "it is waiting in the queue",
}


def wording_of(state: State, reason: Reason, pattern: str = "") -> Wording:
    """Describe an outcome. The remedy for a trap names its `pattern`, if that is given."""
    meaning, remedy = WORDINGS[reason]
    if pattern and reason in (*TRAP_REASONS, Reason.LOW_YIELD):
        remedy = how_to_allow(pattern)
    return Wording(meaning or _MEANINGS_OF_STATES.get(state, ""), remedy)


def how_to_allow(pattern: str) -> str:
    return f"--allow-trap {shlex.quote(pattern)} crawls it anyway"


def sentence(meaning: str, detail: str, remedy: str) -> str:
    return meaning + (f" ({detail})" if detail else "") + (f"; {remedy}" if remedy else "")
