"""Finds the days on which a page says that it was published and last changed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import turbohtml
from turbohtml import Element

from spinrag.extract.metadata.byline import Byline
from spinrag.extract.metadata.date_formats import parse_day
from spinrag.extract.metadata.structured_data import StructuredData

_MODIFIED_TAGS = """article:modified_time og:updated_time dcterms.modified dc.date.modified
    last-modified revised""".split()
_PUBLISHED_TAGS = """article:published_time dcterms.issued dc.date.issued dcterms.date dc.date
    dcterms.created dc.date.created citation_publication_date citation_date date pubdate
    publishdate publish_date publish-date parsely-pub-date sailthru.date""".split()
_MAX_TIMES = 10

# Sphinx's themes mark the day of the build as "last updated", so that class cannot be trusted.
_REVISION_DATES = {
    "mkdocs": ".git-revision-date-localized-plugin",
    "mediawiki": "#footer-info-lastmod",
}
_CHANGED = re.compile(r"updat|modif|edited|revised|reviewed|aktualis|mis à jour|actualiz", re.I)
_OF_THE_POST = re.compile(r"publish|post|entry|created", re.I)
# A day in parentheses is a remark in a sentence.
_OF_SOMETHING_ELSE = re.compile(
    r"\b(?:generated|built|today|joined|registered|event|deadline|when|starts|ends|expires|until)\b"
    r"|\d\)|\b(?:is|are|be|held|place) on\b",
    re.I,
)
_IN_URL = re.compile(r"/\d{4}[-/]\d\d[-/]\d\d(?![^-/])")


def find_dates(
    meta: Mapping[str, str], data: StructuredData, byline: Byline, times: list[Element], url: str
) -> tuple[str, str]:
    """Return the day of publication and that of the last change. Either may be empty."""
    stated = (
        data.texts("datePublished"),
        _contents(meta, _PUBLISHED_TAGS),
        data.texts("dateCreated"),
    )
    published = _first_day(chain(*stated))
    modified = _first_day(chain(_contents(meta, _MODIFIED_TAGS), data.texts("dateModified")))
    if not published or (times and not modified):
        for day, label in _shown_days(byline, times):
            if _CHANGED.search(label):
                modified = modified or day
            elif not _OF_SOMETHING_ELSE.search(label) and (not modified or day <= modified):
                published = published or day
            if published and modified:
                break
    return published or _first_day(_IN_URL.findall(url)), modified


def find_revision_date(tree: turbohtml.Document, generator: str) -> str:
    """Return the day of the last change that a wiki or a manual shows at the foot of a page."""
    for name, selector in _REVISION_DATES.items():
        if generator.startswith(name) and (element := tree.select_one(selector)):
            return parse_day(element.text)
    return ""


def _shown_days(byline: Byline, times: list[Element]) -> Iterator[tuple[str, str]]:
    """Yield each day that the markup gives for the page itself, with the words that label it."""
    shown, previous = [], ""
    for text, element in byline.texts():
        stated = element.attr("datetime") if element.tag == "time" else None
        if (day := parse_day(stated or text)) and byline.is_about_the_page(element):
            change = _CHANGED.search(text)
            if change and parse_day(text[: change.start()]):  # the line has both days
                shown += [(day, ""), (parse_day(text[change.start() :]), change[0])]
            else:
                shown.append((day, f"{previous} {text} {_role(element)}"))
        previous = "" if day else text
    if len({day for day, label in shown if not _CHANGED.search(label)}) > 1:
        return  # this is a list of other pages or of events
    yield from shown
    own = [time for time in times[:_MAX_TIMES] if byline.is_about_the_page(time)]
    days = [parse_day(time.attr("datetime") or time.text) for time in own]
    for time, day in zip(own, days, strict=True):
        before = time.previous_sibling or (time.parent and time.parent.previous_sibling)
        label = f"{before.text[-40:] if before else ''} {_role(time)}"
        is_labelled = (
            _OF_THE_POST.search(label) or _CHANGED.search(label) or time.closest("p.author")
        )
        # Several without a label are those of comments, events or other pages.
        if day and (len(set(days)) == 1 or is_labelled):
            yield day, label


def _role(element: Element) -> str:
    role = f"{element.attr('itemprop')} {element.attr('class')}"
    return "published" if "publish" in role.lower() else role[:200]  # some are "updated" too


def _contents(meta: Mapping[str, str], names: list[str]) -> list[str]:
    return [meta[name] for name in names if name in meta]


def _first_day(texts: Iterable[str]) -> str:
    return next(filter(None, map(parse_day, texts)), "")
