"""The statistics of a form, which `status` shows, and the rule for when to stop submitting it."""

from dataclasses import dataclass, field

MAX_FAILURES = 5  # A form is given up after this many failures in a row,
MAX_UNPRODUCTIVE = 25  # or this many requests if it has never brought a new record,
MAX_WITHOUT_WORDS = 100  # or this many without any result, if the site shows too few words.
# Any other form is judged by a window of its latest requests, which grows with its records.
MIN_WINDOW, MAX_WINDOW = 45, 80
RECORDS_PER_TRY = 50
FEW_REQUESTS = 200  # Until then, any new record is a reason to go on.
FULL_PAGE = 20  # No more results are expected of a request, however long its list is.
# A yield is the share of new records among the results that the requests had room for.
MIN_YIELD = 0.02  # The window needs this yield,
MIN_YIELD_IF_GOOD = 0.005  # or only this one
GOOD_YIELD = 0.163  # if the form has had this yield over all.


@dataclass(slots=True)
class FormStats:
    """The progress of one form. The field names are stored as JSON keys."""

    action: str
    page: str
    """The form was first seen at this URL."""
    fields: list[str]
    seed: int = 0
    passed_over: str = ""
    """This is the reason why the form is not submitted, if it is not."""
    page_id: int = 0
    page_depth: int = 0
    issued: int = 0
    submissions: int = 0
    """This counts the requests that were answered, including those for further pages."""
    records: int = 0
    """This counts the records that no link had led to."""
    outside: int = 0
    outside_example: str = ""
    """`outside` counts the records out of scope, and this is one of them."""
    idle_inputs: list[str] = field(default_factory=list)
    has_results: bool = False
    recent: list[int] = field(default_factory=list)
    """This has the number of new records for each of the latest requests."""
    dry: int = 0
    """This counts the requests since the last new record."""
    failures: int = 0
    trouble: str = ""
    """This is the URL of the latest failure."""
    end: str = ""
    """This is "done", "budget", "no-results" or "failed", or empty while the crawl goes on."""
    is_handed_over: bool = False
    """This is True if another host answers the form, and its state there has taken over."""

    def record_response(self, new: int) -> None:
        self.records += new
        self.recent = [*self.recent[1 - MAX_WINDOW :], new]
        self.dry = 0 if new else self.dry + 1

    def reason_to_end(self, has_words: bool, page_size: int) -> str:
        if self.failures >= MAX_FAILURES:
            return "failed"
        if not self.has_results:
            limit = MAX_UNPRODUCTIVE if has_words else MAX_WITHOUT_WORDS
            return "no-results" if self.dry >= limit else ""
        span = MIN_WINDOW + self.records // RECORDS_PER_TRY if self.records else MAX_UNPRODUCTIVE
        recent = self.recent[-span:]
        room = min(page_size, FULL_PAGE)
        share = sum(recent) / max(1, len(recent) * room)
        if self.submissions < FEW_REQUESTS and any(recent):
            return ""
        is_good = self.records > GOOD_YIELD * room * self.submissions
        is_poor = share < (MIN_YIELD_IF_GOOD if is_good else MIN_YIELD)
        return "done" if is_poor and len(recent) == min(span, MAX_WINDOW) else ""
