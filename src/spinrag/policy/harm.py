"""Recognising the links that act on a mere GET: they log out, or delete something."""

import re

from spinrag.model.url import is_web, split

_LEAVING = r"(?:log|sign)[-_ ]?(?:out|off)|uitloggen|afmelden"
_VERBS = rf"{_LEAVING}|del(?:ete)?|remove|destroy|verwijder(?:en)?"
_HARMFUL_URL = re.compile(
    rf"[/?&;=:_-](?:user)?(?:{_VERBS}|trash|purge|revoke|unsubscribe)(?:$|[/?&;=._-]|(?-i:[A-Z]))",
    re.IGNORECASE,
)
_HARMFUL_TEXT = re.compile(rf"\W*(?:{_VERBS})\b(?: \S+){{0,2}}", re.IGNORECASE)
_PLAINLY_HARMFUL = re.compile(rf"/(?:{_LEAVING})|/(?:{_VERBS})/", re.IGNORECASE)
_ARTICLE = re.compile(r"[^?]*(?:(?:-[^/?-]+){3}/?|\.(?:html?|md|txt))", re.IGNORECASE)


def may_do_harm(url: str, text: str = "") -> bool:
    """Whether following a link while logged in may end the session or delete something."""
    if not is_web(url):
        return False
    target = split(url)[1]
    if _ARTICLE.fullmatch(target):  # such as how-to-delete-a-file, or sql-delete.html
        name = target.rpartition("/")[2].partition(".")[0]
        is_button = _HARMFUL_TEXT.fullmatch(text) and re.fullmatch(_VERBS, name, re.IGNORECASE)
        return bool(is_button or _PLAINLY_HARMFUL.search(target))
    return bool(_HARMFUL_URL.search(target) or _HARMFUL_TEXT.fullmatch(text))
