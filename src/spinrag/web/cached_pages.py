"""Cached copies: the view with its banner, and the bytes that stand in its frame."""

import re
import secrets
import time
from datetime import UTC, datetime
from functools import partial
from urllib.parse import quote, unquote

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import StreamingResponse

from spinrag.extract.charset import decode
from spinrag.extract.rewrite.links import rewrite
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.text import one_line
from spinrag.model.url import parse_url, split
from spinrag.report import versions as report_versions
from spinrag.report.replay import Replay, ReplayKind, items_in, pieces, replay
from spinrag.report.versions import Kept
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.web import guard, outline, sandbox
from spinrag.web.templating import TemplateRenderer, link

MAX_NAME_CHARACTERS = 100

_PACKINGS = re.compile(r"\b(?:gzip|deflate|br|zstd)\b")
# With `nosniff`, no browser takes any of these for a script.
_PASSIVE_TYPE = re.compile(r"(?:image|audio|video|font)/[a-z0-9.-]+")
_BYTES = "application/octet-stream"
_EXPIRED = "This address is from before the server was started. Open the copy from its page again."


def add_copies(app: FastAPI, folder: CollectionLocation, render: TemplateRenderer) -> None:
    routes = APIRouter(include_in_schema=False)
    addresses = sandbox.Addresses()

    @routes.get("/copy")
    def view(request: Request, url: str, at: str = "") -> Response:
        with folder.borrow() as db:
            entry = urls.by_typed_url(db, url)
            url, moment = entry.url if entry else parse_url(url), _time_of(at)
            kept, shown, fault = None, None, ""
            try:
                kept = report_versions.nearest(db, url, moment)
                shown = kept and replay(db, kept)
            except SpinragError as error:
                fault = str(error)
            url = kept.url if kept else url
            versions = report_versions.versions_of(db, url)
            items = items_in(db, kept) if kept else ()
        response = render(
            request,
            "copy.html",
            200 if shown else 503 if fault else 404,
            url=url,
            versions=versions,
            current=kept
            and next((v for v in versions if v.at <= report_versions.stamp(kept.at)), None),
            form=shown and shown.form,
            fault=fault,
            items=items,
            text=_text_of(shown) if shown else None,
            raw=kept and addresses.of(kept.url, kept.at),
        )
        frames = sandbox.copies_at(request.headers["host"])
        response.headers["Content-Security-Policy"] = f"{guard.POLICY}; frame-src {frames}"
        return response

    @routes.get(sandbox.RAW + "{seal}/{ticket}")
    def raw(request: Request, seal: str, ticket: str, save: bool = False) -> Response:
        if not (wanted := addresses.read(seal, ticket)):
            return render.error(request, 404, _EXPIRED)
        with folder.borrow() as db:
            kept = report_versions.nearest(db, *wanted)
            shown = kept and replay(db, kept)
        if not (kept and shown):
            return render.error(request, 404, f"There is no copy of {wanted[0]}")
        if save or shown.form in (ReplayKind.IMAGE, ReplayKind.FILE):
            return _as_served(folder, kept, shown, save)
        return _rewritten(kept, shown, addresses)

    @routes.get(sandbox.RELAY + "{seal}/{ticket}")
    def relay(request: Request, seal: str, ticket: str) -> Response:
        if not (wanted := addresses.read(seal, ticket)):
            return render.error(request, 404, _EXPIRED)
        url, at = wanted
        nonce = secrets.token_hex(16)
        response = render(
            request,
            "relay.html",
            view=link("/copy", url=url, at=report_versions.stamp(at)),
            raw=addresses.of(url, at),
            nonce=nonce,
        )
        policy = f"sandbox allow-scripts; default-src 'none'; script-src 'nonce-{nonce}'"
        response.headers["Content-Security-Policy"] = policy
        return response

    app.include_router(routes)


def _time_of(text: str) -> float:
    if not text.strip():
        return time.time()
    try:
        at = datetime.fromisoformat(text.strip())
        return (at if at.tzinfo else at.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        raise UsageError(
            f"at wants a date such as 2026-01-31 or 2026-01-31T09:00, not {one_line(text, 80)!r}"
        ) from None


def _text_of(shown: Replay) -> str | None:
    if shown.form not in (ReplayKind.TEXT, ReplayKind.STYLE) or shown.body is None:
        return None
    if len(shown.body) > outline.MAX_CHARACTERS:
        return None
    return decode(shown.body, shown.charset).replace("\r\n", "\n")


def _rewritten(kept: Kept, shown: Replay, addresses: sandbox.Addresses) -> Response:
    """Under a type of our own choice. No archived header is passed on."""
    body, place = shown.body or b"", partial(addresses.of, at=kept.at)
    if shown.form is ReplayKind.TEXT:
        return Response(decode(body, shown.charset), media_type="text/plain")
    media_type = "text/html" if shown.form is ReplayKind.PAGE else kept.media_type
    body = rewrite(media_type, body, shown.charset, kept.url, place)
    if shown.form is ReplayKind.PAGE:
        return Response(sandbox.confined(body.decode("utf-8-sig")), media_type=media_type)
    is_image_only = shown.form is ReplayKind.DRAWING and sandbox.may_hold_html(body)
    return Response(body, 200, _to_save(kept.url) if is_image_only else None, media_type)


def _as_served(folder: CollectionLocation, kept: Kept, shown: Replay, save: bool) -> Response:
    is_passive = not save and _PASSIVE_TYPE.fullmatch(kept.media_type)
    media_type, headers = (kept.media_type, {}) if is_passive else (_BYTES, _to_save(kept.url))
    if shown.body is not None:
        return Response(shown.body, 200, headers, media_type)
    if packings := _PACKINGS.findall(shown.content_encoding.lower()):
        headers["Content-Encoding"] = ", ".join(packings)
    headers["Content-Length"] = str(kept.size)
    return StreamingResponse(pieces(folder, kept), 200, headers, media_type)


def _to_save(url: str) -> dict[str, str]:
    last = unquote(split(url)[1].partition("?")[0]).rpartition("/")[2]
    name = re.sub(r"[^\w.+-]+", "_", last)[-MAX_NAME_CHARACTERS:].strip("._") or "copy"
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
