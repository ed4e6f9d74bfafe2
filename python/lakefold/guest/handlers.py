"""Tells whether the user's code could catch an exception that is raised now."""

from __future__ import annotations

import ast
import functools
import sys
from types import FrameType

from lakefold.guest import places
from lakefold.guest.cells import cells_of


def is_guarded() -> bool:
    """Looks at the calls on the stack, as far as the request of lakefold that they serve."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__") != "lakefold.guest.channel":
        if frame.f_lineno in _guarded_lines(frame.f_code.co_filename):
            return True
        frame = frame.f_back
    return False


@functools.cache
def _guarded_lines(file: str) -> frozenset[int]:
    text = places.text_of(file) if places.is_users(file) else b""
    lines: set[int] = set()
    for cell in cells_of(text):
        try:
            tree = ast.parse(cell.code() if cell.language in ("", "python") else b"")
        except (SyntaxError, ValueError):
            continue  # That cell fails when it is run.
        for block in map(_guarded_block, ast.walk(tree)):
            lines.update(range(block[0].lineno, (block[-1].end_lineno or 0) + 1) if block else ())
    return frozenset(lines)


def _guarded_block(node: ast.AST) -> list[ast.stmt]:
    if isinstance(node, ast.Try) and node.handlers:
        return node.body
    if isinstance(node, ast.With) and any("suppress" in ast.unparse(item) for item in node.items):
        return node.body
    return []
