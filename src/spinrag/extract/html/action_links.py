"""Finds the links of an HTML page whose markup shows that they perform an action.

Such markup is written for programs, so it is the same in every language.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from turbohtml import Token, TokenType

from spinrag.extract.charset import ascii_compatible, html_encoding
from spinrag.extract.html.flatten import iter_tokens
from spinrag.model.url import UrlResolver

MAX_BUTTON_WORDS = 3  # a link with more text is a title, whatever its class says

# Rails, Turbo, Phoenix, Yii, Laravel, Unpoly and htmx name a method in one of these ways.
_METHOD_ATTRIBUTE = re.compile(r"(?:data-|up-)(?:[a-z-]+-)?method")
_HTMX_METHOD = re.compile(r"(?:data-)?(?:hx|ic)-(?:post|put|patch|delete)(?:-to|-from)?")
_CONFIRM_ATTRIBUTE = re.compile(r"(?:^|[-:])confirm")
_HANDLER_ATTRIBUTE = re.compile(r"on(?:click|mousedown)|(?:@|[vx]-on:|ng-)click.*")
_ASKS_OR_SUBMITS = re.compile(r"confirm\w*\s*\(|\.(?:request)?submit\s*\(", re.IGNORECASE)
_NAMING_ATTRIBUTES = ("class", "rel", "data-action", "data-icon")
_ACTION_NAME = re.compile(
    r"(?:^|[-_#]|submit)(?:delete|remove|destroy|trash|unsubscribe|confirm|(?:log|sign)[-_]?out)"
    r"(?:$|[-_]|link|btn|button|(?-i:[A-Z]))|(?:btn|button)-(?:outline-)?danger",
    re.IGNORECASE,
)
_SUBJECT_NAME = re.compile(r"(?:tag|category|term|topic|page|toc)[-_]")  # as in `tag-delete`


@dataclass(slots=True)
class _Anchor:
    href: str
    has_method: bool
    """A script sends another method than GET."""
    has_confirmation: bool
    has_action_name: bool
    """Its class, or that of its icon, names an action."""
    words: list[str] = field(default_factory=list)


def action_links(body: bytes, charset: str, base: UrlResolver) -> set[str]:
    """Return the URLs that the page links to as actions.

    An application may delete a record by DELETE at the URL that shows it by GET. So a method
    counts only for a URL that the page does not also link to in the ordinary way.
    """
    actions, by_method, ordinary = set[str](), set[str](), set[str]()
    for anchor in _anchors(body, charset):
        if anchor.has_method:
            by_method.add(anchor.href)
        elif anchor.has_confirmation or (
            anchor.has_action_name and len(anchor.words) <= MAX_BUTTON_WORDS
        ):
            actions.add(anchor.href)
        else:
            ordinary.add(anchor.href)

    def resolved(hrefs: set[str]) -> set[str]:
        return set(filter(None, map(base.resolve, hrefs)))

    return resolved(actions) | (resolved(by_method) - resolved(ordinary) if by_method else set())


def _anchors(body: bytes, charset: str) -> Iterator[_Anchor]:
    """Read tokens, because the tree of a very large or deep page keeps few attributes."""
    body, charset = ascii_compatible(body, charset)
    anchor = None
    for token in iter_tokens(body, html_encoding(body, charset)):
        if token.type is TokenType.TEXT:
            if anchor and len(anchor.words) <= MAX_BUTTON_WORDS:
                anchor.words += (token.data or "").split(maxsplit=MAX_BUTTON_WORDS)
        elif token.tag in ("a", "area"):
            if anchor:
                yield anchor
            anchor = _anchor_from(token) if token.type is TokenType.START_TAG else None
        elif anchor and token.type is TokenType.START_TAG:
            anchor.has_action_name |= _has_action_name(token)
    if anchor:
        yield anchor


def _anchor_from(token: Token) -> _Anchor | None:
    href = (token.attr("href") or "").partition("#")[0].strip()
    if not href:
        return None
    anchor = _Anchor(href, False, False, _has_action_name(token))
    for name, value in token.attrs or ():
        if _METHOD_ATTRIBUTE.fullmatch(name):
            anchor.has_method |= (value or "").lower() in ("post", "put", "patch", "delete")
        elif _HTMX_METHOD.fullmatch(name):
            anchor.has_method = True
        elif _HANDLER_ATTRIBUTE.fullmatch(name):
            anchor.has_confirmation |= _ASKS_OR_SUBMITS.search(value or "") is not None
        elif _CONFIRM_ATTRIBUTE.search(name):
            anchor.has_confirmation = True
    return anchor


def _has_action_name(token: Token) -> bool:
    names = (name for key in _NAMING_ATTRIBUTES for name in (token.attr(key) or "").split())
    return any(_ACTION_NAME.search(name) and not _SUBJECT_NAME.match(name) for name in names)
