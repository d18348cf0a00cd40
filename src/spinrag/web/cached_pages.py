"""Serves cached copies: a page with a banner, and the content of its frame."""

import re
import secrets
import time
from datetime import UTC, datetime
from functools import partial
from urllib.parse import quote, unquote

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from spinrag.extract.charset import decode
from spinrag.extract.rewrite.links import rewrite
from spinrag.model.errors import SpinragError, UsageError
from spinrag.model.text import one_line
from spinrag.model.url import parse_url, split
from spinrag.report.replay import Replay, ReplayKind, listing_items, replay, stream_payload
from spinrag.report.versions import StoredCopy, find_nearest_copy, format_timestamp, versions_of
from spinrag.store.location import CollectionLocation
from spinrag.store.read import urls
from spinrag.web import guard, outline, sandbox
from spinrag.web.templating import TemplateRenderer, link

MAX_NAME_CHARACTERS = 100

_CONTENT_CODINGS = re.compile(r"\b(?:gzip|deflate|br|zstd)\b")
# With `nosniff`, no browser takes any of these for a script.
_PASSIVE_TYPE = re.compile(r"(?:image|audio|video|font)/[a-z0-9.-]+")
_OCTET_STREAM = "application/octet-stream"
_EXPIRED = "This address is from before the server was started. Open the copy from its page again."


def add_copies(routes: APIRouter, location: CollectionLocation, render: TemplateRenderer) -> None:
    signer = sandbox.UrlSigner()

    @routes.get("/copy")
    def view(request: Request, url: str, at: str = "") -> Response:
        with location.pooled() as db:
            record = urls.by_typed_url(db, url)
            url, timestamp = record.url if record else parse_url(url), _parse_time(at)
            version, content, read_error = None, None, ""
            try:
                version = find_nearest_copy(db, url, timestamp)
                content = version and replay(db, version)
            except SpinragError as error:
                read_error = str(error)
            url = version.url if version else url
            versions = versions_of(db, url)
            items = listing_items(db, version) if version else ()
        current = version and next(
            (v for v in versions if v.at <= format_timestamp(version.at)), None
        )
        response = render(
            request,
            "copy.html",
            200 if content else 503 if read_error else 404,
            url=url,
            versions=versions,
            current=current,
            form=content and content.kind,
            read_error=read_error,
            items=items,
            at=at.strip(),
            text=_plain_text(content) if content else None,
            raw=version and signer.sign(version.url, version.at),
        )
        frames = sandbox.csp_source(request.headers["host"])
        response.headers["Content-Security-Policy"] = f"{guard.APP_CSP}; frame-src {frames}"
        return response

    @routes.get(sandbox.RAW + "{signature}/{payload}")
    def raw(request: Request, signature: str, payload: str, save: bool = False) -> Response:
        if not (wanted := signer.verify(signature, payload)):
            return render.error(request, 404, _EXPIRED)
        with location.pooled() as db:
            version = find_nearest_copy(db, *wanted)
            content = version and replay(db, version)
        if not (version and content):
            return render.error(request, 404, f"There is no copy of {wanted[0]}")
        if save or content.kind in (ReplayKind.IMAGE, ReplayKind.FILE):
            return _serve_original(location, version, content, save)
        return _serve_rewritten(version, content, signer)

    @routes.get(sandbox.RELAY + "{signature}/{payload}")
    def relay(request: Request, signature: str, payload: str) -> Response:
        if not (wanted := signer.verify(signature, payload)):
            return render.error(request, 404, _EXPIRED)
        url, at = wanted
        nonce = secrets.token_hex(16)
        view = link("/copy", url=url, at=format_timestamp(at))
        response = render(request, "relay.html", view=view, raw=signer.sign(url, at), nonce=nonce)
        policy = f"sandbox allow-scripts; default-src 'none'; script-src 'nonce-{nonce}'"
        response.headers["Content-Security-Policy"] = policy
        return response


def _parse_time(text: str) -> float:
    if not text.strip():
        return time.time()
    try:
        at = datetime.fromisoformat(text.strip())
        return (at if at.tzinfo else at.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        raise UsageError(
            f"at wants a date such as 2026-01-31 or 2026-01-31T09:00, not {one_line(text, 80)!r}"
        ) from None


def _plain_text(content: Replay) -> str | None:
    if content.kind not in (ReplayKind.TEXT, ReplayKind.STYLE) or content.body is None:
        return None
    if len(content.body) > outline.MAX_CHARACTERS:
        return None
    return decode(content.body, content.charset).replace("\r\n", "\n")


def _serve_rewritten(version: StoredCopy, content: Replay, signer: sandbox.UrlSigner) -> Response:
    """Serve a copy with its links rewritten. We choose its type, and send no archived header."""
    body, rewrite_url = content.body or b"", partial(signer.sign, at=version.at)
    if content.kind is ReplayKind.TEXT:
        return Response(decode(body, content.charset), media_type="text/plain")
    media_type = "text/html" if content.kind is ReplayKind.PAGE else version.media_type
    body = rewrite(media_type, body, content.charset, version.url, rewrite_url)
    if content.kind is ReplayKind.PAGE:
        return Response(sandbox.confine(body.decode("utf-8-sig")), media_type=media_type)
    is_image_only = content.kind is ReplayKind.DRAWING and sandbox.may_hold_html(body)
    headers = _download_headers(version.url) if is_image_only else None
    return Response(body, 200, headers, media_type)


def _serve_original(
    location: CollectionLocation, version: StoredCopy, content: Replay, save: bool
) -> Response:
    """Serve the original bytes. Anything but an image, sound, video or font is a download."""
    known_type = content.image_type or version.media_type
    is_passive = not save and _PASSIVE_TYPE.fullmatch(known_type)
    media_type = known_type if is_passive else _OCTET_STREAM
    headers = {} if is_passive else _download_headers(version.url)
    if content.body is not None:
        return Response(content.body, 200, headers, media_type)
    if codings := _CONTENT_CODINGS.findall(content.content_encoding.lower()):
        headers["Content-Encoding"] = ", ".join(codings)
    headers["Content-Length"] = str(version.size)
    return StreamingResponse(stream_payload(location, version), 200, headers, media_type)


def _download_headers(url: str) -> dict[str, str]:
    last = unquote(split(url)[1].partition("?")[0]).rpartition("/")[2]
    name = re.sub(r"[^\w.+-]+", "_", last)[-MAX_NAME_CHARACTERS:].strip("._") or "copy"
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
