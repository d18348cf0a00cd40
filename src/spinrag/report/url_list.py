"""Lists URLs with what became of them, for the web page, the terminal, CSV and Python."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import TypeVar

from spinrag.model.dates import iso
from spinrag.model.errors import UsageError
from spinrag.model.text import one_line, printable
from spinrag.model.url import host_of, is_web, parse_url
from spinrag.model.verdict import Reason, State
from spinrag.report.reasons import ReasonCount, wording_of
from spinrag.store.db.database import Database
from spinrag.store.read import url_groups, urls
from spinrag.store.read.redirects import original_urls
from spinrag.store.read.url_groups import UrlSelection
from spinrag.store.read.urls import UrlRecord
from spinrag.system import spreadsheet

Word = TypeVar("Word", State, Reason)


@dataclass(frozen=True, slots=True)
class ListedUrl:
    """One URL and what became of it. The fields are also the columns of the CSV."""

    url: str
    state: str
    reason: str
    detail: str
    """This is the evidence, such as the line of robots.txt or the target of a redirect."""
    status: int | None
    """This is the HTTP status of its latest response. FTP and Gopher have none."""
    host: str
    found_on: str
    """This is the page that led to it. It is empty for a seed."""
    fetched_at: str | None
    meaning: str
    remedy: str


@dataclass(frozen=True, slots=True)
class UrlList:
    """A part of the URLs that match a filter, and the counts of all that do."""

    total: int
    reasons: tuple[ReasonCount, ...]
    """These count the matching URLs by state and reason, the largest group first."""
    urls: tuple[ListedUrl, ...]


@dataclass(frozen=True, slots=True)
class UrlListRequest:
    """The filters of a list as the user typed them, and the part of the list that is wanted."""

    text: str
    state: str
    reason: str
    host: str
    pattern: str
    limit: int | None
    offset: int


def _read_selection(db: Database, request: UrlListRequest) -> UrlSelection:
    """Read the filters. Raise UsageError for an unknown state or reason."""
    host = one_line(request.host)
    if host and not url_groups.has_host(db, host):
        with suppress(UsageError):  # it may be written with www., a port or a scheme
            host = host_of(parse_url(host))
    return UrlSelection(
        state=_read_word(State, request.state),
        reason=_read_word(Reason, request.reason),
        host=host,
        text=printable(request.text).strip(),
        pattern=printable(request.pattern),
    )


def _read_word(kind: type[Word], text: str) -> Word | None:
    if not (word := one_line(text, 80).lower()):
        return None
    names = [member.value for member in kind if member]
    if word in names:
        return kind(word)
    choices = names if kind is State else get_close_matches(word, names)
    advice = f"try {', '.join(choices)}" if choices else "`spinrag status` names those in use"
    raise UsageError(f"there is no {kind.__name__.lower()} {word!r}; {advice}")


def url_list(db: Database, request: UrlListRequest) -> UrlList:
    selection = _read_selection(db, request)
    with db.snapshot():
        groups = url_groups.matching_groups(db, selection)
        batches = url_groups.matching_records(db, selection, groups, request.offset, request.limit)
        listed = tuple(_describe(db, batches))
    counts = Counter[tuple[str, str]]()
    for group in groups:
        counts[group.state, group.reason] += group.size
    reasons = tuple(
        ReasonCount(state, reason, count, *wording_of(State(state), Reason(reason)))
        for (state, reason), count in counts.most_common()
    )
    return UrlList(counts.total(), reasons, listed)


def csv_lines(db: Database, request: UrlListRequest) -> Iterator[str]:
    """Yield the list as CSV, from one snapshot of the store and without holding it in memory."""
    selection = _read_selection(db, request)
    columns = [field.name for field in fields(ListedUrl)]
    with db.snapshot():
        groups = url_groups.matching_groups(db, selection)
        batches = url_groups.matching_records(db, selection, groups, request.offset, request.limit)
        listed = _describe(db, batches)
        rows = ([getattr(one, column) or "" for column in columns] for one in listed)
        yield from spreadsheet.table(columns, rows)


def _describe(db: Database, batches: Iterable[list[UrlRecord]]) -> Iterator[ListedUrl]:
    for batch in batches:
        parent_ids = {record.parent for record in batch if record.parent}
        parents: dict[int | None, str] = dict(urls.urls(db, list(parent_ids)))
        originals = original_urls(db, batch)
        for record in batch:
            verdict = record.verdict
            meaning, remedy = wording_of(verdict.state, verdict.reason, verdict.subject)
            yield ListedUrl(
                url=record.url,
                state=verdict.state.value,
                reason=verdict.reason.value,
                detail=originals.get(record.id, verdict.detail),
                status=record.status if is_web(record.url) else None,
                host=record.host,
                found_on="" if record.via == "seed" else parents.get(record.parent, ""),
                fetched_at=iso(record.fetched_at) if record.fetched_at else None,
                meaning=meaning,
                remedy=remedy,
            )
