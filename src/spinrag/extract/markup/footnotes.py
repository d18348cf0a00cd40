"""Writes footnotes as `[1]` in text and as `[^1]` in Markdown, without their links back."""

import re
from urllib.parse import unquote

from turbohtml import Element, Text

from spinrag.extract.html.elements import children_of
from spinrag.extract.markup.verbatim import verbatim

MAX_FOOTNOTES = 2_000

_REFERENCES = "sup a[href^='#'], a[href^='#']:has(> sup), a[role=doc-noteref], a.footnote-reference"
_MARK = re.compile(r"\[?(\w{1,10})\]?")
_NOTES = "li[id], aside[id], div[id], p[id]"
_NOTE_LABELS = "[role=doc-backlink], span.label, span.backrefs, .footnote-definition-label"


def simplify_footnotes(root: Element) -> None:
    if next(root.iter_elements(("sup", "aside")), None) is None:
        return
    references = root.select(_REFERENCES)[:MAX_FOOTNOTES]
    notes = {note.attr("id"): note for note in root.select(_NOTES)} if references else {}
    marks: dict[Element, str] = {}
    origins = set()
    for link in references:
        note = notes.get(unquote((link.attr("href") or "#")[1:]))
        mark = _MARK.fullmatch("".join(link.stripped_strings))
        if note is None or mark is None or note in link.ancestors:
            continue
        name = marks.setdefault(note, mark[1])
        raised = link.closest("sup")
        reference = raised if raised and raised.text.strip() == link.text.strip() else link
        origins |= {f"#{link.attr('id')}", f"#{reference.attr('id')}"}
        reference.replace_with(verbatim(f"[{name}]", f"[^{name}]"))
    for note, name in marks.items():
        _write_note(note, name, origins)


def _write_note(note: Element, name: str, origins: set[str]) -> None:
    for link in list(note.iter_elements("a")):
        if link.attr("href") in origins:
            link.extract()
    note.remove(_NOTE_LABELS)
    if note.tag == "li" and isinstance(items := note.parent, Element):
        for element in (items, *children_of(items)):
            element.tag = "div"
    note.tag = "div"
    first = next((child for child in note.children if child.text.strip()), None)
    paragraph = first if isinstance(first, Element) and first.tag == "p" else note
    paragraph.insert(0, Text(" "))
    paragraph.insert(0, verbatim(f"[{name}]", f"[^{name}]:"))
