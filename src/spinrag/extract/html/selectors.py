"""Applies the CSS selectors with which a user says which part of a page is its content."""

from collections.abc import Sequence
from typing import NamedTuple

import turbohtml
from turbohtml import Element

from spinrag.extract.html.elements import outermost, select
from spinrag.model.document import Selection
from spinrag.model.errors import UsageError


class SelectedElements(NamedTuple):
    """The elements that a Selection names, in document order."""

    content: Sequence[Element] = ()
    drop: Sequence[Element] = ()
    remark: str = ""


def validate_selectors(selection: Selection) -> None:
    """Raise UsageError for the first selector that is not CSS."""
    for flag, selectors in (("content", selection.content), ("drop", selection.drop)):
        for selector in selectors:
            try:
                Element("p").select(selector)
                Element("p").select(f"{selector}, p")  # CSS forgives an open bracket at the end
            except ValueError:
                raise UsageError(
                    f"--{flag}-selector: {selector!r} is not a CSS selector, such as 'div.sidebar'"
                ) from None


def apply_selectors(tree: turbohtml.Document, selection: Selection | None) -> SelectedElements:
    """Return the selected elements. Call this before anything changes the tree."""
    if selection is None or not (selection.content or selection.drop):
        return SelectedElements()
    if is_flattened(tree):
        return SelectedElements(remark="the page is too large or too irregular for selectors")
    return SelectedElements(_outermost(tree, selection.content), _outermost(tree, selection.drop))


def is_flattened(tree: turbohtml.Document) -> bool:
    """Return whether the tree was parsed from the output of `flatten`, and not from the page."""
    return tree.encoding is None


def _outermost(tree: turbohtml.Document, selectors: tuple[str, ...]) -> list[Element]:
    return outermost(select(tree, *selectors))
