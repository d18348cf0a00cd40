"""Prints one page for `spinrag get`. It does not import Typer, which is slow to load."""

from collections.abc import Mapping
from enum import StrEnum

import spinrag
from spinrag.cli import progress
from spinrag.cli.output import echo, echo_json, echo_notes


class PageFormat(StrEnum):
    MARKDOWN = "markdown"
    TEXT = "text"
    JSON = "json"


def print_page(url: str, format: PageFormat, options: Mapping[str, object]) -> None:
    progress.stop_on_sigterm()
    page = spinrag.get(url, **options)
    if format is PageFormat.JSON:
        echo_json(page)
    else:
        content = page.text if format is PageFormat.TEXT else page.markdown
        if page.filetype == "folder" and format is PageFormat.TEXT:
            content = "\n".join(link.text for link in page.links)
        echo(content)
        echo_notes(filter(None, [page.detail]))
    has_run_scripts = options.get("render") or options.get("render_all")
    remedy = "" if has_run_scripts else ", or give --render if a script makes the value"
    echo_notes(
        f"The field {name} matched nothing. Check its selector{remedy}"
        for name, values in page.fields.items()
        if not values
    )
