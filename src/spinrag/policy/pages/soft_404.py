"""Recognises soft 404s: "not found" pages that are served with a success status."""

import re

from spinrag.model.url import is_web
from spinrag.policy.traps.novelty import PageSample

SOFT_404_CHARACTERS = 600
_ERROR_TITLE = re.compile(
    r"(?:error )?(?:404\W+)?(?:page |pagina )?(?:not found|niet gevonden)\W*(?:$| [-|:\u2013] )",
    re.I,
)
_MISSING = re.compile(r"\b404\b|not (?:be )?found|no such|n[o']t exist|niet gevonden", re.I)


def says_missing(text: str) -> bool:
    return _MISSING.search(text) is not None


def is_soft_404(page: PageSample) -> bool:
    """Return whether a page is an error. A page about errors is longer, or says so in its URL."""
    is_short = len(page.text) < SOFT_404_CHARACTERS and not page.is_static
    return (
        is_short
        and is_web(page.url)  # other protocols have no such habit
        and bool(_ERROR_TITLE.match(page.title))
        and not says_missing(page.url.replace("-", " "))
    )
