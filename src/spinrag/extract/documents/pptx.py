"""Reads the text of a presentation: for each slide its title, its other text and its notes."""

from xml.etree.ElementTree import Element

from spinrag.extract.documents.builder import DocumentBuilder
from spinrag.extract.documents.package import Package, text_of

SLIDES = "ppt/slides/slide"

_TITLES = ("title", "ctrTitle")
_BOILERPLATE = ("sldNum", "dt", "ftr", "hdr")  # the same on every slide


def write(package: Package, main: str, builder: DocumentBuilder) -> None:
    related = package.relationships(main)
    listed = (related.target_of(entry, "slide") for entry in package.elements(main, "sldId"))
    for slide in list(filter(None, listed)) or package.numbered(SLIDES):
        if builder.is_full:
            return
        for part in (slide, *package.relationships(slide).targets("diagramData", "notesSlide")):
            _write_part(package, part, builder)


def _write_part(package: Package, part: str, builder: DocumentBuilder) -> None:
    links = package.relationships(part)
    shapes = package.elements(part, "sp", "tr", "p", "Fallback")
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
