"""How what a second visit brings differs from what is stored."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from spinrag.model.change import Change
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Content, Outcome, Visit
from spinrag.policy import changes
from spinrag.store import catalog
from spinrag.store.archive import captures
from spinrag.store.database import Database, Row
from spinrag.store.packing import link_lines, unpack
from spinrag.store.queue import LAST_ANSWER

NAMESAKES = 5  # URLs of one path that a new one is held against


@dataclass(frozen=True, slots=True)
class Stored:
    verdict: Verdict
    answer: Visit | None
    """The latest that said anything about the page."""
    content: bytes | None
    history: str | None
    doubted_at: float | None
    links: bytes | None
    snippet_limit: int | None
    credentialed: bool | None
    noarchive: bool | None

    def has_links_of(self, visit: Visit) -> bool:
        return link_lines(visit.links) == unpack(self.links or b"")

    def stands_for(self, outcome: Outcome, visit: Visit) -> bool:
        """Whether all beside the text is as it was, so that there is nothing to store."""
        if self.verdict.state is State.GONE:
            return changes.is_missing(outcome.verdict)
        terms = (self.snippet_limit, self.credentialed, self.noarchive)
        return (
            terms == (visit.snippet_limit, visit.credentialed, visit.noarchive)
            and (bool(visit.content and self.content) or outcome.verdict == self.verdict)
            and self.has_links_of(visit)
        )


class Comparison:
    """Of one batch."""

    def __init__(self, db: Database, outcomes: Sequence[Outcome]) -> None:
        self._db = db
        rows = db.with_values(
            f"""SELECT urls.id, state, reason, detail,
                       answer.at, answer.etag, answer.last_modified, answer.archived,
                       urls.content, history, doubted_at,
                       read.links, read.snippet_limit, read.credentialed, read.noarchive
                FROM urls LEFT JOIN checks ON checks.url = urls.id
                LEFT JOIN visits AS read ON read.id = urls.visit
                LEFT JOIN visits AS answer ON answer.id = {LAST_ANSWER}
                WHERE urls.id IN ({{values}})""",
            [(outcome.job.id,) for outcome in outcomes],
        )
        self.stored = {row[0]: _stored(row[1:]) for row in rows}
        replaced = {
            (content.document.text, old)
            for outcome in outcomes
            if (content := outcome.visit and outcome.visit.content)
            and (old := self.stored[outcome.job.id].content) not in (None, content.digest)
        }
        self._replaces = Counter(text for text, _ in replaced)

    def change_in(self, outcome: Outcome) -> Change | None:
        stored, visit = self.stored[outcome.job.id], outcome.visit
        was, is_now = changes.is_present(stored.verdict), changes.is_present(outcome.verdict)
        if was != is_now:
            return Change.GONE if was else Change.ADDED
        if not (was and visit):
            return None
        if stored.content and visit.content:
            is_same = self._says(stored.content, visit.content)
        elif visit.exchange and outcome.verdict.reason is Reason.COPIED:
            copies = captures.of_url(self._db, outcome.job.url)
            whole = [copy for copy in copies if copy.status == 200 and not copy.truncated]
            is_same = not whole or whole[-1].digest == visit.exchange.digest
        else:
            is_same = stored.has_links_of(visit)
        return None if is_same else Change.CHANGED

    def is_doubtful(self, outcome: Outcome) -> bool:
        """Whether something stands in the place of the page, as during maintenance."""
        stored, visit = self.stored[outcome.job.id], outcome.visit
        if not (visit and changes.is_present(stored.verdict)):
            return False
        if stored.doubted_at and visit.at - stored.doubted_at > changes.PATIENCE_SECONDS:
            return False
        if changes.is_evasive(outcome.verdict, visit):
            return True
        new = visit.content
        if not (new and stored.content and changes.may_be_a_notice(new.document)):
            return False
        if self._says(stored.content, new):
            return False
        earlier = self._db.value(
            """SELECT count(DISTINCT old) FROM findings
               WHERE new = ? AND recrawl = (SELECT max(id) FROM recrawls)""",
            new.digest,
        )
        if earlier + self._replaces[new.document.text] >= changes.CROWD:
            return True
        old = catalog.document(self._db, stored.content)
        source, _ = catalog.source(self._db, stored.content)
        return changes.is_notice(new.document, new.source) and not changes.is_notice(old, source)

    def namesake_of(self, outcome: Outcome) -> str | None:
        """A page that says the same under another query: its links may carry a token."""
        path, _, query = outcome.job.url.partition("?")
        content = outcome.visit and outcome.visit.content
        if not (query and content) or self.stored[outcome.job.id].answer:
            return None
        rows = self._db.rows(
            """SELECT url, content FROM urls
               WHERE (url = ?1 OR url BETWEEN ?1 || '?' AND ?1 || '@') AND +state = 'indexed'
                 AND +content IS NOT NULL
               ORDER BY content = ?2 DESC LIMIT ?3""",
            *(path, content.digest, NAMESAKES),
        )
        return next((url for url, digest in rows if self._says(digest, content)), None)

    def _says(self, digest: bytes, content: Content) -> bool:
        return digest == content.digest or changes.is_same(
            catalog.document(self._db, digest), content.document
        )


def _stored(row: Row) -> Stored:
    state, reason, detail, at, etag, date, archived = row[:7]
    answer = at and Visit(at, etag=etag, last_modified=date, was_archived=archived)
    return Stored(Verdict(State(state), Reason(reason), detail), answer, *row[7:])
