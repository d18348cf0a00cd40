"""The figures that extensions add to the progress, the summary and the status of a crawl."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Harvest:
    """The harvest rate: the share of relevant pages among those read since the topic was set."""

    pages: int
    relevant: int
    rate: float


@dataclass(frozen=True, slots=True)
class FormReport:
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
