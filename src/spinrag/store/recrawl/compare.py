"""How what a second visit brings differs from what is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

from spinrag.extract.html.version import read_version
from spinrag.model.change import ComparedVersion
from spinrag.model.document import Document, Selection
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Content, Outcome, Visit
from spinrag.policy.recrawl import site_failures
from spinrag.policy.recrawl.change_detection import is_missing, is_present
from spinrag.policy.recrawl.placeholder_pages import TextSketch, fingerprint_of, sketch_of
from spinrag.policy.recrawl.site_failures import Symptom
from spinrag.store import settings
from spinrag.store.archive import captures
from spinrag.store.compression import decompress, decompress_links, serialize_links
from spinrag.store.db.database import Database, Row
from spinrag.store.frontier.queue import LAST_ANSWER
from spinrag.store.read import urls

NAMESAKES = 5  # URLs of one path that a new one is held against


@dataclass(frozen=True, slots=True)
class StoredPage:
    """What the store has of a URL. The fields from `links` on are of the visit that it rests on."""

    verdict: Verdict
    answer: Visit | None
    """The latest visit that said anything about the page."""
    content: bytes | None
    history: str | None
    recrawl: int
    """The latest that has dealt with it."""
    pending_in: int | None
    """The recrawl whose answer is pending, if one is."""
    pending_reason: str | None
    links: bytes | None
    snippet_limit: int | None
    credentialed: bool | None
    noarchive: bool | None
    robots_header: str | None
    expires: float | None

    @property
    def has_something_to_lose(self) -> bool:
        """Whether it is a page, or leads to pages as a redirect or a sitemap does."""
        return is_present(self.verdict) or self.verdict.state in (State.FETCHED, State.REDIRECT)

    @property
    def is_unread(self) -> bool:
        """Whether it still waits for an answer that gives a page, so that any outcome is news."""
        is_waiting = self.verdict.state in (State.QUEUED, State.FAILED)
        return is_waiting or self.verdict.reason is Reason.CHECKED

    def has_expired(self, now: float) -> bool:
        return bool(self.content) and self.expires is not None and self.expires < now

    def has_links_of(self, visit: Visit) -> bool:
        return serialize_links(visit.links) == decompress(self.links or b"")

    def has_terms_of(self, visit: Visit) -> bool:
        """Return whether the page asks the same of robots, and is as public as it was."""
        own = (self.snippet_limit, self.noarchive, self.robots_header, self.expires)
        new = (visit.snippet_limit, visit.noarchive, visit.robots_header, visit.expires)
        return own == new and self.credentialed == visit.credentialed


class Comparison:
    """The stored pages of one batch, to hold its outcomes against."""

    def __init__(self, db: Database, outcomes: Sequence[Outcome]) -> None:
        self._db = db
        self._contents: dict[bytes, Content] = {}
        rows = db.with_values(
            f"""SELECT urls.id, urls.state, urls.reason, urls.detail,
                       answer.at, answer.etag, answer.last_modified, answer.archived,
                       urls.content, history, urls.recrawl, pending.recrawl, pending.reason,
                       read.links, read.snippet_limit, read.credentialed, read.noarchive,
                       read.robots_header, read.expires
                FROM urls LEFT JOIN checks ON checks.url = urls.id
                LEFT JOIN pending ON pending.url = urls.id
                LEFT JOIN visits AS read ON read.id = urls.visit
                LEFT JOIN visits AS answer ON answer.id = {LAST_ANSWER}
                WHERE urls.id IN ({{values}})""",
            [(outcome.job.id,) for outcome in outcomes],
        )
        self.stored = {row[0]: _stored(row[1:]) for row in rows}

    @cached_property
    def _selection(self) -> Selection:
        return settings.load_options(self._db).selection

    def content(self, digest: bytes) -> Content:
        if digest not in self._contents:
            source, charset = urls.source(self._db, digest)
            document = urls.document(self._db, digest)
            self._contents = {digest: Content(digest, source, document, charset)}  # one at a time
        return self._contents[digest]

    def version(self, url: str, content: Content) -> ComparedVersion:
        return read_version(url, content, self._selection)

    def is_unchanged(self, outcome: Outcome, visit: Visit) -> bool:
        """Return whether the store already holds all that an answer says."""
        stored, verdict = self.stored[outcome.job.id], outcome.verdict
        if stored.verdict.state is State.GONE:
            is_same_reason = verdict.reason is stored.verdict.reason
            return is_same_reason or (is_missing(verdict) and is_missing(stored.verdict))
        if not (stored.answer and stored.has_terms_of(visit) and stored.has_links_of(visit)):
            return False
        if stored.content and visit.content:
            return self._is_same_content(stored.content, visit.content, outcome.job.url)
        return verdict == stored.verdict and not self.is_another_file(outcome)

    def _is_same_content(self, digest: bytes, new: Content, url: str) -> bool:
        """A token in a form or a script makes other bytes, of which nothing shows in any export."""
        if digest == new.digest:
            return True
        old = self.content(digest)
        if old.document != new.document or new.document.filetype != "html":
            return False
        from spinrag.extract.markdown import convert  # it loads the readers of documents

        is_a_copy = self._db.rows("SELECT 1 FROM urls WHERE content = ? LIMIT 1", new.digest)
        before, after = (
            convert.from_html(one.source, one.charset, self._selection, url) for one in (old, new)
        )
        return before == after and not is_a_copy

    def is_another_file(self, outcome: Outcome) -> bool:
        """Return whether a copied file has other bytes than its latest whole copy."""
        exchange = outcome.visit and outcome.visit.exchange
        if not (exchange and outcome.verdict.reason is Reason.COPIED):
            return False
        copies = captures.of_url(self._db, outcome.job.url)
        whole = [copy for copy in copies if copy.status == 200 and not copy.truncated]
        return bool(whole) and whole[-1].digest != exchange.digest

    def symptom_of(self, outcome: Outcome, visit: Visit) -> Symptom | None:
        """Return why an answer that is no failure has to wait. Return None if it need not."""
        job, stored = outcome.job, self.stored[outcome.job.id]
        if stored.content and visit.content:
            old, old_links = self.content(stored.content), decompress_links(stored.links)
            return site_failures.symptom_of_text(
                job.url, old, old_links, visit.content, visit.links
            )
        if not stored.answer:
            return None
        if stored.content and not visit.unindexed and outcome.verdict.reason is not Reason.NOINDEX:
            return Symptom.NOTICE  # a file or a feed stands where a page did
        was, is_now = stored.verdict, outcome.verdict
        is_alike = (was.state, was.reason) == (is_now.state, is_now.reason)
        if is_alike and not self.is_another_file(outcome):
            has_other_links = was.reason is Reason.LINKS_ONLY and not stored.has_links_of(visit)
            return Symptom.REPLACED if has_other_links else None
        return Symptom.REPLACED

    def marks_of(self, outcome: Outcome) -> tuple[str, TextSketch | None]:
        """Return the fingerprint and the sketch by which a stand-in is recognised."""
        visit, digest = outcome.visit, self.stored[outcome.job.id].content
        if outcome.verdict.state is State.REDIRECT:
            target = outcome.verdict.subject.partition("?")[0]
            return blake2b(target.encode()).hexdigest()[:16], None
        if not (new := visit and (visit.content.document if visit.content else visit.unindexed)):
            return "", None
        return fingerprint_of(new), sketch_of(
            new, self.content(digest).document if digest else None
        )

    def namesake_of(self, outcome: Outcome) -> str | None:
        """A page that says the same under another query: its links may carry a token."""
        path, _, query = outcome.job.url.partition("?")
        content = outcome.visit and outcome.visit.content
        if not (query and content) or self.stored[outcome.job.id].answer:
            return None
        rows = self._db.rows(
            """SELECT url, content FROM urls
               WHERE (url = ?1 OR url BETWEEN ?1 || '?' AND ?1 || '@')
                 AND {sqlite:+}state = 'indexed' AND {sqlite:+}content IS NOT NULL
               ORDER BY content = ?2 DESC LIMIT ?3""",
            *(path, content.digest, NAMESAKES),
        )
        pages = ((url, urls.document(self._db, digest)) for url, digest in rows)
        return next((url for url, page in pages if _says_the_same(page, content.document)), None)


def _says_the_same(one: Document, other: Document) -> bool:
    return (one.title, one.description, one.text) == (other.title, other.description, other.text)


def _stored(row: Row) -> StoredPage:
    state, reason, detail, at, etag, date, archived = row[:7]
    answer = at and Visit(at, etag=etag, last_modified=date, was_archived=archived)
    return StoredPage(Verdict(State(state), Reason(reason), detail), answer, *row[7:])
