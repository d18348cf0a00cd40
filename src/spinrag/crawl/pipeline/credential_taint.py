"""Marking the visits that may show what only the holder of the user's credentials can see."""

from spinrag.model.job import Job
from spinrag.model.network.response import Failure, Response
from spinrag.model.url import host_of
from spinrag.policy.urls.filter import UrlFilter
from spinrag.policy.urls.scope import domain_of


class CredentialTaint:
    """Credentials go to the login origins alone, but what they open reaches further.

    A page behind a login may link or redirect to a signed URL elsewhere, and that may set a
    session cookie for its whole domain. So all of these count.
    """

    def __init__(self, rules: UrlFilter) -> None:
        self._rules = rules
        self._domains_with_sessions: set[str] = set()

    def is_credentialed(self, job: Job, result: Response | Failure) -> bool:
        if not self._rules.has_logins:
            return False
        if self._rules.has_login(job.url):  # its cookies are in a jar of their own
            return True
        domain = domain_of(host_of(job.url))
        if self._rules.seed(job.seed).credentials or any(map(self._rules.has_login, job.redirects)):
            if isinstance(result, Failure) or result.headers.get("set-cookie"):
                self._domains_with_sessions.add(domain)
            return True
        return domain in self._domains_with_sessions
