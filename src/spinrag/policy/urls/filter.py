"""Whether a URL joins the crawl, as far as the URL itself and its way here can tell.

The rules are tried in order and the first refusal decides.
"""

import json
import re
from collections.abc import Callable, Iterable
from urllib.parse import parse_qsl

from spinrag.model.job import INVITED, Job, JobKind, Via
from spinrag.model.schemes.ftp import is_folder
from spinrag.model.seed import Seed
from spinrag.model.url import MAX_URL_CHARACTERS, SCHEMES, host_of, origin_of, scheme_of
from spinrag.model.verdict import QUEUED, Reason, State, Verdict
from spinrag.policy.traps.ftp_loops import FtpLoopDetector
from spinrag.policy.urls import ftp, gopher
from spinrag.policy.urls.destructive_links import has_csrf_token, is_destructive
from spinrag.policy.urls.file_extensions import binary_extension
from spinrag.policy.urls.scope import Place, Scope, places_of

_FOLLOWED = tuple(f"{scheme}:" for scheme in SCHEMES)
_REFUSALS = {"ftp": ftp.refusal, "ftps": ftp.refusal, "gopher": gopher.refusal}
"""Where a URL tells what it holds."""
_EVEN_FOR_SEEDS = (Reason.INTERACTIVE, Reason.UNSAFE)
_OUT_OF_SCOPE = Verdict(State.SKIPPED, Reason.SCOPE)
_NOFOLLOW = Verdict(State.SKIPPED, Reason.NOFOLLOW)
_IMAGE = Verdict(State.NOTED, Reason.BINARY, "shown as an image")


def _skipped(reason: Reason, detail: str = "") -> Verdict:
    return Verdict(State.SKIPPED, reason, detail)


def _is_harmful(url: str, kind: JobKind, via: Via) -> bool:
    if via is Via.SEED:
        return False
    # A token in the target of a redirect, in a search form or in a script's request is no sign.
    is_link = kind is JobKind.PAGE and via not in (Via.REDIRECT, Via.EXAMPLE)
    return via is Via.HARMFUL or is_destructive(url) or (is_link and has_csrf_token(url))


def _has_left_form(job: Job) -> bool:
    """Whether a submission was redirected to a record, rather than to its results elsewhere."""
    if not job.trail:
        return False
    asked, landed = (dict(parse_qsl(url.partition("?")[2])) for url in (job.trail[0], job.url))
    return bool(asked) and set(asked.values()).isdisjoint(landed.values())


class _SeedRules:
    """The rules of one seed."""

    def __init__(self, seed: Seed, copies: bool) -> None:
        self.seed = seed
        self._copies = copies
        self.scope = Scope(seed)
        self._include = [re.compile(pattern) for pattern in seed.options.include]
        self._exclude = [re.compile(pattern) for pattern in seed.options.exclude]

    def judge(self, url: str, kind: JobKind, via: Via, depth: int) -> Verdict:
        rule = _REFUSALS.get(scheme_of(url))
        refusal = self.unless_copied(rule(url, self.seed.options.names_only)) if rule else None
        if depth == 0 and url in self.seed.roots:
            return refusal if refusal and refusal.reason in _EVEN_FOR_SEEDS else QUEUED
        is_page = kind is JobKind.PAGE  # a sitemap may live anywhere and have any name
        if via in INVITED:
            return self._exclusion(url) or refusal or QUEUED
        if is_page and not self.scope.contains(url):
            return _OUT_OF_SCOPE
        is_submission = kind is JobKind.SUBMISSION  # a form's program often lies outside the folder
        if is_submission and host_of(url) not in self.scope.hosts and not self.scope.contains(url):
            return _OUT_OF_SCOPE
        if is_submission and via is Via.LINK:  # its form follows those that are worth it
            return _skipped(Reason.RESULT_LIST)
        is_requisite = kind is JobKind.REQUISITE
        if via is Via.IMAGE or (is_requisite and not self._copies):
            return _IMAGE
        if via is Via.NOFOLLOW and not self.ignores_robots(url):
            return _NOFOLLOW
        if self._exclude and (exclusion := self._exclusion(url)):
            return exclusion
        if is_requisite:  # a page is not whole without it, however deep
            return refusal or QUEUED
        if is_page and not (rule or self._copies) and (extension := binary_extension(url)):
            return Verdict(State.NOTED, Reason.BINARY, f"a .{extension} file")
        if is_page and self._include and via is not Via.ASCENT and not self._is_included(url):
            return _skipped(Reason.NOT_INCLUDED)
        limit = self.seed.options.max_depth
        if limit is not None and (depth > limit or kind is JobKind.SITEMAP):
            return _skipped(Reason.DEPTH, f"--max-depth is {limit}")
        return refusal or QUEUED

    def _exclusion(self, url: str) -> Verdict | None:
        patterns = (pattern.pattern for pattern in self._exclude if pattern.search(url))
        return next((_skipped(Reason.EXCLUDED, pattern) for pattern in patterns), None)

    def unless_copied(self, refusal: Verdict | None) -> Verdict | None:
        return None if self._copies and refusal and refusal.reason is Reason.BINARY else refusal

    def takes_all_in(self, folder: str, depth: int) -> bool:
        """Whether only their own kind can speak against the entries of a folder."""
        limit = self.seed.options.max_depth
        is_filtered = self._include or self._exclude or (limit is not None and depth > limit)
        return not is_filtered and self.scope.contains(folder)

    def _is_included(self, url: str) -> bool:
        """A folder is the only way to the files in it."""
        return is_folder(url) or any(pattern.search(url) for pattern in self._include)

    def ignores_robots(self, url: str) -> bool:
        return self.seed.options.ignore_robots and host_of(url) in self.scope.hosts


class UrlFilter:
    def __init__(self, seeds: Iterable[Seed], copies: bool = False) -> None:
        """`copies` admits what only an archive has a use for."""
        self._copies = copies
        self.loops = FtpLoopDetector()
        self._reaches: dict[int, _SeedRules] = {}
        self._hosts: set[str] = set()
        self._has_domains = False
        self._first_at: dict[Place, int] = {}  # one host may have thousands of seeds
        self._logins: set[str] = set()
        for seed in seeds:
            self.update(seed)

    def update(self, seed: Seed) -> None:
        """Take in a new seed, or one whose scope has grown."""
        reach = self._reaches[seed.id] = _SeedRules(seed, self._copies)
        if seed.credentials:
            self._logins.add(origin_of(seed.url))
        self._hosts |= reach.scope.hosts
        self._has_domains |= bool(reach.scope.domains)
        for place in reach.scope.places:
            self._first_at[place] = min(seed.id, self._first_at.get(place, seed.id))

    def seed(self, seed_id: int) -> Seed:
        return self._reaches[seed_id].seed

    def in_scope(self, url: str, seed_id: int) -> bool:
        return self._reaches[seed_id].scope.contains(url)

    def ignores_robots(self, url: str, seed_id: int) -> bool:
        return self._reaches[seed_id].ignores_robots(url)

    @property
    def has_logins(self) -> bool:
        return bool(self._logins)

    def has_login(self, url: str) -> bool:
        return self.has_logins and origin_of(url) in self._logins

    def is_seed_host(self, host: str) -> bool:
        return host in self._hosts

    def verdict_on(self, job: Job) -> Verdict:
        if job.kind is JobKind.SUBMISSION and job.memo and job.last is None:
            budget = self.seed(job.seed).options.max_submissions
            if json.loads(job.memo)[0] > budget:  # its number: see forms.harvest.Ticket
                return _skipped(Reason.RESULT_LIST, f"--max-submissions is {budget}")
        kind = JobKind.PAGE if job.kind is JobKind.SUBMISSION and _has_left_form(job) else job.kind
        verdict, _ = self.judge(job.url, kind, job.via, job.depth, job.seed)
        return (verdict is QUEUED and self.loops.refusal(job)) or verdict

    def judge(
        self, url: str, kind: JobKind, via: Via, depth: int, seed_id: int
    ) -> tuple[Verdict, int]:
        """The verdict, and the seed whose rules gave it.

        A URL outside the scope of the seed that found it may still lie in another seed's.
        """
        if not url.startswith(_FOLLOWED):
            return _skipped(Reason.PROTOCOL, scheme_of(url) + ":"), seed_id
        if len(url) > MAX_URL_CHARACTERS:
            return _skipped(Reason.URL_TOO_LONG, f"over {MAX_URL_CHARACTERS:,} characters"), seed_id
        if self.has_login(url) and _is_harmful(url, kind, via):
            return _skipped(Reason.HARMFUL), seed_id
        verdict = self._reaches[seed_id].judge(url, kind, via, depth)
        if verdict is _OUT_OF_SCOPE and (other := self._first_around(url)) is not None:
            return self._reaches[other].judge(url, kind, via, depth), other
        return verdict, seed_id

    def judge_for(self, listing: Job) -> Callable[[str], tuple[Verdict, int]]:
        """`judge` for the items of a listing. What all in a folder share is judged only once."""
        depth, seed = listing.depth + 1, listing.seed
        reach = self._reaches[seed]
        is_plain = is_folder(listing.url) and reach.takes_all_in(listing.url, depth)
        names_only = reach.seed.options.names_only

        def judge(url: str) -> tuple[Verdict, int]:
            if is_plain and len(url) <= MAX_URL_CHARACTERS:
                return reach.unless_copied(ftp.refusal(url, names_only)) or QUEUED, seed
            return self.judge(url, JobKind.PAGE, Via.LINK, depth, seed)

        return judge

    def _first_around(self, url: str) -> int | None:
        """The earliest seed whose scope has `url`."""
        if not (self._has_domains or host_of(url) in self._hosts):
            return None
        seeds = (self._first_at.get(place) for place in places_of(url, self._has_domains))
        return min((seed for seed in seeds if seed is not None), default=None)
