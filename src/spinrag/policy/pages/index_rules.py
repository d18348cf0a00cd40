"""The user's rules for the index, --no-index and --boost, which go by the URL."""

import math
import re

from spinrag.model.option_values import MAX_BOOST
from spinrag.model.options import Options


class IndexRules:
    """Holds the patterns of both options, compiled once."""

    def __init__(self, options: Options) -> None:
        self._exclusions = [re.compile(pattern) for pattern in options.no_index]
        boosts = (boost.rpartition("=") for boost in options.boost)
        self._boosts = [(re.compile(pattern), float(factor)) for pattern, _, factor in boosts]
        self.has_exclusions = bool(self._exclusions)

    def exclusion_of(self, url: str) -> str:
        """Return the --no-index that matches a URL, as it would be typed, or else ""."""
        found = (f"--no-index {rule.pattern}" for rule in self._exclusions if rule.search(url))
        return next(found, "")

    def boost_of(self, url: str) -> float:
        """Return the product of the factors whose patterns match a URL."""
        product = math.prod(factor for rule, factor in self._boosts if rule.search(url))
        return min(max(product, 1 / MAX_BOOST), MAX_BOOST)
