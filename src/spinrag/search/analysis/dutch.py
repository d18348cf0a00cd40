"""The Dutch stemmer parts everyday pairs, such as fiets and fietsen. So a query asks for both."""

import re

_ENDINGS = (
    (r"$", "en"),  # fiets, fietsen
    (r"$", "eren"),  # kind, kinderen
    (r"$", "e"),  # klein, kleine
    (r"(?<=[aiouy])$", "s"),  # auto, autos
    (r"(?<=[aeiou])([^aeiou])$", r"\1\1en"),  # adres, adressen
    (r"([aeou])\1([^aeiou])$", r"\1\2e"),  # groot, grote
    (r"(?<=e[lr])en$", "d"),  # verwijderen, verwijderd
    (r"(?<=e[lr])en$", "t"),
    # And back.
    (r"(?<=...)en?$", ""),
    (r"(?<=...)eren$", ""),
    (r"(?<=..[aiouy])s$", ""),
    (r"([^aeiou])\1en$", r"\1"),
    (r"(?<=[^aeiou])([aeou])([^aeiou])e$", r"\1\1\2"),
    (r"(?<=..e[lr])[dt]$", "en"),
)


def other_forms(word: str) -> set[str]:
    """What may be forms of `word`, which is in lower case. Most are no words, and match nothing."""
    if len(word) < 3:
        return set()
    return {re.sub(ending, other, word, count=1) for ending, other in _ENDINGS} - {word}
