"""Reads a list of seeds, which is plain or a table with a column of URLs."""

import re
from collections import Counter
from itertools import dropwhile

from spinrag.cli.inputs.seed_line import is_url, parse_seed_line, split_words
from spinrag.cli.inputs.seed_table import find_url_cells, rank_header
from spinrag.cli.inputs.text_file import file_error, read_text
from spinrag.cli.output import echo_err
from spinrag.model.errors import UsageError
from spinrag.model.text import count
from spinrag.model.url import parse_url, scheme_of
from spinrag.model.url_list import (
    has_common_unfollowed_scheme,
    has_valid_host,
    is_followed,
    is_other_protocol,
    is_too_long,
)

MAX_LISTED = 5  # kinds of URL that were passed over

_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060]")  # they come along with a paste
_WEB_URL = re.compile(r"\s(?:https?://|www\.)", re.IGNORECASE)  # which must not be passed over
_URL_FRAGMENT = re.compile(r"//|www\.|https?:", re.IGNORECASE)


def read_seeds(file: str) -> list[str]:
    text = _INVISIBLE.sub("", read_text(file))
    cells = find_url_cells(file, text)
    entries = _skip_titles(text) if cells is None else cells
    verbatim = cells is None and _is_machine_written([entry for _, entry in entries])
    seeds: list[str] = []
    skipped: Counter[str] = Counter()
    for line, entry in entries:
        if why := _skip_reason(entry.strip(), verbatim):
            skipped[why] += 1
        elif verbatim and is_followed(entry):
            seeds.append(entry)
        else:
            try:
                seeds += parse_seed_line(entry)
            except UsageError as error:
                raise file_error(file, line, str(error)) from None
    kinds = ", ".join(f"{number:,} {why}" for why, number in skipped.most_common(MAX_LISTED))
    kinds += ", and others" * (len(skipped) > MAX_LISTED)
    if not seeds:
        cause = f"none of its URLs can be crawled ({kinds})" if skipped else "there is no URL in it"
        raise file_error(file, None, cause)
    if skipped:
        echo_err(f"Skipped {count(skipped.total(), 'URL')} that cannot be crawled ({kinds}).")
    return seeds


def _skip_reason(entry: str, verbatim: bool) -> str:
    if is_too_long(entry) and len(entry.split()) == 1 and (verbatim or entry.count("://") == 1):
        return "too long"
    is_other = (
        is_other_protocol(entry)
        if verbatim
        else has_common_unfollowed_scheme(entry) and not _WEB_URL.search(entry)
    )
    return f"{scheme_of(entry).lower()}:" if is_other else ""


def _is_machine_written(lines: list[str]) -> bool:
    """Return whether a program wrote one URL a line, so that commas and quotes belong to the URLs.

    A person's list of URLs that end in commas, or stand side by side, shows it on its first line.
    """
    lines = [line for line in lines if line and not line.startswith("#")]
    if not all(
        is_other_protocol(line) or is_too_long(line) or _is_canonical(line) for line in lines
    ):
        return False
    first = next(filter(is_followed, lines), "")
    return split_words(first) == [first]


def _is_canonical(line: str) -> bool:
    try:
        return is_followed(line) and parse_url(line) == line and has_valid_host(line)
    except UsageError:
        return False


def _skip_titles(text: str) -> list[tuple[int, str]]:
    lines = enumerate(text.split("\n"), start=1)
    return list(dropwhile(lambda numbered: _is_title(numbered[1]), lines))


def _is_title(line: str) -> bool:
    """Return whether a line is a title. A lone word may be a host, so it must be a usual header."""
    words = split_words(line)
    if has_common_unfollowed_scheme(line) or any(
        is_url(word) or _URL_FRAGMENT.search(word) for word in words
    ):
        return False
    return len(words) != 1 or rank_header(words[0]) > 0 or not words[0][-1].isalnum()
