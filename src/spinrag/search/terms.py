"""What a typed word asks for: a stem in each language, an identifier, or unspaced characters."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from tantivy import Query

from spinrag.search.analysis import AS_WRITTEN, UNSPACED, prepared, stemmer, words_of
from spinrag.search.clauses import NOTHING, all_of, any_of, one_of, phrase, term, unscored, weighed
from spinrag.search.identifiers import humps_of, names_in
from spinrag.search.index import SCHEMA
from spinrag.search.reader import Reader
from spinrag.search.stopwords import is_stop_word

STEM_WEIGHTS = {"text": 1.0, "title": 0.5, "url": 0.5, "headings": 0.3, "description": 0.2}
SPELLING_WEIGHTS = {"words": 0.1, "title_words": 0.1}
"""On top, for a word in just the form that was typed."""
PHRASE_WEIGHTS = {"words": 1.0, "title_words": 1.0, "url_words": 0.3}
NAME_WEIGHTS = {"names": 0.5, "label_names": 1.0}
JOINED_WEIGHT = 0.3  # on top, for the parts of a compound side by side
HUMPS_WEIGHT = 0.2  # of hash and map, for HashMap

SHORT_RUN = 3  # so many unspaced characters are one word
MAX_PARTS = 24
MAX_EXPANSIONS = 20  # of a prefix, that count for the score; all of them match

_PIECE = re.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern[:-1]})[^\s,;!?()\[\]{{}}<>=|&])+")


class Fields(NamedTuple):
    """Where to look, and what a match there is worth."""

    stems: Mapping[str, float]
    spelling: Mapping[str, float]
    phrases: Mapping[str, float]
    names: Mapping[str, float]


PAGE = Fields(STEM_WEIGHTS, SPELLING_WEIGHTS, PHRASE_WEIGHTS, NAME_WEIGHTS)
ANCHORS = Fields({"text": 1}, {"words": 0.1}, {"words": 1}, {})
TITLE = Fields({"title": 1}, {"title_words": 0.2}, {"title_words": 1}, {})
URL = Fields({"url": 1}, {"url_words": 0.2}, {"url_words": 1}, {})
REPEATED = Fields({"repeated": 1}, {}, {}, {})


def pieces_of(text: str) -> list[str]:
    """The words, identifiers and runs of unspaced characters in `text`."""
    return [piece for piece in _PIECE.findall(text) if words_of(piece)]


class Terms:
    def __init__(self, reader: Reader, fields: Fields) -> None:
        self._reader = reader
        self._fields = fields

    def piece(self, text: str, may_stop: bool = False) -> Query:
        """With `may_stop`, it matches no page in whose language it is a stop word."""
        parts = AS_WRITTEN.analyze(prepared(text))[:MAX_PARTS]
        if UNSPACED.match(text):
            return self._run(parts)
        names = [
            weighed(term(field, name), weight)
            for name in names_in(text)[:1]
            for field, weight in self._fields.names.items()
        ]
        if len(parts) > 1:
            return self._compound(text, parts, names)
        if names and text.rstrip(".:").endswith(("++", "#")):  # C++ is not C
            return all_of([any_of(names)], [self._word(parts[0])])
        whole = all_of([self._word(parts[0], may_stop and not names)], names)
        if len(humps := humps_of(text)) > 1:
            apart = all_of(self._word(word) for hump in humps for word in AS_WRITTEN.analyze(hump))
            return any_of([whole, weighed(apart, HUMPS_WEIGHT)])
        return whole

    def phrase(self, words: list[str]) -> Query:
        """Just these words, in this order."""
        return any_of(weighed(phrase(f, words), w) for f, w in self._fields.phrases.items())

    def prefix(self, words: list[str]) -> Query:
        """As `phrase`, with the last word unfinished."""
        if len(words) > 1:
            return any_of(
                weighed(Query.phrase_prefix_query(SCHEMA, field, [*words]), weight)
                for field, weight in self._fields.phrases.items()
            )
        return any_of(self._completions(words[0]))

    def _completions(self, start: str) -> Iterator[Query]:
        for field, weight in self._fields.phrases.items():
            yield unscored(Query.regex_query(SCHEMA, field, f"{start}.*"))
            if commonest := self._reader.terms(field, start, limit=MAX_EXPANSIONS):
                idf, pages = self._reader.idf, sum(count for _, count in commonest)
                alike = [weighed(term(field, word), idf(pages) / idf(n)) for word, n in commonest]
                yield weighed(Query.disjunction_max_query(alike, 0.2), weight)

    def _word(self, word: str, may_stop: bool = False) -> Query:
        languages: defaultdict[str, list[str]] = defaultdict(list)
        for language in self._reader.languages:
            if not (may_stop and is_stop_word(word, language)):
                for stem in stemmer(language).analyze(word):
                    languages[stem].append(language)
        # A stem that only a small language uses is rare, though the word is not.
        pages = {stem: self._reader.searcher.doc_freq("text", stem) for stem in languages}
        idf = self._reader.idf(sum(pages.values()))
        return any_of(
            self._among(some, self._stem(word, stem, idf / self._reader.idf(pages[stem])))
            for stem, some in languages.items()
        )

    def _stem(self, word: str, stem: str, factor: float) -> Query:
        stems = (weighed(term(f, stem), w * factor) for f, w in self._fields.stems.items())
        spelt = (weighed(phrase(f, words_of(word)), w) for f, w in self._fields.spelling.items())
        return any_of([*stems, *spelt])

    def _among(self, languages: list[str], query: Query) -> Query:
        if len(languages) == len(self._reader.languages):
            return query
        return all_of([query, one_of("tags", [f"lang:{language}" for language in languages])])

    def _compound(self, text: str, parts: list[str], names: list[Query]) -> Query:
        """All its parts must be there, and it is best if they stand together."""
        whole = [weighed(self.phrase(words_of(text)[:MAX_PARTS]), JOINED_WEIGHT), *names]
        if names_in(text):
            return all_of(map(self._word, parts), whole)
        main = self._reader.languages[0]
        telling = [part for part in parts if len(part) > 1 and not is_stop_word(part, main)]
        if "'" not in text and "\u2019" not in text:  # as in l'eau and in John's
            telling = parts
        apart = all_of(map(self._word, telling or parts), whole)
        return any_of([apart, self._word("".join(parts))]) if "-" in text else apart

    def _run(self, characters: list[str]) -> Query:
        """A short run is a word. A long one may hold several, so some of its pairs will do."""
        if not self._fields.phrases:
            return NOTHING
        whole = self.phrase(characters)
        if len(characters) <= SHORT_RUN and not _may_end_in_a_particle(characters):
            return whole
        pairs = [self.phrase([*pair]) for pair in pairwise(characters)]
        return weighed(all_of([any_of(pairs, least=1 + len(pairs) // 8)], [whole]), 0.5)


def _may_end_in_a_particle(characters: list[str]) -> bool:
    """Korean writes them on to the word."""
    return len(characters) > 2 and characters[-1] in "은는이가을를의에와과로도"
