"""Puts the parts of a page that arrive late where its scripts would put them."""

import turbohtml
from turbohtml import Comment, Element

_BOUNDARY_STARTS = ("$", "$?", "$!")


def complete_streamed_parts(tree: turbohtml.Document) -> None:
    """React sends a part as `<div hidden id="S:1">`, for the place of `<template id="B:1">`.

    What follows that template, up to the comment `/$`, is the fallback, such as "Loading...". A
    template `P:1` stands for the part alone.
    """
    places = {t.attr("id"): t for t in tree.select("template[id*='B:'], template[id*='P:']")}
    for part in tree.select("[id*='S:']") if places else ():
        prefix, _, number = (part.attr("id") or "").rpartition("S:")
        boundary, segment = (places.pop(f"{prefix}{kind}:{number}", None) for kind in "BP")
        place = boundary or segment
        if place is not None and place.parent is not None and part not in place.ancestors:
            if boundary is not None:
                _remove_fallback(boundary)
            place.replace_with(*part.extract().children)


def _remove_fallback(boundary: Element) -> None:
    fallback, depth = [], 0
    for node in boundary.next_siblings:
        if isinstance(node, Comment):
            depth += (node.data in _BOUNDARY_STARTS) - (node.data == "/$")
            if depth < 0:
                break
        fallback.append(node)
    for node in fallback:
        node.extract()
