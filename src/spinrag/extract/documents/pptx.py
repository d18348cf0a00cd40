"""The text of a presentation: for each slide its title, its other text, and its notes."""

from xml.etree.ElementTree import Element

from spinrag.extract.documents.builder import DocumentBuilder
from spinrag.extract.documents.package import Package
from spinrag.extract.documents.runs import text_of

SLIDES = "ppt/slides/slide"

_TITLES = ("title", "ctrTitle")
_FURNITURE = ("sldNum", "dt", "ftr", "hdr")  # the same on every slide


def write(package: Package, main: str, draft: DocumentBuilder) -> None:
    related = package.relationships(main)
    listed = (related.target_of(entry, "slide") for entry in package.elements(main, "sldId"))
    for slide in list(filter(None, listed)) or package.numbered(SLIDES):
        if draft.is_full:
            return
        for part in (slide, *package.relationships(slide).targets("diagramData", "notesSlide")):
            _write_part(package, part, draft)


def _write_part(package: Package, part: str, draft: DocumentBuilder) -> None:
    links = package.relationships(part)
    shapes = package.elements(part, "sp", "tr", "p", "Fallback")
    for shape in sorted(shapes, key=lambda shape: _role(shape) not in _TITLES):
        role = _role(shape)
        if shape.tag == "tr":
            draft.add_row([text_of(cell) for cell in shape.findall("tc")])
        elif role not in _FURNITURE:
            draft.add(text_of(shape), level=1 if role in _TITLES else 0)
        for run in shape.iter("r"):
            for link in run.iter("hlinkClick"):
                draft.link(links.target_of(link, "hyperlink"), text_of(run))


def _role(shape: Element) -> str:
    return next((placeholder.get("type", "") for placeholder in shape.iter("ph")), "")
