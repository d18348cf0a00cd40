"""Estimates the work of compiling a regular expression, without compiling it.

tantivy builds a whole automaton before it matches anything. It stops at 1,000 states, but the work
for each state grows with the size of the expression once its repetitions are written out:
`(.?){900}` takes nine seconds to be rejected.
"""

import re

ANY_CHARACTER = 10  # UTF-8 has about that many kinds of byte sequence
OPTIONAL = 2  # a question mark adds this, as the automaton must track both ways
UNICODE_CLASS = 1000  # such as \pL, which is hundreds of ranges and alone takes a second
MAX_SIZE = 1_000_000  # a larger size is reported as this one

_TOKEN = re.compile(
    r"""(?P<count>\{[\d\s,]*\})
      | (?P<set>\[\^?\]?(?:\\.|\[[^][\\]*\]|[^][\\])*\])
      | \\[pPxuU]\{[^}]*\} | \\[pP]. | \\. | .""",
    re.DOTALL | re.VERBOSE,
)
_UNICODE_CLASS = re.compile(r"\\[pP]")
_BEYOND_ASCII = re.compile(r"\[(?::?\^)|\\[sSxuU]|[^\x00-\x7f]")


def regex_size(regex: str) -> int:
    """Return a size that errs on the high side. A plain character has size 1."""
    total = last = 0  # `last` is the size of what a count would repeat
    for token in _TOKEN.finditer(regex):
        text = token[0]
        if token["count"]:
            counts = [int(digits.lstrip("0")[:7] or 0) for digits in re.findall(r"\d+", text)]
            added = last * (max([1, *counts]) - 1)
            total, last = total + added, last + added
        elif text in ")]":  # a group is taken for all that came before, however it is nested
            total = last = total + 1
        elif text == "?":
            total, last = total + OPTIONAL, last + OPTIONAL
        elif text not in "*+" and not text.isspace():
            last = _size_of(text)
            total += last
        if total >= MAX_SIZE:
            return MAX_SIZE
    return total


def _size_of(atom: str) -> int:
    """Return the size of one character, escape or set of characters."""
    if len(atom) == 1:
        return ANY_CHARACTER if atom == "." else len(atom.encode())
    size = 1 + len(atom) // 3  # a range is written with three characters
    size += ANY_CHARACTER * len(_BEYOND_ASCII.findall(atom))
    return size + UNICODE_CLASS * len(_UNICODE_CLASS.findall(atom))
