"""Removes pages from the store, the index and the archive, permanently."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass

from spinrag.maintenance.forget import queries
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.text import count, one_line
from spinrag.model.url import strip_wrappers
from spinrag.policy.urls.glob import matcher
from spinrag.search.index import indexer
from spinrag.store import backup, damaged_files, settings
from spinrag.store.archive import removal
from spinrag.store.db.database import Database
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls as read_urls
from spinrag.store.write import inbox

MAX_LISTED = 10_000
INDEX_SECONDS = 30  # how long to wait for a search that is bringing the index up to date

_OTHER_MACHINES = "Any other machine removes them from its index when it next searches or serves"
_REGEX = re.compile(r"^\^|\$$|\.[*+]|\\[.dw]|\[\^?\w-\w|\(.*\|")
_LOGIN = re.compile(r"(^|(?<=//))[^/]*@")


@dataclass(frozen=True, slots=True)
class Forgotten:
    """What `forget` has removed or, in a dry run, would remove."""

    dry_run: bool
    total: int
    """This counts the URLs that match, whatever their state."""
    pages: int
    """This many of them could be found by a search."""
    already: int
    """This many of them had been forgotten before."""
    urls: tuple[str, ...]
    """These are the first 10,000 of them."""
    copies: tuple[str, ...]
    """These other URLs have identical content, which stays."""
    archived: int
    """This many captures are removed from the WARC files."""
    notes: tuple[str, ...]


def forget(location: CollectionLocation, patterns: Sequence[str], dry_run: bool) -> Forgotten:
    """Remove the matching URLs. If a pattern has no match, raise SpinragError and remove none."""
    texts = [strip_wrappers(pattern) for pattern in patterns]
    if not (texts and all(texts)):
        raise UsageError("forget wants a URL, or a pattern such as 'https://example.org/old/*'")
    with location.open() as db, nullcontext() if dry_run else location.lock("crawl"):
        if not dry_run:
            with db.transaction(is_alone=True):
                inbox.deliver_all(db)  # a killed crawl may have left links to the URLs there
        queries.begin(db)
        _select_urls(db, texts)
        extent = queries.extent(db)
        urls, duplicates = queries.urls(db, MAX_LISTED), queries.duplicate_urls(db, MAX_LISTED)
        options = settings.load_options(db)
        notes = list(_notes(extent, duplicates, queries.redirected_to(db, MAX_LISTED)))
        notes += _delete_damaged_files(location, dry_run)
        if not dry_run:
            removal.recover_from_crawl(db)
            with location.lock("index", INDEX_SECONDS):
                queries.erase(db)
            backup.save(db)
            if location.index.exists() or not (options.index_to or location.dsn):
                indexer.rebuild(location)
            if location.dsn:
                notes.append(_OTHER_MACHINES)
            failures = removal.finish(db)
            notes += db.scrub()
            if location.has_vectors():
                from spinrag.search.semantic import maintenance

                maintenance.remove_forgotten(location, db)
            if options.index_to:  # after the rest, as it raises an error if OpenSearch is down
                from spinrag.search.opensearch.indexer import remove_forgotten

                notes += remove_forgotten(db, options)
            if failures:
                raise removal.unfinished_error(failures)
    return Forgotten(
        dry_run=dry_run,
        total=extent.urls,
        pages=extent.pages,
        already=extent.already_forgotten,
        urls=tuple(urls),
        copies=tuple(duplicates),
        archived=extent.captures,
        notes=tuple(notes),
    )


def _delete_damaged_files(location: CollectionLocation, dry_run: bool) -> Iterator[str]:
    """Delete every file that a repair set aside, since none can be searched for the pages."""
    paths = damaged_files.list_files(location.path)
    for path in () if dry_run else paths:
        path.unlink(missing_ok=True)
    if paths:
        yield (
            f"{'Would delete' if dry_run else 'Deleted'} {count(len(paths), 'damaged file')} that"
            " `spinrag verify --repair` had set aside, as the text may be in any of them"
        )


def _select_urls(db: Database, texts: list[str]) -> None:
    matchers: dict[str, Callable[[str], bool]] = {}
    for text in texts:
        record = None
        with suppress(UsageError):
            record = read_urls.by_typed_url(db, text)
        if record and record.url.count("*") == text.count("*"):  # a URL may hold a * of its own
            queries.choose(db, [record.id])
        elif "*" in text:
            matchers[text] = matcher(text)
        else:
            raise _no_match_error(db, text)
    unmatched = dict(matchers)
    for rows in queries.known_urls(db) if matchers else ():
        for text, is_match in matchers.items():
            if ids := [id for id, url in rows if is_match(url)]:
                queries.choose(db, ids)
                unmatched.pop(text, None)
    if unmatched:
        raise _no_match_error(db, next(iter(unmatched)))


def _no_match_error(db: Database, text: str) -> SpinragError:
    shown = one_line(_LOGIN.sub("", text), 300)
    hint = ""
    if _REGEX.search(text):
        hint = ". This is not a regular expression: * stands for anything, and all else for itself"
    else:
        for wider in (shown.rstrip("/") + "/*", shown + "*", f"*{shown}", f"*{shown}*"):
            is_match = matcher(wider)
            if any(is_match(url) for rows in queries.known_urls(db) for _, url in rows):
                hint = f". Some match '{wider}'; --dry-run lists them"
                break
    return SpinragError(f"no URL matches {shown}, so nothing was forgotten{hint}")


def _notes(extent: queries.ForgetExtent, copies: list[str], targets: list[str]) -> Iterator[str]:
    def named(urls: list[str]) -> str:
        return urls[0] + f" and {len(urls) - 1:,} more" * (len(urls) > 1)

    if copies:
        yield (
            f"An identical copy stays under {named(copies)}, as that page or as an earlier version"
            " of it; forget that URL too to remove it"
        )
    if targets:
        yield f"Only the redirect goes, and not the page that it leads to: {named(targets)}"
    if extent.listed_entries:
        entries = count(extent.listed_entries, "URL")
        yield f"Removed from search along with the listing that named them: {entries}"
