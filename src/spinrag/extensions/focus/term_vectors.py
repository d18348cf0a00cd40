"""What a page is about, judged by a sample of it."""

from collections.abc import Iterable

from spinrag.extensions.focus.tokenizer import TermExtractor
from spinrag.model.document import Document

SAMPLE_CHARACTERS = 4_800  # half from the start of a page, and half from all over the rest
EXAMPLE_CHARACTERS = 60_000
SAMPLE_PIECES = 6
TITLE_MENTIONS = 3  # what a word in the title counts as
URL_MENTIONS = 2
WORDS_PER_MENTION = 150  # at this rate, a page is half about a word

Bag = dict[str, float]
"""How much a page is about each of its terms, from 0 to 1."""


def bag_of(
    lexicon: TermExtractor, page: Document, repute: str, menu: Iterable[str], is_example: bool
) -> Bag:
    """`repute` is what its URL says. `menu` is the links that other pages have too."""
    text = _sample(page.text, EXAMPLE_CHARACTERS if is_example else SAMPLE_CHARACTERS)
    for anchor in menu:
        text = text.replace(anchor, " ", 1)
    counts = lexicon.counts(f"{page.description} {text}")
    half = 0.5 + counts.total() / WORDS_PER_MENTION
    bag = {term: number / (number + half) for term, number in counts.items()}
    for words, mentions in ((repute, URL_MENTIONS), (page.title, TITLE_MENTIONS)):
        for term in lexicon.terms(words):
            bag[term] = 1 - (1 - bag.get(term, 0.0)) * 2 / (2 + mentions)
    return bag


def _sample(text: str, size: int) -> str:
    if len(text) <= size:
        return text
    head = size // 2
    step, piece = (len(text) - head) // SAMPLE_PIECES, head // SAMPLE_PIECES
    starts = range(head + step - piece, len(text) - piece + 1, step)
    return " ".join([text[:head], *(text[start : start + piece] for start in starts)])
