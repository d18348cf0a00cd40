"""Says why a single page could not be fetched, and what would help."""

from spinrag.model.errors import FetchError
from spinrag.model.text import one_line
from spinrag.model.url import origin_of
from spinrag.model.verdict import Reason, State
from spinrag.report.reasons import WORDINGS, Wording, sentence
from spinrag.store.db.database import Database
from spinrag.store.read import urls

_LATER = "try again later"
_BY_NAME = "ask for that URL itself if you trust it"
_CRAWL = "`spinrag crawl` reads the pages that it lists"

# These replace the remedies that speak of a crawl, and add some that a crawl has no need of.
_REMEDIES = {
    Reason.NOT_FOUND: "check the URL",
    Reason.DNS: "check the spelling",
    Reason.UNREACHABLE: f"check the host and the port, or {_LATER}",
    Reason.SERVER_ERROR: _LATER,
    Reason.RATE_LIMITED: _LATER,
    Reason.DISCONNECTED: _LATER,
    Reason.ROBOTS_UNREACHABLE: f"{_LATER}, or with a higher --timeout if the server is slow;"
    f" {WORDINGS[Reason.ROBOTS].remedy}",
    Reason.BINARY: "download it with a program such as curl",
    Reason.HARMFUL: _BY_NAME,
    Reason.EXTENSION_ERROR: "",
    Reason.SITEMAP: _CRAWL,
    Reason.FEED: _CRAWL,
    Reason.EMPTY: "if scripts make its text, --render runs them",
}
_WORDINGS = {
    **WORDINGS,
    **{reason: WORDINGS[reason]._replace(remedy=remedy) for reason, remedy in _REMEDIES.items()},
    Reason.SCOPE: Wording("a redirect may not change to this protocol or server", _BY_NAME),
    Reason.PRIVATE_ADDRESS: WORDINGS[Reason.PRIVATE_ADDRESS]._replace(
        meaning="its address is private, and the user did not choose its host"
    ),
}
# The other remedies name options that a URL which is not trusted cannot have.
_REMEDIED_IF_UNTRUSTED = (Reason.PRIVATE_ADDRESS, Reason.CERTIFICATE, Reason.PROXY)


def error_for(
    db: Database, start: urls.UrlRecord, last: urls.UrlRecord, is_trusted: bool
) -> FetchError:
    """Return the error for a URL whose redirects, if it has any, end at `last` without a page."""
    verdict = last.verdict
    if verdict.state is State.QUEUED:
        verdict = urls.suspended_hosts(db).get(last.host, verdict)
    reason, detail = verdict.reason, verdict.detail
    if verdict.state is State.REDIRECT:
        reason, detail = Reason.REDIRECT_LOOP, ""
    meaning, remedy = _WORDINGS[reason]
    if reason is Reason.EMPTY and detail:
        remedy = ""  # the detail says whether scripts are the cause
    if reason is Reason.LOGIN and origin_of(last.url) != origin_of(start.url):
        remedy = (
            f"a login is not sent on to another origin, so ask for that URL itself and {remedy}"
        )
    if not (is_trusted or reason in _REMEDIED_IF_UNTRUSTED):
        remedy = ""
    name = one_line(start.url, 500)
    if last.url != start.url:
        name += f", which leads to {one_line(last.url, 500)}"
    message = f"cannot get {name}: {sentence(meaning, detail, remedy)}"
    return FetchError(message, last.url, reason.value, last.status)
