"""Reading a list of seeds: plain, or a table with a column of URLs."""

import re
from itertools import dropwhile

from spinrag.cli.inputs.seed_line import is_url, seeds_in, words_of
from spinrag.cli.inputs.seed_table import telling, url_cells
from spinrag.cli.inputs.text_file import mistake, read_text
from spinrag.model.errors import UsageError

_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060]")  # they come along with a paste
_TRACE_OF_A_URL = re.compile(r"//|www\.|https?:", re.IGNORECASE)


def read_seeds(file: str) -> list[str]:
    text = _INVISIBLE.sub("", read_text(file))
    entries = url_cells(file, text)
    seeds: list[str] = []
    for line, entry in _after_titles(text) if entries is None else entries:
        try:
            seeds += seeds_in(entry)
        except UsageError as error:
            raise mistake(file, line, str(error)) from None
    if not seeds:
        raise mistake(file, None, "there is no URL in it")
    return seeds


def _after_titles(text: str) -> list[tuple[int, str]]:
    lines = enumerate(text.split("\n"), start=1)
    return list(dropwhile(lambda numbered: _is_title(numbered[1]), lines))


def _is_title(line: str) -> bool:
    """A lone word may be the name of a host, so it must be a usual header to pass as one."""
    words = words_of(line)
    if any(is_url(word) or _TRACE_OF_A_URL.search(word) for word in words):
        return False
    return len(words) != 1 or telling(words[0]) > 0 or not words[0][-1].isalnum()
