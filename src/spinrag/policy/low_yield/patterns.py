"""Finds the patterns that a URL belongs to, and labels the link that led to it."""

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

from spinrag.model.job import NO_LABEL, Via
from spinrag.model.url import split
from spinrag.policy.traps.url_pattern import (
    FILE_EXTENSION,
    MAX_NAME_CHARACTERS,
    NUMBER,
    is_id,
    words_of,
)

MAX_SEGMENTS = 8  # a deeper path has no patterns
MAX_PARAMETERS = 8  # nor has a longer query
MAX_KEYS = 100  # of one host
ENUMERATED_VALUES = 8  # a parameter with more values than this names a thing, and not an action

_PARAMETER = re.compile(r"([^&;=]+)(=?)([^&;]*)")
_NAMESPACE = re.compile(r"[^:]{1,30}?(?::|%3A)|[~@_]", re.IGNORECASE)
_MASKS = ("", "{n}", "{id}", "0", "1")

ANY_FILTERS = "?...&..."
"""This ends the pattern of all queries that combine parameters with only a few values each."""

ANY_PATH = "/**?"
"""This starts the pattern of a parameter that is added to a known URL, whatever its path."""

PatternGroup = tuple[str, ...]
"""The patterns that a URL has under one form of its path. There is one for each parameter."""


def label_of(via: Via, text: str) -> int:
    """Return a number that is the same for links of one kind and with the same anchor text."""
    if via is Via.LINK and not any(map(str.isalpha, text)):
        return NO_LABEL
    text = "" if text.startswith(("http://", "https://")) else text  # it only shows its own URL
    return zlib.crc32(f"{via} {text}".encode(errors="replace")) or 1


def patterns_of(url: str, values: dict[str, list[str]]) -> Sequence[PatternGroup]:
    """Return the patterns of a URL, and add its parameters to the `values` known for its host.

    `/tag/linux/feed/` has `/tag/*/feed/` among others. `/w?title=Home&action=edit` has
    `/w?action=edit&...` and, once many titles are known, `/w?title=*&...`.
    """
    path, _, query = split(url)[1].partition("?")
    if not query:
        return _patterns_without_query(path)
    found = list(islice(_PARAMETER.finditer(query), MAX_PARAMETERS + 1))
    if not 0 < len(found) <= MAX_PARAMETERS:
        return []
    parameters = sorted({_mask_parameter(match, values) for match in found})
    others = "&..." if len(parameters) > 1 else ""
    if others and not any(map(has_variable, parameters)):
        parameters.append("...")
    return [tuple(f"{form}?{one}{others}" for one in parameters) for form in _forms_of(path)]


def parameter_patterns(url: str, values: dict[str, list[str]]) -> dict[str, str]:
    """Map each parameter of a URL, such as `sort=date`, to its pattern for the whole host."""
    parameters = url.partition("?")[2].split("&")
    if len(parameters) > MAX_PARAMETERS:
        return {}
    return {
        match[0]: ANY_PATH + _mask_parameter(match, values, lambda value: "*")
        for match in map(_PARAMETER.fullmatch, parameters)
        if match
    }


def with_any_value(pattern: str) -> str:
    """Return the pattern that a parameter gets once it has shown too many values to tell apart."""
    return pattern.partition("=")[0] + "=*"


def is_numbered(pattern: str) -> bool:
    """Return whether the value in the pattern of a parameter is a number, as that of a page is."""
    return pattern.endswith(("{n}", "=0", "=1"))


def has_variable(pattern: str) -> bool:
    return "*" in pattern or "{" in pattern


def masked_path(url: str) -> str:
    return "/".join(map(_mask, split(url)[1].partition("?")[0].split("/")))


def differs_only_in_numbers(url: str, other: str) -> bool:
    def shape(text: str) -> list[str]:
        return ["" if is_id(part) else NUMBER.sub("", part) for part in re.split("[/?&;=]", text)]

    return shape(url) == shape(other)


@lru_cache(maxsize=1024)
def _patterns_without_query(path: str) -> tuple[PatternGroup, ...]:
    return tuple(zip(filter(_is_specific, _forms_of(path))))


@lru_cache(maxsize=1024)
def _forms_of(path: str) -> tuple[str, ...]:
    """Return a path with its numbers masked, and then with a wildcard for each name in turn."""
    names = path.split("/")
    if len(names) > MAX_SEGMENTS + 1:
        return ()
    masked = [*map(_mask, names)]
    return ("/".join(masked), *_with_wildcards(names, masked))


def _with_wildcards(names: list[str], masked: list[str]) -> Iterator[str]:
    for at, name in enumerate(names):
        if masked[at] not in _MASKS:
            extension = FILE_EXTENSION.search(name)
            wildcard = _wildcard(name) + (extension[0] if extension else "")
            yield "/".join((*masked[:at], wildcard, *masked[at + 1 :]))


@lru_cache(maxsize=1024)
def _is_specific(form: str) -> bool:
    """Return whether a form without a query stands for many URLs, and not for just any page."""
    names = FILE_EXTENSION.sub("", form).replace("{n}", "").replace("{id}", "")
    return bool(words_of(names)) if "*" in form else "{" in form


@lru_cache(maxsize=1024)
def _mask(name: str) -> str:
    """Mask numbers and ids. 0 and 1 stay, as the first page of a list is often a copy."""
    if name in _MASKS:
        return name
    return "{id}" if is_id(name) else NUMBER.sub("{n}", name[:MAX_NAME_CHARACTERS])


def _wildcard(name: str) -> str:
    namespace = _NAMESPACE.match(name)
    return f"{namespace[0]}*" if namespace else "*"


def _mask_parameter(
    match: re.Match[str], values: dict[str, list[str]], wildcard: Callable[[str], str] = _wildcard
) -> str:
    key, value = (match[1], match[3]) if match[2] else ("", match[1])
    key, masked = _mask(key), _mask(value)
    if key not in values and len(values) < MAX_KEYS:
        values[key] = []
    known = values.get(key)
    if known is not None and len(known) <= ENUMERATED_VALUES and masked not in known:
        known.append(masked)
    is_enumerated = known is not None and len(known) <= ENUMERATED_VALUES
    return key + match[2] + (masked if is_enumerated or masked in _MASKS else wildcard(value))
