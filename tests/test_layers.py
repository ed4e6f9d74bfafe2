"""The folders show the architecture: includes and imports go one way, and no folder or name does two jobs."""

import ast
import graphlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "lakefold"
PYTHON = ROOT / "python"
MOST_FILES = 42
# These types play one role for several systems, and each is in the namespace of its system.
NAMES_OF_ROLES = {"Address", "Client", "Column", "Connection", "Message"}
LAYER = re.compile(r"^lakefold_layer\((\w+)(.*)\)", re.M)
TYPE = re.compile(r"^(?:(?:struct|class|enum class) (?=\w+ [^;\n]*\{)|using (?=\w+ =))(\w+)", re.M)


def cxx_files():
    return [path for path in SOURCE.rglob("*") if path.suffix in {".h", ".cc"}]


def includes():
    """Each C++ file with each of the project's headers that it includes, both relative to SOURCE."""
    for path in cxx_files():
        for header in re.findall(r'#include "lakefold/(.+)"', path.read_text()):
            yield path.relative_to(SOURCE), Path(header)


def nodes_that_run(node: ast.AST) -> Iterator[ast.AST]:
    """Yields the node and all below it, except what only a type checker reads."""
    yield node
    is_for_checker = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if is_for_checker else ast.iter_child_nodes(node):
        yield from nodes_that_run(child)


def imports(walk=ast.walk):
    """Each Python file with each of the package's names that it imports, as paths relative to PYTHON."""
    for path in (path.relative_to(PYTHON) for path in PYTHON.rglob("*.py")):
        for node in walk(ast.parse((PYTHON / path).read_text())):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            start = path.parents[node.level - 1] if getattr(node, "level", 0) else Path()
            module = getattr(node, "module", None) or ""
            names = [start.joinpath(*f"{module}.{name.name}".split(".")) for name in node.names]
            yield from ((path, name) for name in names if name.parts[0] == "lakefold")


def usable_layers():
    """By layer, itself and all that it links in CMakeLists.txt, directly or not."""
    usable = {}
    for layer, libraries in LAYER.findall((ROOT / "CMakeLists.txt").read_text()):
        usable[layer] = {layer}.union(*(usable[used] for used in re.findall(r"lakefold_(\w+)", libraries)))
    return usable


def find_circle(edges):
    graph = defaultdict(set)
    for user, used in edges:
        graph[user] |= {used} - {user}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def test_a_layer_includes_only_the_layers_that_it_links():
    usable = usable_layers()
    assert set(usable) == {path.name for path in SOURCE.iterdir()}
    assert [
        (file, header) for file, header in includes() if header.parts[0] not in usable[file.parts[0]]
    ] == []


def test_no_folders_include_each_other():
    assert find_circle((file.parent, header.parent) for file, header in includes()) is None


def test_no_python_folders_import_each_other():
    def folder_of(name):
        return next(path for path in (name, *name.parents) if (PYTHON / path).is_dir())

    assert find_circle((file.parent, folder_of(name)) for file, name in imports()) is None


def test_no_python_modules_import_each_other():
    """Imports inside functions count. Those for annotations do not, as PySpark's classes name one another."""

    def module_of(name: Path) -> Path:
        files = (
            file
            for path in (name, *name.parents[:-1])
            for file in (path.with_suffix(".py"), path / "__init__.py")
        )
        return next(file for file in files if (PYTHON / file).is_file())

    assert find_circle((file, module_of(name)) for file, name in imports(nodes_that_run)) is None


def test_no_folder_has_too_many_files():
    counts = Counter(path.parent for path in [*cxx_files(), *PYTHON.rglob("*.py")])
    assert {folder: count for folder, count in counts.items() if count > MOST_FILES} == {}


def test_a_name_means_one_type():
    headers = defaultdict(list)
    for path in SOURCE.rglob("*.h"):
        for name in TYPE.findall(path.read_text()):
            headers[name].append(str(path.relative_to(SOURCE)))
    assert {
        name: paths for name, paths in headers.items() if len(paths) > 1 and name not in NAMES_OF_ROLES
    } == {}
