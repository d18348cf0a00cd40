"""Telling the terse real pages of an endless pattern from its blank ones.

A list may have a thousand short entries before its empty tail. The far-off page of the trial
shows what blank looks like, and a page that plainly has more than that is a find.
"""

from spinrag.policy.traps.novelty import NoveltyDetector, PageSample, tokens_of
from spinrag.policy.traps.pattern_stats import PatternRef
from spinrag.policy.traps.probes import clipped, own_words

SAMPLED_LINKS = 100

_DENIALS = {"no", "not", "nothing", "none", "empty", "sorry", "geen", "niet", "niets"}


def brings_codes(
    page: PageSample, place: PatternRef, site: str, novelties: NoveltyDetector
) -> bool:
    """Whether it has a new image, number or code that is neither a date nor taken from a URL."""
    urls = " ".join((page.url, *(link.url for link in page.links[:SAMPLED_LINKS])))
    tokens = set(tokens_of(clipped(page))).difference(tokens_of(urls))
    codes = (t for t in tokens if not t.isalpha() and not (t.isdecimal() and len(t) in (1, 2, 4)))
    return novelties.are_new((site, place.pattern, "codes"), (*codes, *page.images))


def learn_blank(
    blank: PageSample, words: set[str], place: PatternRef, site: str, novelties: NoveltyDetector
) -> None:
    """`words` are those of the pattern's pages so far."""
    place.record.is_blank_bare = not brings_codes(blank, place, site, novelties)
    place.record.denial = min((own_words(blank) - words) & _DENIALS, default="")


def is_more_than_blank(page: PageSample, has_codes: bool, place: PatternRef) -> bool:
    record = place.record
    lacks_denial = bool(record.denial) and record.denial not in own_words(page)
    return lacks_denial or (has_codes and record.is_blank_bare)
