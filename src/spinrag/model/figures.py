"""The figures that optional parts add to the progress, the summary and the status of a crawl."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Harvest:
    """The harvest rate: the share of relevant pages among those read since the topic was set."""

    pages: int
    relevant: int
    rate: float


@dataclass(frozen=True, slots=True)
class FormReport:
    """What --forms did with one search form, and what it found there."""

    action: str
    page: str
    """The form was first seen at this URL."""
    fields: tuple[str, ...]
    state: str
    """This is "open", "done", "budget", "no-results", "failed" or "passed-over"."""
    detail: str
    submissions: int
    """This includes the requests for further pages of results."""
    records: int
    """This counts the records that no link had led to."""
    records_per_submission: float
    out_of_scope: int
    """This counts the records that were listed but not fetched."""
    idle_inputs: tuple[str, ...]
    """These inputs are left alone, as their values do not change the results."""


@dataclass(frozen=True, slots=True)
class Embedded:
    """Says how much of a collection can be found by meaning."""

    model: str
    pages: int
    """This many pages have vectors."""
    other_languages: int
    """This many pages have none, because the model does not know their language."""
    pending: int
    """This many URLs have changed since, and wait for the next crawl or `embed`."""
