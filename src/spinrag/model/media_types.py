"""The media types of office files, which both an FTP name and a header may announce."""

_OOXML = "application/vnd.openxmlformats-officedocument."

OFFICE_TYPES = {
    "docx": _OOXML + "wordprocessingml.document",
    "pptx": _OOXML + "presentationml.presentation",
    "xlsx": _OOXML + "spreadsheetml.sheet",
    "odt": "application/vnd.oasis.opendocument.text",
}
"""The keys are file extensions."""
