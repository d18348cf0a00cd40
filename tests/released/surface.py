"""The public surface, a fact a line. `python -m tests.released.surface` adds the new to the list.

It never takes a line out: a program may rely on each.
"""

import ast
import asyncio
import inspect
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args, get_type_hints

from fastapi.routing import iter_route_contexts

import spinrag
from spinrag.crawl.run.progress import Progress
from spinrag.crawl.workers.config import StopReason
from spinrag.export.formats import FORMATS
from spinrag.mcp import create_server
from spinrag.model.verdict import Reason, State
from spinrag.siteowner.audit.report import FindingKind
from spinrag.store.location import CollectionLocation
from spinrag.web.access import build_access_policy
from spinrag.web.sandbox import RAW
from spinrag.web.server import create_app
from tests.manual.reference import commands
from tests.released.sample import SAMPLES, unpack

PINNED = Path(__file__).with_name("surface.txt")
LOG = '192.0.2.1 - - [01/Jan/2025:00:00:00 +0000] "GET /a HTTP/1.1" 200 1 "-" "GPTBot/1.0"\nnoise\n'
# What prints JSON that is not simply the result of a method.
OWN_JSON = {
    "export": "",
    "export --format chunks": "",
    "reindex": "",
    "robots test": "robots.txt /a",
    "robots lint": "robots.txt",
    "robots write": "--close-folder /a",
    "robots write --noindex": "",
    "logs": "access.log --robots robots.txt",
}


def command_line() -> Iterator[str]:
    for name, command in commands():
        yield f"command {name}"
        for place, parameter in enumerate(command.params):
            if parameter.param_type_name == "argument":
                yield f"command {name} argument {place + 1}"
            else:
                value = "" if parameter.is_flag else " VALUE"
                flags = (*parameter.opts, *parameter.secondary_opts)
                yield from (f"command {name} {flag}{value}" for flag in flags)


def words() -> Iterator[str]:
    kinds = {
        "state": State,
        "reason": Reason,
        "ending": StopReason,
        "finding": FindingKind,
        "format": FORMATS,
    }
    for kind, names in kinds.items():
        yield from (f"{kind} {name}" for name in names if name)


def python() -> Iterator[str]:
    yield from (f"python on_progress gets {key}" for key in _keys(Progress))
    trap = spinrag.SpiderTrap(lambda environ, start_response: [])
    yield from (f"python SpiderTrap.{name}" for name in ("path", "link") if hasattr(trap, name))
    for name in spinrag.__all__:
        yield f"python {name}"
        thing = getattr(spinrag, name)
        if not inspect.isclass(thing):
            yield from _function(name, thing)
        elif issubclass(thing, Exception):
            yield from (f"python {name} is {base.__name__}" for base in thing.__mro__[1:-2])
        else:
            for member in vars(thing):
                if member == "__init__" or not member.startswith(("_", "addressed_as")):
                    yield f"python {name}.{member}"
                    if callable(function := getattr(thing, member)):
                        yield from _function(f"{name}.{member}", function)


def _function(name: str, function: object) -> Iterator[str]:
    parameters = (p for p in inspect.signature(function).parameters.values() if p.name != "self")
    for place, parameter in enumerate(parameters, start=1):
        yield f"python {name} takes " + {
            parameter.POSITIONAL_OR_KEYWORD: f"{parameter.name} in place {place}",
            parameter.VAR_POSITIONAL: f"any number from place {place}",
            parameter.VAR_KEYWORD: "options",
        }.get(parameter.kind, parameter.name)
    yield from (f"result {name} {key}" for key in _keys(_hints(function).get("return")))


def _hints(thing: object) -> dict[str, object]:
    """With the names that its module imports only for the type checker."""
    module = sys.modules[thing.__module__]
    names = dict(vars(module))
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            exec(compile(ast.Module(node.body, []), module.__name__, "exec"), names)
    return get_type_hints(thing, names)


def _keys(kind: object) -> Iterator[str]:
    """A result's fields are also the keys of its command's --json, and of its route."""
    if is_dataclass(kind):
        hints = _hints(kind)
        for field in fields(kind):
            if not field.name.startswith("_"):
                yield field.name
                yield from (f"{field.name}.{key}" for key in _keys(hints[field.name]))
    for inner in (*get_args(kind), *getattr(kind, "__orig_bases__", ())):
        yield from _keys(inner)


def printed(folder: Path) -> Iterator[str]:
    (folder / "robots.txt").write_text("User-agent: *\nDisallow: /a\nDisalow: /b\n")
    (folder / "access.log").write_text(LOG)
    for command, arguments in OWN_JSON.items():
        words = [*command.split(), *arguments.split(), "--json"]
        output = subprocess.run(
            [sys.executable, "-m", "spinrag", *words],
            cwd=folder,
            env=os.environ | {"SPINRAG_COLLECTION": "collection", "SPINRAG_DATABASE": ""},
            capture_output=True,
        ).stdout
        for line in output.splitlines():
            yield from (f"json {command} {key}" for key in _json_keys(json.loads(line)))


def _json_keys(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield key
            yield from (f"{key}.{rest}" for rest in _json_keys(inner))
    elif isinstance(value, list):
        for inner in value:
            yield from _json_keys(inner)


def served(collection: spinrag.Collection) -> Iterator[str]:
    app = create_app(
        collection,
        CollectionLocation(collection.path),
        build_access_policy("127.0.0.1", (), None, False),
    )
    for route in iter_route_contexts(app._app.routes):
        if route.path.startswith(RAW):  # such an address lasts only as long as its server
            continue
        yield f"route {route.path}"
        if dependant := getattr(route, "dependant", None):
            for one in (dependant, *dependant.dependencies):
                yield from (f"route {route.path} {field.alias}" for field in one.query_params)
    for tool in asyncio.run(create_server(collection).list_tools()):
        yield from (f"mcp {tool.name} {name}" for name in tool.input_schema["properties"])
        result = tool.output_schema or {}
        for record in (result, *result.get("$defs", {}).values()):
            yield from (f"mcp {tool.name} gives {key}" for key in record.get("properties", ()))


def current() -> set[str]:
    with TemporaryDirectory() as scratch:
        collection, _ = unpack(SAMPLES / "format-1.tar.xz", Path(scratch))
        return {*command_line(), *words(), *python(), *served(collection), *printed(Path(scratch))}


def pinned() -> set[str]:
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | current())))
