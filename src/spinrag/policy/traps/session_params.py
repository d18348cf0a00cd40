"""Learning which parts of a URL make no difference, such as a session id under any name.

The evidence is pairs of URLs that differ in one part alone and give the same page.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from spinrag.model.url import split
from spinrag.policy.traps.novelty import PageSample
from spinrag.policy.traps.url_pattern import NUMBER, is_id
from spinrag.system.bounded import BoundedCache

OPAQUE_CHARACTERS = 8
# Few values or few pages prove little: ?lang=de changes nothing until a page is translated.
VALUES_NEEDED = 12
PLAIN_VALUES_NEEDED = 40
PAGES_NEEDED = 5
FEW_PAGES_VALUES = 60  # for a site that has only two
SHOWN_CHARACTERS = 3
CARRYING_LINKS = 12
MAX_PARTS = 8  # of one URL
MAX_NAMES = 100  # of one host

_NAMED = re.compile(r"[?&;]([^=&;/?]{1,40})=([^&;?]*)")
_NAMED_IN_PATH = re.compile(r";([^=;/]{1,40})=([^;/]*)")
_SEGMENT = re.compile(r"/([^/;]*)")


@dataclass(slots=True)
class _Evidence:
    values: set[str] = field(default_factory=set)
    pages: set[str] = field(default_factory=set)
    differences: int = 0


def _parts(url: str) -> dict[str, tuple[int, int]]:
    """The parts that might be a session id: their names, and where their values stand."""
    origin, target = split(url)
    if "=" not in target and not is_id(target):
        return {}
    path_end = len(origin) + len(target.partition("?")[0])
    parts = {m[1]: m.span(2) for m in _NAMED_IN_PATH.finditer(url, len(origin), path_end)}
    parts |= {m[1]: m.span(2) for m in _NAMED.finditer(url, path_end)}
    for number, match in enumerate(_SEGMENT.finditer(url, len(origin), path_end), start=1):
        if is_id(match[1]):
            parts[f"segment-{number}"] = match.span(1)
    return dict(list(parts.items())[:MAX_PARTS])


def _without(url: str, spans: list[tuple[int, int]]) -> str:
    for start, end in sorted(spans, reverse=True):
        url = url[:start] + url[end:]
    return url


class IrrelevantParams:
    """Of one host."""

    def __init__(
        self,
        idle: set[str],
        pairs: BoundedCache[int, tuple[str, int]],
        claims: BoundedCache[int, int],
    ) -> None:
        """`idle` holds the names that were found to make no difference, and is added to."""
        self._idle = idle
        self._pairs = pairs
        self._claims = claims
        self._evidence: dict[str, _Evidence] = {}

    def redundant(self, url: str, job_id: int) -> str:
        """The name of the idle part, if another job stands for the same page as this URL."""
        if not self._idle:
            return ""
        idle = {name: span for name, span in _parts(url).items() if name in self._idle}
        if (
            idle
            and self._claims.use_or_add(hash(_without(url, [*idle.values()])), job_id) != job_id
        ):
            return min(idle)
        return ""

    def learn(self, page: PageSample) -> None:
        for names, spans in self._candidates(page.url):
            values = [page.url[start:end] for start, end in spans]
            is_opaque = min(map(len, values)) >= OPAQUE_CHARACTERS
            rest, value = _without(page.url, spans), "&".join(values)
            fingerprint = _fingerprint(page, names, values, is_opaque)
            first_value, first = self._pairs.use_or_add(hash((names, rest)), (value, fingerprint))
            key = " ".join(names)
            if first_value == value or (
                key not in self._evidence and len(self._evidence) >= MAX_NAMES
            ):
                continue
            evidence = self._evidence.setdefault(key, _Evidence())
            if first != fingerprint:
                evidence.differences += 1
            elif len(evidence.values) < 10 * PLAIN_VALUES_NEEDED:
                evidence.values.add(value)
                evidence.pages.add(rest)
                if _is_conclusive(evidence, is_opaque):
                    self._idle.update(names)

    def _candidates(self, url: str) -> Iterator[tuple[tuple[str, ...], list[tuple[int, int]]]]:
        """Each part alone, and all opaque ones together: an id and a time stamp change as one."""
        parts = {name: span for name, span in _parts(url).items() if name not in self._idle}
        yield from (((name,), [span]) for name, span in parts.items())
        opaque = {name: s for name, s in parts.items() if s[1] - s[0] >= OPAQUE_CHARACTERS}
        if len(opaque) > 1:
            yield tuple(opaque), [*opaque.values()]


def _is_conclusive(evidence: _Evidence, is_opaque: bool) -> bool:
    same = len(evidence.values)
    if len(evidence.pages) < (2 if is_opaque and same >= FEW_PAGES_VALUES else PAGES_NEEDED):
        return False
    if is_opaque:  # a page may change between two requests
        return same >= VALUES_NEEDED and evidence.differences <= same // 10
    return same >= PLAIN_VALUES_NEEDED and not evidence.differences


def _fingerprint(
    page: PageSample, names: tuple[str, ...], values: list[str], is_opaque: bool
) -> int:
    """A page may show its session, or the next one that it hands out, and a clock."""
    text = "\n".join((page.title, page.text, *(url.partition("?")[0] for url in page.images)))
    shown = set(values if is_opaque else ())
    carried = Counter(
        url[slice(*span)]
        for url, _, _ in page.links[:CARRYING_LINKS]
        for name, span in _parts(url).items()
        if name in names
    )
    shown |= {
        value for value, links in carried.items() if links > 1 and len(value) >= SHOWN_CHARACTERS
    }
    for value in shown:
        text = text.replace(value, "")
    return hash(NUMBER.sub("", text) if is_opaque else text)
