"""Decides what to search for, given what was typed and what the collection holds."""

from dataclasses import dataclass

from spinrag.search.analysis.analyzers import words_of
from spinrag.search.query.cost import MAX_COST, cost_of
from spinrag.search.query.flag_queries import finish_flag, flags_among
from spinrag.search.query.parser import Clause, Occur, clean_query, last_term, parse
from spinrag.search.searcher import Searcher
from spinrag.search.spelling.corrector import MIN_PREFIX, Corrector

MAX_ENDINGS = 300  # a prefix such as os.p* or p* is slow if more words start with its last part


@dataclass(frozen=True, slots=True)
class RewrittenQuery:
    """The clauses to search for, and how they differ from what was typed."""

    clauses: list[Clause]
    correction: str | None
    corrected: bool
    """True if the clauses are those of `correction`."""

    @property
    def excluded(self) -> tuple[str, ...]:
        """The words, phrases and filters that a minus sign leaves out."""
        terms = (t for occur, terms in self.clauses if occur is Occur.MUST_NOT for t in terms)
        return tuple(map(str, terms))


def rewrite(searcher: Searcher, text: str, *, correct: bool, typing: bool) -> RewrittenQuery:
    """Correct and complete a query, and tell its flags from its exclusions.

    Without `correct` the correction is only offered. With `typing` the last word is a prefix.
    """
    typed = searched = clean_query(text)
    correction = Corrector(searcher, typed).correct(typing)
    corrected = bool(correct and correction and correction.is_likely)
    if correction and corrected:
        searched = correction.text
        if correction.is_completion:
            searched = _with_prefix(searcher, searched, typed)
    if typing and (finished := Corrector(searcher, searched).finish()):
        searched = _with_prefix(searcher, finished, searched)
    if typing:
        searched = finish_flag(searcher, searched)
    clauses = parse(searched, flags_among(searcher, parse(searched)))
    return RewrittenQuery(clauses, correction.text if correction else None, corrected)


def _with_prefix(searcher: Searcher, finished: str, unfinished: str) -> str:
    """Let all other endings of the last word match too, unless that would be slow."""
    last, whole = last_term(unfinished), last_term(finished)
    assert last and whole
    *leading, start = words_of(last.term.text)
    end = whole.span[1]
    widened = f"{finished[:end]} OR {last.term}*{finished[end:]}"
    needs_few_endings = bool(leading) or len(start) < MIN_PREFIX
    is_slow = needs_few_endings and searcher.has_more_terms("words", start, MAX_ENDINGS)
    return finished if is_slow or cost_of(parse(widened)) > MAX_COST else widened
