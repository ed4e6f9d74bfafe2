"""Run pipelines, query their tables and apply changes, from a notebook or a test.

docs/reference/python-api.md describes the calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lakefold.api import *  # noqa: F403
else:
    # The API is imported at its first use, so the command's launcher and a pipeline's process start sooner.
    def __getattr__(name):
        api = import_module("lakefold.api")
        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module 'lakefold' has no attribute {name!r}")
        return getattr(api, name)

    def __dir__():
        return __getattr__("__all__")
