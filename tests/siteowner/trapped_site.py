"""A small site with a trap, for real servers to load."""

import os

import spinrag

BLOCK_FOR = float(os.environ.get("BLOCK_FOR", 0))


def _answer(path: str) -> tuple[int, str, bytes]:
    if path == "/robots.txt":
        return 200, "text/plain", b"User-agent: Wget\nDisallow: /private\n"
    if path in ("/", "/about", "/private"):
        links = f'<a href="/about">about</a> <a href="/private">private</a> {wsgi.link}'
        return 200, "text/html", f"<title>{path}</title><p>Silk at {path} {links}".encode()
    return 404, "text/plain", b"missing"


def _wsgi(environ, start_response):
    status, kind, body = _answer(environ["PATH_INFO"])
    start_response(f"{status} So", [("Content-Type", kind), ("Content-Length", str(len(body)))])
    return [body]


async def _asgi(scope, receive, send):
    if scope["type"] == "http":
        status, kind, body = _answer(scope["path"])
        headers = [(b"content-type", kind.encode())]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})


wsgi = spinrag.SpiderTrap(_wsgi, block_for=BLOCK_FOR)
asgi = spinrag.SpiderTrap(_asgi, block_for=BLOCK_FOR)
