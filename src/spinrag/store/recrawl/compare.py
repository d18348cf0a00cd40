"""Compares the responses of a recrawl with what is stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b

from spinrag.extract.html.fields import field_values
from spinrag.extract.html.version import read_version, text_version
from spinrag.model.change import ComparedVersion, FieldChange
from spinrag.model.document import Document
from spinrag.model.options import Options
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Content, Outcome, Visit
from spinrag.policy.recrawl.change_detection import is_missing, is_present
from spinrag.policy.recrawl.placeholder_pages import TextSketch, fingerprint_of, sketch_of
from spinrag.policy.recrawl.site_failures import Symptom, symptom_of_text
from spinrag.store import settings
from spinrag.store.archive import captures
from spinrag.store.compression import decompress, decompress_links, serialize_links
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier.queue import LAST_ANSWER
from spinrag.store.read import urls

MAX_QUERY_VARIANTS = 5  # a new URL is compared with at most this many stored URLs of its path


@dataclass(frozen=True, slots=True)
class StoredPage:
    """What is stored of a URL. `links` and the fields after it come from its current visit."""

    verdict: Verdict
    response: Visit | None
    """This is the latest visit that said anything about the page."""
    content: bytes | None
    history: str | None
    recrawl: int
    """This is the latest recrawl that has dealt with the URL."""
    pending_in: int | None
    """If a response is pending, this is the recrawl that got it."""
    pending_reason: str | None
    links: bytes | None
    snippet_limit: int | None
    credentialed: bool | None
    noarchive: bool | None
    robots_header: str | None
    expires: float | None

    @property
    def is_worth_keeping(self) -> bool:
        """This is true of a page, and of what leads to pages, such as a redirect or a sitemap."""
        return is_present(self.verdict) or self.verdict.state in (State.FETCHED, State.REDIRECT)

    @property
    def is_unread(self) -> bool:
        """This is true until a response gives a page, so any outcome may be stored at once."""
        is_waiting = self.verdict.state in (State.QUEUED, State.FAILED)
        return is_waiting or self.verdict.reason is Reason.CHECKED

    def has_expired(self, now: float) -> bool:
        return bool(self.content) and self.expires is not None and self.expires < now

    def has_links_of(self, visit: Visit) -> bool:
        return serialize_links(visit.links) == decompress(self.links or b"")

    def has_directives_of(self, visit: Visit) -> bool:
        """Return whether the robots directives and the need for credentials are unchanged."""
        own = (self.snippet_limit, self.noarchive, self.robots_header, self.expires)
        new = (visit.snippet_limit, visit.noarchive, visit.robots_header, visit.expires)
        return own == new and self.credentialed == visit.credentialed


class Comparison:
    """This loads the stored pages of one batch, and compares its outcomes with them."""

    def __init__(self, db: Database, outcomes: Sequence[Outcome]) -> None:
        self._db = db
        self._contents: dict[bytes, Content] = {}
        rows = db.with_values(
            f"""SELECT urls.id, urls.state, urls.reason, urls.detail,
                       response.at, response.etag, response.last_modified, response.archived,
                       urls.content, history, urls.recrawl, pending.recrawl, pending.reason,
                       own.links, own.snippet_limit, own.credentialed, own.noarchive,
                       own.robots_header, own.expires
                FROM urls LEFT JOIN checks ON checks.url = urls.id
                LEFT JOIN pending ON pending.url = urls.id
                LEFT JOIN visits AS own ON own.id = urls.visit
                LEFT JOIN visits AS response ON response.id = {LAST_ANSWER}
                WHERE urls.id IN ({{values}})""",
            [(outcome.job.id,) for outcome in outcomes],
        )
        self.stored = {row[0]: _stored(row[1:]) for row in rows}

    @cached_property
    def _options(self) -> Options:
        return settings.load_options(self._db)

    def content(self, digest: bytes) -> Content:
        if digest not in self._contents:
            source, charset = urls.source(self._db, digest)
            document = urls.document(self._db, digest)
            self._contents = {digest: Content(digest, source, document, charset)}  # one at a time
        return self._contents[digest]

    def versions(self, url: str, *contents: Content) -> list[ComparedVersion]:
        """Read contents in one way. If an extension wrote the text of any, only texts count."""
        if any(content.document.has_edited_text for content in contents):
            return list(map(text_version, contents))
        return [read_version(url, content, self._options.selection) for content in contents]

    def field_changes(self, url: str, old: Content | None, new: Content) -> dict[str, FieldChange]:
        """Return the fields whose values differ. Without `old`, those are all that have any."""
        edited = (name for one in (old, new) if one for name in one.document.edited_fields)
        names = [*self._options.field_names, *edited]
        before = field_values(url, old.document if old else Document(""), names)
        after = field_values(url, new.document, names)
        return {n: FieldChange(before[n], after[n]) for n in names if before[n] != after[n]}

    def is_unchanged(self, outcome: Outcome, visit: Visit) -> bool:
        """Return whether the store already holds all that a response says."""
        stored, verdict = self.stored[outcome.job.id], outcome.verdict
        if stored.verdict.state is State.GONE:
            is_same_reason = verdict.reason is stored.verdict.reason
            return is_same_reason or (is_missing(verdict) and is_missing(stored.verdict))
        if not (stored.response and stored.has_directives_of(visit) and stored.has_links_of(visit)):
            return False
        if stored.content and visit.content:
            return self._is_same_content(stored.content, visit.content, outcome.job.url)
        return verdict == stored.verdict and not self.is_another_file(outcome)

    def _is_same_content(self, digest: bytes, new: Content, url: str) -> bool:
        """Compare as an export would, so that a new token in a form or script is no change."""
        if digest == new.digest:
            return True
        if self.content(digest).document != new.document:
            return False
        is_duplicate = self._db.rows("SELECT 1 FROM urls WHERE content = ? LIMIT 1", new.digest)
        return not is_duplicate and self.exports_alike(digest, new, url)

    def exports_alike(self, digest: bytes, new: Content, url: str) -> bool:
        """Return whether two versions of an HTML page differ only in what no export shows."""
        old = self.content(digest)
        if replace(old.document, furniture=new.document.furniture) != new.document:
            return False
        if new.document.has_edited_text:
            return True
        if new.document.filetype != "html":
            return False
        from spinrag.extract.markdown import convert  # it loads the readers of documents

        before, after = (
            convert.from_html(one.source, one.charset, self._options.selection, url)
            for one in (old, new)
        )
        return before == after

    def is_another_file(self, outcome: Outcome) -> bool:
        """Return whether an archived file differs from its latest complete capture."""
        exchange = outcome.visit and outcome.visit.exchange
        if not (exchange and outcome.verdict.reason is Reason.COPIED):
            return False
        stored = captures.of_url(self._db, outcome.job.url)
        complete = [one for one in stored if one.status == 200 and not one.truncated]
        return bool(complete) and complete[-1].digest != exchange.digest

    def symptom_of(self, outcome: Outcome, visit: Visit) -> Symptom | None:
        """Return why a successful response must stay pending, or None if it need not."""
        job, stored = outcome.job, self.stored[outcome.job.id]
        if stored.content and visit.content:
            old, old_links = self.content(stored.content), decompress_links(stored.links)
            return symptom_of_text(job.url, old, old_links, visit.content, visit.links)
        if not stored.response:
            return None
        if stored.content and not visit.unindexed and outcome.verdict.reason is not Reason.NOINDEX:
            return Symptom.NOTICE  # a file or a feed has replaced the page
        was, is_now = stored.verdict, outcome.verdict
        is_alike = (was.state, was.reason) == (is_now.state, is_now.reason)
        if is_alike and not self.is_another_file(outcome):
            has_other_links = was.reason is Reason.LINKS_ONLY and not stored.has_links_of(visit)
            return Symptom.REPLACED if has_other_links else None
        return Symptom.REPLACED

    def signature_of(self, outcome: Outcome) -> tuple[str, TextSketch | None]:
        """Return the fingerprint and the sketch by which a placeholder page is recognised."""
        visit, digest = outcome.visit, self.stored[outcome.job.id].content
        if outcome.verdict.state is State.REDIRECT:
            target = outcome.verdict.subject.partition("?")[0]
            return blake2b(target.encode()).hexdigest()[:16], None
        if not (new := visit and (visit.content.document if visit.content else visit.unindexed)):
            return "", None
        old = self.content(digest).document if digest else None
        return fingerprint_of(new), sketch_of(new, old)

    def duplicate_by_path(self, outcome: Outcome) -> str | None:
        """Return a stored URL with the same path and text as a new one, but another query.

        The bytes may differ, because the links of such a page may carry a session token.
        """
        path, _, query = outcome.job.url.partition("?")
        content = outcome.visit and outcome.visit.content
        if not (query and content) or self.stored[outcome.job.id].response:
            return None
        sql = """SELECT url, content FROM urls
                 WHERE (url = ?1 OR url BETWEEN ?1 || '?' AND ?1 || '@')
                   AND {sqlite:+}state = 'indexed' AND {sqlite:+}content IS NOT NULL
                 ORDER BY content = ?2 DESC LIMIT ?3"""
        rows = self._db.rows(sql, path, content.digest, MAX_QUERY_VARIANTS)
        pages = ((url, urls.document(self._db, digest)) for url, digest in rows)
        return next((url for url, page in pages if _has_same_text(page, content.document)), None)


def _has_same_text(one: Document, other: Document) -> bool:
    first, second = ((p.whole_title, p.description, p.whole_text, p.fields) for p in (one, other))
    return first == second


def _stored(row: Row) -> StoredPage:
    state, reason, detail, at, etag, date, archived = row[:7]
    response = at and Visit(at, etag=etag, last_modified=date, was_archived=archived)
    return StoredPage(Verdict(State(state), Reason(reason), detail), response, *row[7:])
