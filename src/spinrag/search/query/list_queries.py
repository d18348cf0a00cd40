"""Keeps list pages out of the results, unless a query asks for them."""

from collections.abc import Iterator

from spinrag.model.document import Document
from spinrag.policy.pages.list_roles import ListRole
from spinrag.search.analysis.analyzers import words_of
from spinrag.search.query.combinators import Query, all_of, term, term_set
from spinrag.search.query.term_queries import TITLE, TermQueryFactory
from spinrag.search.searcher import Searcher

LISTING = "type:listing"
"""Every list page has this tag."""


def list_tags(role: ListRole, page: Document) -> Iterator[str]:
    yield _role_tag(role)
    if role is ListRole.PLAIN:
        yield _title_tag(page.title)


def unwanted_lists(searcher: Searcher, text: str, content_words: list[str]) -> list[Query]:
    """Return queries for the lists that the words of a query do not name."""
    if not searcher.doc_freq("tags", LISTING):
        return []
    in_title = map(TermQueryFactory(searcher, TITLE).token, content_words)
    return [
        term("tags", _role_tag(ListRole.CONTINUATION)),
        all_of([term("tags", _role_tag(ListRole.PLAIN))], (), [term("tags", _title_tag(text))]),
        all_of([term("tags", _role_tag(ListRole.CONTENTS))], (), [all_of(in_title)]),
    ]


def all_lists() -> Query:
    return term_set("tags", map(_role_tag, ListRole))


def _role_tag(role: ListRole) -> str:
    return f"list:{role}"


def _title_tag(title: str) -> str:
    return f"list-title:{'-'.join(words_of(title))}"
