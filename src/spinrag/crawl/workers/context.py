"""The parts that all hosts and extensions of one worker share."""

from contextlib import AsyncExitStack
from dataclasses import dataclass

from spinrag.crawl.frontier.frontier import Frontier
from spinrag.crawl.frontier.link_filter import LinkFilter
from spinrag.crawl.frontier.page_limit import PageLimit
from spinrag.crawl.hosts.connection_limits import ConnectionLimits
from spinrag.crawl.hosts.registry import HostRegistry
from spinrag.crawl.parsing.parser_pool import ParserPool
from spinrag.crawl.pipeline.credential_taint import CredentialTaint
from spinrag.crawl.run.modes import CrawlMode
from spinrag.fetch.fetcher import Fetcher
from spinrag.model.network.request import RecordingSettings
from spinrag.model.options import Options
from spinrag.store.frontier.in_flight import InFlightLog


@dataclass(frozen=True, slots=True, kw_only=True)
class WorkerContext:
    id: int
    """The worker's id in the store."""
    options: Options
    mode: CrawlMode
    frontier: Frontier
    link_filter: LinkFilter
    hosts: HostRegistry
    limits: ConnectionLimits
    fetcher: Fetcher
    parsers: ParserPool
    page_limit: PageLimit
    in_flight: InFlightLog
    taint: CredentialTaint
    recording: RecordingSettings | None
    """What a request needs in order to be recorded. This is None if the crawl keeps no copies."""
    cleanup: AsyncExitStack
    """What is added to this is closed when the worker ends."""
