"""What every kind of source is given, and gives."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from spinrag.model.document import Link
from spinrag.model.seed import Seed

Page = tuple[str, tuple[Link, ...]]
"""A URL and its links. A redirect has one, to its target."""


@dataclass(frozen=True, slots=True)
class SourceContext:
    seeds: Sequence[Seed]
    remark: Callable[[str], None]
    """Takes what the user should know about the source."""


Source = Callable[[SourceContext], Iterator[Page]]
"""It may be read more than once."""
