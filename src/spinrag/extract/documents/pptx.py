"""Reads a presentation: for each slide that is shown its title, its other text and its notes."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from spinrag.extract.documents.builder import DocumentBuilder
from spinrag.extract.documents.package import Package, Relationships, is_true, outermost, text_of

SLIDES = "ppt/slides/slide"

_TITLES = ("title", "ctrTitle")
_BOILERPLATE = ("sldNum", "dt", "ftr", "hdr")  # the same on every slide


def write(package: Package, main: str, builder: DocumentBuilder) -> None:
    related = package.relationships(main)
    listed = (related.target_of(entry, "slide") for entry in package.elements(main, "sldId"))
    for slide in list(filter(None, listed)) or package.numbered(SLIDES):
        if builder.is_full:
            return
        for root in package.elements(slide):
            if root.get("show") not in ("0", "false"):
                _write_slide(package, root, package.relationships(slide), builder)


def _write_slide(
    package: Package, slide: Element, related: Relationships, builder: DocumentBuilder
) -> None:
    hidden_ids = {
        diagram.get("dm", "") for shape in _remove_hidden(slide) for diagram in shape.iter("relIds")
    }
    hidden_diagrams = {related[id].target for id in hidden_ids if id in related}
    _write_shapes(slide, related, builder)
    for part in related.targets("diagramData", "notesSlide"):
        if part not in hidden_diagrams:
            for root in package.elements(part):
                _remove_hidden(root)
                _write_shapes(root, package.relationships(part), builder)


def _remove_hidden(parent: Element) -> list[Element]:
    """Remove the hidden shapes, tables and groups at any depth, and return them."""
    removed, kept = [], []
    for child in parent:
        if any(is_true(properties, "hidden") for properties in _shape_properties(child)):
            removed.append(child)
        else:
            kept.append(child)
            removed += _remove_hidden(child)
    parent[:] = kept
    return removed


def _shape_properties(shape: Element) -> Iterator[Element]:
    """Yield the cNvPr of a shape, which is in an element such as nvSpPr or nvGrpSpPr."""
    for holder in shape:
        if holder.tag.startswith("nv"):
            yield from holder.findall("cNvPr")


def _write_shapes(root: Element, links: Relationships, builder: DocumentBuilder) -> None:
    shapes = outermost(root, "sp", "tr", "p", "Fallback")
    for shape in sorted(shapes, key=lambda shape: _role(shape) not in _TITLES):
        role = _role(shape)
        if shape.tag == "tr":
            builder.add_row([text_of(cell) for cell in shape.findall("tc")])
        elif role not in _BOILERPLATE:
            builder.add(text_of(shape), level=1 if role in _TITLES else 0)
        for run in shape.iter("r"):
            for link in run.iter("hlinkClick"):
                builder.add_link(links.target_of(link, "hyperlink"), text_of(run))


def _role(shape: Element) -> str:
    return next((placeholder.get("type", "") for placeholder in shape.iter("ph")), "")
