"""Recognising the links that act on a mere GET, by their URL and their text.

Such a link logs out, or deletes or cancels something. `extract/html/action_links.py` reads the
signs in a link's markup.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from spinrag.model.text import without_accents
from spinrag.model.url import is_web, split
from spinrag.policy.urls import destructive_words as words

MAX_UNSPACED_CHARACTERS = 10  # a button's text is no longer, in a script without spaces

_TOKEN_NAME = re.compile(
    r".*(?:[cx]srf|nonce|authenticity|verificationtoken).*|_token|sess(?:ion)?_?key|sesc|sectok"
    r"|form_?(?:key|hash|token)|(?:atl|logout|request|security)_?token|my_post_key|logoutkey",
    re.IGNORECASE,
)
_TOKEN_VALUE = re.compile(r"(?=.*[\dA-Z])[\w+/=.:|~\\ -]{8,}")
_JOOMLA_TOKEN = re.compile(r"[0-9a-f]{32}")  # it is the name of a parameter whose value is 1
_FILE = re.compile(r".*\.(?!php|aspx?|jsp|cgi|do$|action|pl$)[a-z0-9]{2,4}", re.IGNORECASE)

_ARTICLE = re.compile(r"[^?]*(?:(?:-[^/?-]+){3}/?|\.(?:html?|md|txt))")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SHORT_TITLE = r"[^\W\d_]+(?:[-_][^\W\d_]+)+/?"
_SHORT_ARTICLE = re.compile(  # two or three words make a title in these places, with no id near
    r"(?:/[^/?\d]+)*/(?:"
    r"(?:docs?|documentation|help|hilfe|aide|ayuda|ajuda|support|faq|kb|manual|guides?|tutorials?"
    r"|blog|wiki|news|articles?|artikel|articulos?)/(?:[^/?\d]+/)*"
    r"|(?:19|20)\d\d/\d\d/(?:\d\d/)?"
    r"|(?:how|wie|hoe|hur|como|come|comment|jak|kak)[-_](?=[^/]+[-_])"
    rf"){_SHORT_TITLE}"
)


class _Patterns(NamedTuple):
    in_url: re.Pattern[str]
    in_article_url: re.Pattern[str]
    button: re.Pattern[str]
    verb: re.Pattern[str]
    unspaced_button: re.Pattern[str]


def is_destructive(url: str, text: str = "") -> bool:
    """Return whether the words of a link say that it ends the session or deletes something."""
    if not is_web(url):
        return False
    patterns, written = _patterns(), unquote(split(url)[1])
    target, text_matches = _fold(written), _is_destructive_text(_fold(text))
    if _is_article(target):  # such as how-to-delete-a-file, or sql-delete.html
        name = target.rpartition("/")[2].partition(".")[0]
        is_button = text_matches and patterns.verb.fullmatch(name)
        return bool(is_button or patterns.in_article_url.search(target))
    in_words = _fold(re.sub(r"(?<=[a-z])(?=[A-Z])", "-", written))  # as in deleteUser
    return text_matches or any(map(patterns.in_url.search, {target, in_words}))


def has_csrf_token(url: str) -> bool:
    """Return whether a URL carries a token against request forgery, which only actions need."""
    path, _, query = split(url)[1].partition("?")
    for name, value in parse_qsl(query):
        # A plain `token` on a file signs a download.
        is_named_so = _TOKEN_NAME.fullmatch(name) or (name == "token" and not _FILE.fullmatch(path))
        if is_named_so and _TOKEN_VALUE.fullmatch(value):
            return True
        if value == "1" and _JOOMLA_TOKEN.fullmatch(name):
            return True
    return False


def _is_article(target: str) -> bool:
    has_its_shape = _ARTICLE.fullmatch(target) or _SHORT_ARTICLE.fullmatch(target)
    return bool(has_its_shape) and not _UUID.search(target)


def _is_destructive_text(text: str) -> bool:
    if _patterns().button.fullmatch(text):
        return True
    is_title = any(_fold(word) in text for word in words.UNSPACED_TITLE_WORDS if text)
    is_short = len(text) <= MAX_UNSPACED_CHARACTERS
    return is_short and not is_title and _patterns().unspaced_button.search(text) is not None


def _fold(text: str) -> str:
    """Return the text in lower case and without Latin accents, as URLs often spell it."""
    if text.isascii():
        return text.lower()
    return without_accents(text.casefold()).replace("\u0131", "i").replace("\u0111", "d")


def _any_of(words: Iterable[str]) -> str:
    return "(?:{})".format("|".join(_fold(word).replace("-", "[-_ ]?") for word in words))


@cache
def _patterns() -> _Patterns:
    """Compile the patterns when they are first needed, as most crawls have no credentials."""
    spaced = [*words.LOG_OUT, *words.VERB_FIRST, *words.VERB_LAST]
    verb = _any_of([*spaced, *words.UNSPACED, "del"])
    clear = _any_of([*(w for w in spaced if w not in words.AMBIGUOUS), *words.ONLY_IN_URLS])
    ambiguous = _any_of([*words.AMBIGUOUS, *words.UNSPACED])
    unspaced = _any_of(words.UNSPACED)
    leaving = _any_of(word for word in words.LOG_OUT if word not in words.AMBIGUOUS)
    first = _any_of([*words.VERB_FIRST, *words.VERB_LAST])
    return _Patterns(
        in_url=re.compile(
            rf"[/?&;=:_-](?:user)?{clear}(?:$|[/?&;=._-])"
            rf"|[/?&;=:]{ambiguous}(?:$|[/?&;=.])"
            rf"|[/?&;=:_-]{ambiguous}(?:[-_][^\W\d_]+)?(?:\.\w+)?(?:[/=]|[?&]\w+=)\d+(?:$|[/&])"
        ),
        in_article_url=re.compile(rf"/{leaving}(?![^\W\d_])|/{verb}/"),
        button=re.compile(
            rf"\W*(?:{verb}\W*|(?:{leaving}|{first})(?: \S+){{1,2}}"
            rf"|(?:\S+ ){{1,2}}{_any_of(words.VERB_LAST)}\W*)"
        ),
        verb=re.compile(verb),
        unspaced_button=re.compile(rf"^\W*{unspaced}|{unspaced}(?:する|하기)?\W*$"),
    )
