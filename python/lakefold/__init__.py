"""Run pipelines, query their tables and apply changes, from a notebook or a test. See docs/python-api.md."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "ExpectationResult",
    "LakefoldError",
    "LakefoldWarning",
    "Rows",
    "RunError",
    "RunResult",
    "TableResult",
    "Warehouse",
    "apply_changes",
    "apply_snapshot",
]

if TYPE_CHECKING:
    from lakefold.api import (
        ExpectationResult,
        LakefoldError,
        LakefoldWarning,
        Rows,
        RunError,
        RunResult,
        TableResult,
        Warehouse,
        apply_changes,
        apply_snapshot,
    )
else:
    # The command's launcher and a pipeline's process start sooner without the API.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'lakefold' has no attribute {name!r}")
        return getattr(import_module("lakefold.api"), name)

    def __dir__():
        return __all__
