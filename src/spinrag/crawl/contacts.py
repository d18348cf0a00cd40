"""Origins that tell the census how each request went."""

from spinrag.crawl.discovery import Discovery
from spinrag.crawl.frontier import Frontier
from spinrag.crawl.host import Host
from spinrag.crawl.origins import NO_CONNECTION, Origins, _Origin
from spinrag.fetch.fetcher import Fetcher
from spinrag.model.options import Options
from spinrag.model.response import Failure, Response
from spinrag.model.verdict import State, Verdict


class CountedOrigins(Origins):
    def __init__(
        self,
        host: Host,
        fetcher: Fetcher,
        frontier: Frontier,
        discovery: Discovery,
        options: Options,
    ) -> None:
        super().__init__(host, fetcher, frontier, discovery, options.robot_name)
        self._ftp_tls = options.ftp_tls

    def hear(self, url: str, result: Response | Failure) -> None:
        self._frontier.hear(url, result, self._ftp_tls and url.startswith("ftp:"))
        self._react(url, result)

    def _react(self, url: str, result: Response | Failure) -> None:
        super().hear(url, result)


class HastyOrigins(CountedOrigins):
    """For a survey, which asks once: the next server is worth more than a second try."""

    def _react(self, url: str, result: Response | Failure) -> None:
        if isinstance(result, Failure) and result.reason in NO_CONNECTION:
            self._origin_of(url).closed = Verdict(State.FAILED, result.reason, result.detail)
        else:
            super()._react(url, result)

    async def _fetch_robots(self, origin: _Origin, path: str, attempts: int) -> Response | Failure:
        return await super()._fetch_robots(origin, path, attempts=1)
