"""Findings on locks: the server itself keeps strangers out."""

from collections.abc import Iterator

from spinrag.model.job import Via
from spinrag.model.url import split
from spinrag.policy.politeness.block_detection import looks_like_login
from spinrag.siteowner.audit.report import Finding, FindingKind, Severity
from spinrag.siteowner.audit.site import AuditedSite, quoted


def lock_on(site: AuditedSite, url: str) -> str:
    """How the server keeps strangers from `url`, if it does."""
    if (answer := site.answers.get(url)) is None:
        return ""
    if answer.status == 401:
        return "It asks for a login."
    if answer.status == 403:  # which is also the answer for an open folder without an index
        return "" if url in site.open_folders else "It is forbidden to strangers."
    for hop in site.way_from(url)[:-1]:
        if _redirects_to_login(site, hop):
            return "It redirects to a login."
        if looks_like_login(hop) or not site.answers[hop].is_temporary:
            break  # a page that has moved has its lock at its new address
    return ""


def _redirects_to_login(site: AuditedSite, url: str) -> bool:
    if looks_like_login(url):
        return False
    target = site.answers[url].location
    is_move = not site.answers[url].is_temporary and not site.sign_on(url)
    if looks_like_login(target):
        return not (is_move and target.endswith((".html", ".htm")))  # an article, renamed
    is_same_page = split(target)[1].rstrip("/") == split(url)[1].rstrip("/")
    landing = site.answers.get(target)
    return bool(landing and landing.is_login_page) and not (is_move or is_same_page)


def locks(site: AuditedSite) -> Iterator[Finding]:
    guessed = {url for url, _, via, _ in site.fates() if via is Via.CONVENTION}
    for url, answer in site.answers.items():
        if url in guessed or not (message := lock_on(site, url)):
            continue
        rule, remedy = site.sign_on(url), "None, if it is meant to be private."
        if answer.status == 403 and url.endswith("/"):
            remedy += " A server also answers so for a folder without an index, whose files may"
            remedy += " still be open."
        elif rule:
            remedy += " With a lock it needs no line in robots.txt, which anyone can read."
        way = site.way_from(url)[:-1] or [url]
        evidence = (*map(site.said, way), *([quoted(rule)] if rule else []))
        yield Finding(FindingKind.LOCKED, url, message, Severity.NONE, evidence, remedy)
