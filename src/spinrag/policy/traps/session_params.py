"""Learns which parts of a URL make no difference, such as a session id under any name.

The evidence is pairs of URLs that differ in one part alone and give the same page.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from spinrag.model.url import split
from spinrag.policy.traps.novelty import PageSample
from spinrag.policy.traps.state import TrapState
from spinrag.policy.traps.url_pattern import NUMBER, is_id

OPAQUE_CHARACTERS = 8  # a value this long may be a generated id, and a shorter one is plain
# Few values or few pages prove little: ?lang=de changes nothing until a page is translated.
VALUES_NEEDED = 12
PLAIN_VALUES_NEEDED = 40
PAGES_NEEDED = 5
FEW_PAGES_VALUES = 60  # for a site that has only two
MIN_ID_CHARACTERS = 3
SAMPLED_LINKS = 12  # of a page, which show the session id that it hands out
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
    """Return the name and the span of the value for each part that might be a session id."""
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
    """Finds the parameters that make no difference on one host, and the URLs they duplicate."""

    def __init__(self, irrelevant: set[str], state: TrapState) -> None:
        """`irrelevant` holds the names that are known to make no difference. More are added."""
        self._irrelevant = irrelevant
        self._samples = state.first_samples
        self._first_jobs = state.first_jobs
        self._evidence: dict[str, _Evidence] = {}

    def duplicating_param(self, url: str, job_id: int) -> str:
        """Return the name of an irrelevant parameter, if another job fetches the same page."""
        if not self._irrelevant:
            return ""
        irrelevant = {name: span for name, span in _parts(url).items() if name in self._irrelevant}
        if not irrelevant:
            return ""
        first_job = self._first_jobs.use_or_add(hash(_without(url, [*irrelevant.values()])), job_id)
        return "" if first_job == job_id else min(irrelevant)

    def learn(self, page: PageSample) -> None:
        if not (parts := _parts(page.url)):
            return
        for names, spans in self._candidates(parts):
            values = [page.url[start:end] for start, end in spans]
            is_opaque = min(map(len, values)) >= OPAQUE_CHARACTERS
            rest, value = _without(page.url, spans), "&".join(values)
            fingerprint = _fingerprint(page, names, values, is_opaque)
            first_value, first = self._samples.use_or_add(hash((names, rest)), (value, fingerprint))
            key = " ".join(names)
            has_room = key in self._evidence or len(self._evidence) < MAX_NAMES
            if first_value == value or not has_room:
                continue
            evidence = self._evidence.setdefault(key, _Evidence())
            if first != fingerprint:
                evidence.differences += 1
            elif len(evidence.values) < 10 * PLAIN_VALUES_NEEDED:
                evidence.values.add(value)
                evidence.pages.add(rest)
                if _is_conclusive(evidence, is_opaque):
                    self._irrelevant.update(names)

    def _candidates(
        self, found: dict[str, tuple[int, int]]
    ) -> Iterator[tuple[tuple[str, ...], list[tuple[int, int]]]]:
        """Yield each part alone, then all opaque ones: an id and a timestamp change together."""
        parts = {name: span for name, span in found.items() if name not in self._irrelevant}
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
    """Hash a page without the session ids that it shows or hands out, and without its clock."""
    text = "\n".join((page.title, page.text, *(url.partition("?")[0] for url in page.images)))
    shown = set(values if is_opaque else ())
    in_links = Counter(
        url[slice(*span)]
        for url, _, _ in page.links[:SAMPLED_LINKS]
        for name, span in _parts(url).items()
        if name in names
    )
    shown |= {
        value for value, links in in_links.items() if links > 1 and len(value) >= MIN_ID_CHARACTERS
    }
    for value in shown:
        text = text.replace(value, "")
    return hash(NUMBER.sub("", text) if is_opaque else text)
