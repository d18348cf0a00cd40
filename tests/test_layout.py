"""The rules of the source tree that import-linter cannot check."""

import ast
from collections import defaultdict
from pathlib import Path

import spinrag

SOURCE = Path(spinrag.__file__).parent
MAX_MODULES = 20


def test_no_folder_but_that_of_the_commands_has_too_many_modules():
    folders = {path.parent for path in SOURCE.rglob("*.py")} - {SOURCE / "cli"}
    assert [folder for folder in folders if len(list(folder.glob("*.py"))) > MAX_MODULES] == []


def test_a_public_class_name_is_defined_once():
    modules = defaultdict(list)
    for path in SOURCE.rglob("*.py"):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                modules[node.name].append(path)
    assert {name: paths for name, paths in modules.items() if len(paths) > 1} == {}
