"""A small sample Gopher hole. A folder's menu is its `gophermap`, less host and port."""

from pathlib import Path
from socketserver import StreamRequestHandler

HOLE = Path(__file__).with_name("hole")
SELECTOR_BYTES = 1024


class HoleHandler(StreamRequestHandler):
    timeout = 10

    def handle(self) -> None:
        selector = self.rfile.readline(SELECTOR_BYTES).decode(errors="replace").strip("/\r\n")
        files = {p.relative_to(HOLE).as_posix(): p for p in HOLE.rglob("*") if p.is_file()}
        if text := files.get(selector):
            lines = text.read_text("utf-8").splitlines()
        elif menu := files.get(f"{selector}/gophermap".lstrip("/")):
            lines = list(map(self._completed, menu.read_text("utf-8").splitlines()))
        else:
            lines = [self._completed("3Not found")]
        self.wfile.write("\r\n".join([*lines, ".", ""]).encode())

    def _completed(self, line: str) -> str:
        label, _, selector = line.partition("\t")
        host, port = self.connection.getsockname()
        return f"{label}\t{selector}\t{host}\t{port}"
