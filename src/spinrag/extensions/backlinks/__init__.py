"""Where --backlinks learns which pages link to the seeds."""

from spinrag.extensions.backlinks.collect import Candidates, gather
from spinrag.extensions.backlinks.sources import source_at

__all__ = ["Candidates", "gather", "source_at"]
