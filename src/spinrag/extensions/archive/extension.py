"""What --archive adds to a visit: the copy itself, and the files that a page needs to display."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.parsing.parser_pool import ParserPool
from spinrag.extract.formats import Reader
from spinrag.extract.html.links import rebased
from spinrag.extract.html.reader import read_html
from spinrag.extract.rewrite.requisites import CARRIERS, read_html_with_requisites, requisites_of
from spinrag.model.document import ParseResult, UnreadableError
from spinrag.model.job import Job, JobKind
from spinrag.model.network.request import Copying, Request
from spinrag.model.network.response import Failure, Response
from spinrag.model.options import Options
from spinrag.model.text import byte_size, one_line
from spinrag.model.url import Base
from spinrag.model.verdict import Reason, State, Verdict
from spinrag.model.visit import Outcome, Visit
from spinrag.policy.robots.meta_tags import UNRESTRICTED, RobotsMeta, directives_for

MAX_NESTING = 8  # of style sheets and frames in each other, with their redirects
MAX_NESTED = 20_000  # requisites of one host that only nested ones lead to, which may never end


def copying_for(options: Options, folder: Path) -> Copying | None:
    return Copying(folder, options.file_bytes) if options.archive else None


class Archiver:
    """Of one host. Without `copying` it leaves everything as it is."""

    def __init__(
        self, copying: Copying | None, robot_name: str, discovery: LinkFilter, readings: ParserPool
    ) -> None:
        self._copying = copying
        self._robot_name = robot_name
        self._discovery = discovery
        self._readings = readings
        self._nested = 0

    def request(self, plain: Request) -> Request:
        if not self._copying:
            return plain
        return replace(plain, copying=self._copying, wanted=partial(_is_wanted, plain.wanted))

    def reader(self, plain: Reader) -> Reader:
        return read_html_with_requisites if self._copying and plain is read_html else plain

    def directives(
        self, job: Job, response: Response, meta: Iterable[tuple[str, str]], now: float
    ) -> RobotsMeta:
        if self._discovery.admission.ignores_robots(job.url, job.seed):
            return UNRESTRICTED
        return directives_for(self._robot_name, meta, response.headers.all("x-robots-tag"), now)

    def complete(self, page: Job, reading: ParseResult) -> None:
        """Queue what `page` needs."""
        if reading.requisites:
            base = Base(rebased(page.url, reading.base), reading.query_codec)
            self._offer(page, base, reading.requisites)

    async def of_file(
        self, job: Job, response: Response, visit: Visit, reader: Reader | None
    ) -> Outcome:
        """The outcome of what is not to be searched."""
        if not (exchange := response.exchange):
            return Outcome(job, Verdict(State.NOTED, Reason.BINARY, visit.content_type), visit)
        reading = await self._frame(response) if reader is read_html and response.whole else None
        meta = reading.document.meta if reading else ()
        if evidence := self.directives(job, response, meta, visit.at).noarchive:
            verdict = Verdict(State.NOTED, Reason.NOARCHIVE, one_line(evidence))
            return Outcome(job, verdict, replace(visit, noarchive=True))
        if reading:
            self.complete(job, reading)
        elif response.whole:
            hrefs = requisites_of(visit.content_type, response.body, response.headers.charset)
            self._offer(job, Base(job.url), hrefs)
        verdict = Verdict(State.FETCHED, Reason.COPIED, visit.content_type)
        if reader and not response.whole:
            verdict = Verdict(State.FETCHED, Reason.TOO_LARGE, "it is copied, and not read")
        if exchange.truncated:
            reason = Reason.TOO_LARGE if exchange.truncated == "length" else Reason.COPIED
            verdict = Verdict(State.FETCHED, reason, f"its copy ends at {byte_size(exchange.size)}")
        return Outcome(job, verdict, replace(visit, size=visit.size or exchange.size))

    def attached(self, outcome: Outcome, result: Response | Failure) -> Outcome:
        """`outcome` with the copy in its visit, unless the answer forbids one."""
        exchange, visit = result.exchange, outcome.visit
        if not exchange:
            return outcome
        if visit and isinstance(result, Response) and not visit.noarchive:
            forbids = self.directives(outcome.job, result, (), visit.at).noarchive
            visit = replace(visit, noarchive=bool(forbids))
        if visit is None or visit.noarchive:
            exchange.payload.close()
            return replace(outcome, visit=visit)
        exchange = replace(exchange, credentialed=visit.credentialed)
        return replace(outcome, visit=replace(visit, exchange=exchange))

    async def _frame(self, response: Response) -> ParseResult | None:
        try:
            return (await self._readings.read(response, read_html_with_requisites))[1]
        except UnreadableError:
            return None

    def _offer(self, carrier: Job, base: Base, hrefs: Iterable[str]) -> None:
        trail = (*carrier.trail, carrier.url) if carrier.kind is JobKind.REQUISITE else ()
        for url in filter(None, map(base.resolve, hrefs)):
            if len(trail) > 1 and (len(trail) > MAX_NESTING or self._nested >= MAX_NESTED):
                return
            is_new = self._discovery.offer_requisite(carrier, url, trail)
            self._nested += is_new and len(trail) > 1


def _is_wanted(otherwise: Callable[[str, bytes], bool], media_type: str, start: bytes) -> bool:
    return media_type in CARRIERS or otherwise(media_type, start)
