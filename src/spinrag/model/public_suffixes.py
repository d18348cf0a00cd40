"""The Public Suffix List: under which names anybody can register one."""

from functools import cache
from typing import Any


@cache
def public_suffixes() -> Any:
    from publicsuffixlist import PublicSuffixList  # slow to load, and most crawls never ask

    return PublicSuffixList()
