"""The client, the command line, the schemas and the settings start without the heavy code."""

import ast
import subprocess
import sys
from importlib.util import resolve_name

LEAVES = {
    *(f"viscot.models.{name}" for name in ("atomic", "data_urls", "errors", "types")),
    *(f"viscot.pipelines.{name}" for name in ("boxes", "overlay", "types")),
}
FOLDERS = ("clients", "server/schemas", "server/settings")
HEAVY = {"numpy", "torch", "transformers", "fastapi", "starlette", "uvicorn", "sqlalchemy"}
EVERY_HELP = """
import sys
from click.testing import CliRunner
from viscot.clients.cli import main

def ask(command, path):
    assert "Usage:" in CliRunner().invoke(main, [*path, "--help"]).stdout, path
    for name, each in getattr(command, "commands", {}).items():
        ask(each, [*path, name])

ask(main, [])
print(*sys.modules)
"""


def is_light(name):
    """Of a module of ours, or a name in one."""
    light = (*LEAVES, *(f"viscot.{folder.replace('/', '.')}" for folder in FOLDERS))
    return f"{name}.".startswith(tuple(f"{each}." for each in light))


def imported_at_once(node, package):
    """All that is imported outside functions, under TYPE_CHECKING too."""
    if isinstance(node, ast.ImportFrom):
        module = resolve_name("." * node.level + (node.module or ""), package)
        yield from (f"{module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        for child in ast.iter_child_nodes(node):
            yield from imported_at_once(child, package)


def test_the_client_and_every_commands_help_load_only_the_leaves():
    loaded = set(subprocess.check_output([sys.executable, "-c", EVERY_HELP], text=True).split())
    assert "viscot.clients.api.client" in loaded and not HEAVY & loaded
    ours = {name for name in loaded if name.startswith("viscot.") and name.count(".") > 1}
    assert {name for name in ours if not is_light(name)} == set()


def test_anything_heavier_is_imported_inside_a_function(pytestconfig):
    root, found = pytestconfig.rootpath, []
    for path in (path for folder in FOLDERS for path in (root / folder).rglob("*.py")):
        package = ".".join(["viscot", *path.parent.relative_to(root).parts])
        names = imported_at_once(ast.parse(path.read_bytes()), package)
        found += [(path.relative_to(root), name) for name in names if name.startswith("viscot.")]
    assert found and [each for each in found if not is_light(each[1])] == []
