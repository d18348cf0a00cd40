"""What a typed word asks for: a stem in each language, an identifier, or unspaced characters."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from tantivy import Query

from spinrag.search.analysis.analyzers import (
    AS_WRITTEN,
    PULLI,
    UNSPACED,
    prepared,
    stemmer,
    words_of,
)
from spinrag.search.analysis.identifiers import humps_of, name_in
from spinrag.search.analysis.stopwords import is_stop_word
from spinrag.search.index.schema import SCHEMA
from spinrag.search.index.searcher import IndexSearcher
from spinrag.search.query.combinators import all_of, any_of, best_of, flat, phrase, term, weighed

SECOND_LABELS = 0.2  # title, URL and first heading mostly say the same: the best counts in full
JOINED_WEIGHT = 0.3  # on top, for the parts of a compound side by side
HUMPS_WEIGHT = 0.2  # of hash and map, for HashMap
FORM_WEIGHT = 0.7  # of a form that is only guessed
PAIRS_WEIGHT = 0.5  # each unspaced character is in two of them

SHORT_RUN = 3  # so many unspaced characters are one word
PARTICLES = "은는이가을를의에와과로도"  # Korean writes them on to the word
SIGNS = ("+", "#")  # that end a name
MAX_PARTS = 24
MAX_EXPANSIONS = 20  # of a prefix, that count for the score; all of them match
MAX_PHRASE_ENDINGS = 10_000  # tantivy fails on a phrase whose patterns fit over 16,384 words

_PIECE = re.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern[:-1]})[^\s,;!?()\[\]{{}}<>=|&])+")
_APOSTROPHE = re.compile("['\u2019]")

Weights = Mapping[str, float]


@dataclass(frozen=True, slots=True)
class Fields:
    """Where to look, and what a match there is worth."""

    body: str
    labels: Weights = field(default_factory=dict)
    flat_labels: Weights = field(default_factory=dict)
    """However long the field is: one heading is worth no less for standing among hundreds."""
    spelling: Weights = field(default_factory=dict)
    """On top, for a word in just the form that was typed."""
    phrases: Weights = field(default_factory=dict)
    names: Weights = field(default_factory=dict)


PAGE = Fields(
    "text",
    labels={"title": 0.8, "url": 0.5, "headings": 0.3, "description": 0.2},
    flat_labels={"headings": 0.3},
    spelling={"words": 0.2, "title_words": 0.1},
    phrases={"words": 1, "title_words": 1, "heading_words": 0.5, "url_words": 0.3},
    names={"names": 0.5, "label_names": 1},
)
ANCHORS = Fields("text", spelling={"words": 0.1}, phrases={"words": 1})
TITLE = Fields("title", spelling={"title_words": 0.2}, phrases={"title_words": 1})
URL = Fields("url", spelling={"url_words": 0.2}, phrases={"url_words": 1})
REPEATED = Fields("repeated")


def pieces_of(text: str) -> list[str]:
    """The words, identifiers and runs of unspaced characters in `text`."""
    return [piece for piece in _PIECE.findall(text) if words_of(piece)]


class Terms:
    def __init__(self, reader: IndexSearcher, fields: Fields) -> None:
        self._reader = reader
        self._fields = fields

    def piece(self, text: str, may_stop: bool = False) -> Query:
        """With `may_stop`, it matches no page in whose language it is a stop word."""
        parts = AS_WRITTEN.analyze(prepared(text))[:MAX_PARTS]
        if UNSPACED.match(text):
            return self._run(parts)
        if PULLI in text:
            others = [language for language in self._reader.languages if language != "ta"]
            return any_of([self._word(text, may_stop), self._among(others, self.whole(text))])
        if len(parts) > 1:
            return self._compound(text, parts)
        word, name = parts[0], name_in(text)
        if name and name.endswith(SIGNS) and self._fields.names:  # C++ is not C
            return all_of([any_of(self._name(name))], [self._word(word)])
        if name:
            return all_of([self._word(word)], self._name(name))
        if len(humps := AS_WRITTEN.analyze(" ".join(humps_of(text)))) > 1:
            whole = all_of([self._word(word)], self._name(word))
            return best_of([whole, weighed(all_of(map(self._word, humps)), HUMPS_WEIGHT)])
        return self._word(word, may_stop)

    def demand(self, text: str) -> Query:
        """As `piece`, but its parts will not do: -max_depth spares a page with max and depth."""
        if PULLI in text or _APOSTROPHE.search(text):
            return self.piece(text)
        if len(words := words_of(text)) > 1:
            forms = [self.whole(text), *([self._word("".join(words))] if "-" in text else [])]
        elif len(humps := humps_of(text)) > 1:
            forms = [self._word(text), self.whole(" ".join(humps))]
        else:
            return self.piece(text)
        return all_of([flat(any_of(forms), 0)], [self.piece(text)])

    def whole(self, text: str) -> Query:
        return self.phrase(words_of(text)[:MAX_PARTS])

    def phrase(self, words: list[str], slop: int = 0) -> Query:
        """Just these words, in this order, or `slop` steps from that."""
        return any_of(weighed(phrase(f, words, slop), w) for f, w in self._fields.phrases.items())

    def prefix(self, words: list[str]) -> Query:
        """As `phrase`, with the last word unfinished."""
        if len(words) == 1:
            return any_of(self._completions(words[0]))
        fields = self._fields.phrases.items()
        return any_of(weighed(self._open_phrase(name, words), weight) for name, weight in fields)

    def _open_phrase(self, name: str, words: list[str]) -> Query:
        """tantivy's own prefix query tries only the first 50 words that start so."""
        if self._reader.has_more_terms(name, words[-1], MAX_PHRASE_ENDINGS):
            return Query.phrase_prefix_query(SCHEMA, name, [*words])
        *before, last = map(re.escape, words)
        return Query.regex_phrase_query(SCHEMA, name, [*before, f"{last}.*"])

    def _completions(self, start: str) -> Iterator[Query]:
        """They score as one word would, or the rarest would win."""
        for name, weight in self._fields.phrases.items():
            if commonest := self._reader.terms(name, start, limit=MAX_EXPANSIONS + 1):
                idf, pages = self._reader.idf, sum(count for _, count in commonest)
                alike = (weighed(term(name, word), idf(pages) / idf(n)) for word, n in commonest)
                yield weighed(best_of(alike, SECOND_LABELS), weight)
            if len(commonest) > MAX_EXPANSIONS:
                yield flat(Query.regex_query(SCHEMA, name, f"{re.escape(start)}.*"), 0.01)

    def _word(self, word: str, may_stop: bool = False) -> Query:
        languages: defaultdict[str, list[str]] = defaultdict(list)
        for language in self._reader.languages:
            if not (may_stop and is_stop_word(word, language)):
                if len(stems := stemmer(language).analyze(word)) == 1:
                    languages[stems[0]].append(language)
        # A stem that only a small language uses is rare, though the word is not.
        idf = self._reader.idf(sum(self._reader.pages("text", stem) for stem in languages))
        typed = any_of(
            self._among(some, self._stem(word, stem, idf)) for stem, some in languages.items()
        )
        if not any("nl" in some for some in languages.values()):
            return typed
        kin = {*stemmer("nl").analyze(" ".join(self._reader.dutch_forms(word)))}
        kin.difference_update(stemmer("nl").analyze(word))
        others = (self._among(["nl"], self._stem("", stem, idf)) for stem in sorted(kin))
        return best_of([typed, *(weighed(other, FORM_WEIGHT) for other in others)], SECOND_LABELS)

    def _stem(self, word: str, stem: str, idf: float) -> Query:
        """Few titles say "how", which makes it no rarer a word: `idf` tempers each field's own."""

        def against(name: str) -> float:
            return idf / self._reader.idf(self._reader.pages(name, stem))

        fields = self._fields
        labels = [weighed(term(f, stem), w * against(f) ** 0.5) for f, w in fields.labels.items()]
        labels += [flat(term(f, stem), w * idf) for f, w in fields.flat_labels.items()]
        spelt = (weighed(phrase(f, words_of(word)), w) for f, w in fields.spelling.items())
        body = weighed(term(fields.body, stem), against("text"))
        return any_of([body, best_of(labels, SECOND_LABELS), *spelt])

    def _among(self, languages: list[str], query: Query) -> Query:
        if len(languages) == len(self._reader.languages):
            return query
        tags = any_of(term("tags", f"lang:{language}") for language in languages)
        return all_of([query, flat(tags, 0)])

    def _name(self, name: str) -> list[Query]:
        idf = self._reader.idf(self._reader.pages("names", name))
        return [flat(term(f, name), w * idf) for f, w in self._fields.names.items()]

    def _compound(self, text: str, parts: list[str]) -> Query:
        """All its parts must be there, and it is best if they stand together."""
        together = self.whole(text)
        if all(map(str.isdigit, parts)):  # 3.11 is not 11 and 3
            return together
        bonuses = [weighed(together, JOINED_WEIGHT)]
        if name := name_in(text):
            return all_of(map(self._word, parts), bonuses + self._name(name))
        if _APOSTROPHE.search(text):  # as in l'eau and in John's
            parts = [part for part in parts if len(part) > 2] or parts
        apart = all_of(map(self._word, parts), bonuses)
        return any_of([apart, self._word("".join(parts))]) if "-" in text else apart

    def _run(self, characters: list[str]) -> Query:
        """A short run is a word. A long one may hold several, so some of its pairs will do."""
        whole = self.phrase(characters)
        if len(characters) < SHORT_RUN + (characters[-1] not in PARTICLES):
            return whole
        pairs = [self.phrase([*pair]) for pair in pairwise(characters)]
        return weighed(all_of([any_of(pairs, least=1 + len(pairs) // 8)], [whole]), PAIRS_WEIGHT)
