"""The passage of a page that shows why it matched."""

import tantivy

SNIPPET_CHARACTERS = 220

Span = tuple[int, int]


class Snippets:
    def __init__(
        self, searcher: tantivy.Searcher, query: tantivy.Query, schema: tantivy.Schema
    ) -> None:
        self._generator = tantivy.SnippetGenerator.create(searcher, query, schema, "text")

    def of(self, text: str, fallback: str, limit: int | None) -> tuple[str, tuple[Span, ...]]:
        """A passage of at most `limit` characters, and where the query's words stand in it."""
        length = SNIPPET_CHARACTERS if limit is None else min(limit, SNIPPET_CHARACTERS)
        if not length:
            return "", ()
        document = tantivy.Document()
        document.add_text("text", text)
        self._generator.set_max_num_chars(length)
        snippet = self._generator.snippet_from_doc(document)
        passage = snippet.fragment() or fallback or text
        encoded = snippet.fragment().encode()  # tantivy counts in bytes
        spans = (
            (len(encoded[: span.start].decode()), len(encoded[: span.end].decode()))
            for span in snippet.highlighted()
        )
        shown = passage[:length].replace("\n", " ").replace("\t", " ")
        return shown, tuple(span for span in spans if span[1] <= length)
