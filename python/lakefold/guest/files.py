"""Runs the pipeline's files, each once, and lets them import the user's modules and one another."""

from __future__ import annotations

import contextlib
import re
import shlex
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from lakefold.guest import places
from lakefold.guest.cells import Cell, cells_of
from lakefold.guest.channel import Message
from lakefold.guest.dbutils import NotebookExit
from lakefold.guest.declarations import Declarations
from lakefold.guest.failures import error_at
from lakefold.guest.places import Place, Written
from lakefold.guest.sources import is_pipeline_source

_DEFINITION = re.compile(
    rb"\bCREATE\s+(OR\s+\w+\s+)?(\w+\s+)?(STREAMING|LIVE|MATERIALIZED|FLOW)\b|\bAPPLY\s+CHANGES\b",
    re.IGNORECASE,
)
_SILENT_MAGICS = {"md", "pip", "restart_python", "load_ext", "autoreload"}


class Files:
    def __init__(self, declarations: Declarations, is_named: dict[str, bool]) -> None:
        self._declarations = declarations
        self._is_named = is_named
        self._paths = {name: Path(name).resolve() for name in is_named}
        self._roots: list[Path] = []
        self._modules: dict[Path, ModuleType] = {}  # These are the modules of the files that `run` has run.
        # This maps a pipeline's file to the module name under which it was first imported.
        self._imported: dict[Path, str] = {}
        self._included: set[Path] = set()
        self._including: list[Path] = []

    def make_importable(self, roots: list[str]) -> None:
        """Puts the user's folders on the path, after the standard library and before installed packages."""
        self._roots = [Path(root).resolve() for root in roots] + [Path.cwd()]
        for path in self._paths.values():
            inside = [folder for folder in path.parents if any(map(folder.is_relative_to, self._roots))]
            self._roots += [folder for folder in (*inside, *path.parents[:2]) if folder not in self._roots]
        self._put_first(self._roots)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def run(self, request: Message) -> Message:
        name = request.body["name"]
        path = self._paths[name]
        has_run = path in self._included or self._module_of(path)
        if has_run or not (self._is_named[name] or is_pipeline_source(path, self._roots)):
            return Message({})
        module = sys.modules["__main__"] = self._modules[path] = ModuleType("__main__")
        vars(module).update(__file__=str(path), __package__=self._package_of(path))
        self._put_first([path.parent])
        self._declarations.engine.names = self._declarations.engine.default_names
        try:
            with contextlib.suppress(NotebookExit):
                self._execute(name, path, vars(module))
        finally:
            self._declarations.flush()  # A dry run also checks what was declared before a failure.
        return Message({})

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Finds a module for `import`, and sees to it that no file of the pipeline runs twice.

        A file that has already run is copied from its module. One that is imported first is not run later.
        """
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin and (path_found := Path(spec.origin).resolve()) in self._paths.values():
            if module := self._module_of(path_found):
                spec.loader = _Copying(module)  # type: ignore[assignment]
            else:
                self._imported[path_found] = name
        return spec

    def _module_of(self, path: Path) -> ModuleType | None:
        return self._modules.get(path) or sys.modules.get(self._imported.get(path, ""))

    def _put_first(self, folders: list[Path]) -> None:
        names = list(map(str, folders))
        rest = [entry for entry in sys.path if entry not in names]
        standard = max((i + 1 for i, entry in enumerate(rest) if entry.endswith("lib-dynload")), default=0)
        sys.path[:] = rest[:standard] + names + rest[standard:]

    def _package_of(self, path: Path) -> str:
        """Returns the name of the package that the file's relative imports start from."""
        root = next(root for root in (*self._roots, path.parent) if path.is_relative_to(root))
        return ".".join(path.parent.relative_to(root).parts or [path.parent.name])

    def _execute(self, name: str, path: Path, namespace: dict[str, Any]) -> None:
        for cell in cells_of(places.text_of(name)):
            place = places.line_place(name, cell.lines_above + 1)
            if cell.language in ("", "python"):
                exec(compile(cell.code(), name, "exec", dont_inherit=True), namespace)
            elif cell.language == "run":
                self._include(cell, place, path.parent, namespace)
            elif cell.language == "sql" and _DEFINITION.search(sql := cell.uncommented()):
                copied = Place(place.file, cell.begin, cell.begin + len(sql))
                self._declarations.add_script(Written(copied, sql, is_copy=True))
            elif cell.language not in _SILENT_MAGICS:
                what = "a %sql cell that defines nothing" if cell.language == "sql" else f"%{cell.language}"
                self._declarations.engine.warn(f"{what} is not run", place)

    def _include(self, cell: Cell, place: Place, folder: Path, namespace: dict[str, Any]) -> None:
        """Runs a cell such as `%run ./other $widget="value"` in the namespace of the notebook that has it."""
        written, *arguments = shlex.split(cell.uncommented().decode(), comments=True) or [""]
        candidates = (folder / (written + extension) for extension in (".py", ""))
        path = next((path.resolve() for path in candidates if path.is_file()), None)
        if path is None:
            raise error_at(place, "FILE_NOT_FOUND", f"%run finds no Python notebook at {written}")
        if path in self._including:
            raise error_at(place, "CIRCULAR_DEPENDENCY", f"{written} runs itself")
        self._declarations.engine.settings.update(a.lstrip("$").partition("=")[::2] for a in arguments)
        if module := self._module_of(path):
            return _copy_members(module, namespace)
        self._included.add(path)
        self._including.append(path)
        with contextlib.suppress(NotebookExit):
            self._execute(places.short_name(str(path)), path, namespace)
        self._including.pop()


class _Copying:
    """Loads a module from the file that has already run."""

    def __init__(self, original: ModuleType) -> None:
        self._original = original

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _copy_members(self._original, vars(module))


def _copy_members(module: ModuleType, namespace: dict[str, Any]) -> None:
    namespace.update({name: value for name, value in vars(module).items() if not name.endswith("__")})
