"""Where --backlinks learns which pages link to the seeds."""

from spinrag.crawl.referrers.gathering import Gathered, gather
from spinrag.crawl.referrers.sources import source_at

__all__ = ["Gathered", "gather", "source_at"]
