"""The Dutch stemmer gives fiets and fietsen different stems, so queries ask for both forms."""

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
    # The remaining rules reverse those above.
    (r"(?<=...)en?$", ""),
    (r"(?<=...)eren$", ""),
    (r"(?<=..[aiouy])s$", ""),
    (r"([^aeiou])\1en$", r"\1"),
    (r"(?<=[^aeiou])([aeou])([^aeiou])e$", r"\1\1\2"),
    (r"(?<=..e[lr])[dt]$", "en"),
)


def guess_inflections(word: str) -> set[str]:
    """Guess the inflections of a lower-case word. Most guesses are no words, and match nothing."""
    if len(word) < 3:
        return set()
    return {re.sub(ending, other, word, count=1) for ending, other in _ENDINGS} - {word}
