"""The one interface through which an optional feature takes part in a crawl.

The engine imports no extension. It is given a list of `Registration`, and loads those that the
crawl uses. `docs/internals/contributing.md` has an example. The public class `spinrag.Extension` is
a small part of this interface, and `extensions/user/extension.py` connects the two.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import ClassVar, NamedTuple

from spinrag.crawl.frontier.scheduler import Scheduler
from spinrag.crawl.pipeline.page import Page
from spinrag.crawl.run.setup import RunSetup
from spinrag.crawl.workers.context import WorkerContext
from spinrag.model.job import Candidate, DiscoveredLink, Job, JobKind
from spinrag.model.network.exchange import Exchange
from spinrag.model.network.request import Request
from spinrag.model.network.response import Response
from spinrag.model.options import Options
from spinrag.model.seed import Seed
from spinrag.model.verdict import State, Verdict
from spinrag.model.visit import Outcome, ParsedPage, Visit
from spinrag.store import settings
from spinrag.store.db.database import Database

Explain = Callable[[str], str]
"""Returns a sentence that says what became of a URL, as `spinrag why` does."""


@dataclass(slots=True)
class PageEvent:
    """What became of a job, before it is stored. Each extension in turn may change it."""

    job: Job
    verdict: Verdict
    visit: Visit | None
    """This is None if no request was made."""
    parsed: ParsedPage | None
    """The text and links of the page. This is None unless a page was read."""
    is_final: bool = True
    """This is False if the job will be tried again in this run."""
    page: Page | None = None
    """The response, with all that the pipeline made of it."""
    exchange: Exchange | None = None
    """The recorded request and response, if the request asked for a copy."""
    discovered: list[DiscoveredLink] = field(default_factory=list)
    """URLs other than the page's links that are to be stored, such as a redirect's target."""
    candidates: dict[str, Candidate] = field(default_factory=dict)
    """URLs that extensions propose. Each replaces the page's own link to the same URL."""
    relevance: float | None = None

    @property
    def status(self) -> int | None:
        return self.visit.status if self.visit else None

    @property
    def redirect_target(self) -> str | None:
        return self.verdict.subject if self.verdict.state is State.REDIRECT else None

    def reject(self, verdict: Verdict) -> None:
        """Keep the page out of the index, and follow none of its links."""
        self.verdict, self.parsed = verdict, None
        self.discovered.clear()
        self.candidates.clear()


class EngineExtension:
    """The base class of an optional feature. Every hook does nothing until it is overridden.

    The class methods belong to the run as a whole. Each worker makes one instance for the rest.
    """

    name: ClassVar[str] = ""
    """The name under which its state is stored. An extension without a name has no state."""

    prefers_single_worker: ClassVar[bool] = False
    """If this is True, the crawl has one worker unless the user asks for more."""

    needs_every_url: ClassVar[bool] = False
    """If this is True, no URL is skipped because it is unlikely to give text or links."""
    finishing_jobs: ClassVar[JobKind | None] = None
    """The queued jobs of this kind are still fetched after --max-pages has been reached."""
    scheduler: Scheduler | None = None
    """Set this to change the order of the queue. The last extension that has one decides."""

    @classmethod
    def validate(cls, options: Options, seeds: Sequence[str]) -> None:
        """Raise UsageError if a command's own options cannot work. No collection is open yet."""

    @classmethod
    def on_start(cls, db: Database, run: RunSetup) -> None:
        """Look at the run before its options are stored, and add to its `writes` and `tasks`."""

    @classmethod
    def on_idle(cls, db: Database) -> bool:
        """Queue more URLs, at the start and when the queue is empty. Return True if any were."""
        return False

    @classmethod
    def summary(cls, db: Database, options: Options, explain: Explain) -> list[str]:
        """Return the notes for the summary at the end of a crawl."""
        return []

    def __init__(self, worker: WorkerContext, saved: Mapping[str, str]) -> None:
        """`saved` is all that `checkpoint` has returned, in this run and in earlier ones."""
        self.worker = worker

    async def run_in_background(self) -> None:
        """Run beside the hosts' tasks until the worker ends. An error here ends the worker."""

    def on_lease(self, host: str, saved: Mapping[str, str]) -> None:
        """Take over a host. `saved` is all that `checkpoint_host` has returned in any worker."""

    def on_release(self, host: str) -> None:
        """Forget a host that the worker has given up. Its state has been committed."""

    async def on_request(self, job: Job, request: Request) -> Request | Response | Verdict:
        """Return the request to make, a response to read in its place, or a verdict to make none.

        No other job of the host starts while this waits. A verdict with the state `queued` puts
        the job off until the next run.
        """
        return request

    async def on_response(self, page: Page) -> Outcome | None:
        """Change a response before the pipeline reads it, or return an outcome in its place.

        The trap detector's probes come here too, so that they are read like the pages.
        """
        return None

    def on_page(self, event: PageEvent) -> None:
        """Look at what became of a job, change its verdict, or propose more URLs.

        A new verdict replaces a retry, unless its state is `queued`. A job whose connection
        failed does not come here, as it simply goes back into the queue.
        """

    def checkpoint(self) -> Mapping[str, str]:
        """Return the state that has changed. It is committed with the pages that changed it.

        All workers share these keys. If two may write the same one, make the batch exclusive.
        """
        return {}

    def checkpoint_host(self, host: str) -> Mapping[str, str]:
        """Do the same for the state of a leased host whose queue the batch changes."""
        return {}


Extensions = Sequence[type[EngineExtension]]


class Registration(NamedTuple):
    """Where an extension is, and when a crawl loads it."""

    path: str
    """Its module and class, as in "package.module:Class"."""
    options: Collection[str] = ()
    """It is loaded if one of these options is set, or always if there are none."""
    setting: str = ""
    """It is also loaded while the collection has this setting, to finish its earlier work."""


def load_extensions(
    registry: Iterable[Registration],
    options: Options,
    seeds: Iterable[Seed] = (),
    db: Database | None = None,
) -> Extensions:
    """Import the extensions that a run with these options and seeds uses."""
    all_options = [options, *(seed.options for seed in seeds)]
    return [
        resolve_name(path)
        for path, names, setting in registry
        if not names
        or any(getattr(some, name) for name in names for some in all_options)
        or (db and setting and settings.get(db, setting) is not None)
    ]
