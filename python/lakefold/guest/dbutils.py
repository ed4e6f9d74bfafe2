"""Offers the part of Databricks' `dbutils` that pipelines use."""

from __future__ import annotations

import os
import sys
from typing import Any, NamedTuple, NoReturn, TextIO

from lakefold.guest.channel import Channel
from lakefold.guest.engine import GuestEngine
from lakefold.spark.errors import AnalysisException, PySparkAttributeError


class NotebookExit(BaseException):
    """Ends the file that is running."""


class FileInfo(NamedTuple):
    path: str
    name: str
    size: int
    modificationTime: int

    def isDir(self) -> bool:
        return self.name.endswith("/")

    def isFile(self) -> bool:
        return not self.isDir()


class _Utility:
    _prefix = "dbutils"

    def __getattr__(self, name: str) -> NoReturn:
        raise PySparkAttributeError(f"{self._prefix}.{name} is not supported")


class FileSystem(_Utility):
    """Implements `dbutils.fs`. Its paths go through `--mount`, like those of readers."""

    _prefix = "dbutils.fs"

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def ls(self, path: str) -> list[FileInfo]:
        try:
            listing = self._channel.call("list_folder", path=str(path)).body
        except AnalysisException as error:
            if error.getCondition() != "FILE_NOT_FOUND":
                raise
            # Pipelines look for the name of Java's exception in the text.
            raise FileNotFoundError(
                f"java.io.FileNotFoundException: No such file or directory {path}"
            ) from None
        shown = f"dbfs:{path}" if str(path).startswith(("/Volumes/", "/mnt/")) else str(path)
        entries = []
        for name, is_folder, size, modified_ms in listing["entries"]:
            name += "/" * is_folder
            whole = f"{shown.rstrip('/')}/{name}" if listing["is_folder"] else shown
            entries.append(FileInfo(whole, name, 0 if is_folder else size, modified_ms))
        return sorted(entries)

    def head(self, file: str, maxBytes: int = 65536) -> str:
        return self._channel.call("read_file", path=str(file), size=maxBytes).payload.decode(errors="replace")


class _Redacting:
    """Wraps a stream and hides the secrets that are written to it, as a notebook's output does."""

    def __init__(self, stream: TextIO, secrets: set[str]) -> None:
        self._stream = stream
        self._secrets = secrets

    def write(self, text: str) -> int:
        shown = text
        for secret in sorted(self._secrets - {""}, key=len, reverse=True):
            shown = shown.replace(secret, "[REDACTED]")
        self._stream.write(shown)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class Secrets(_Utility):
    _prefix = "dbutils.secrets"

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._handed_out: set[str] = set()
        sys.stdout = _Redacting(sys.stdout, self._handed_out)
        sys.stderr = _Redacting(sys.stderr, self._handed_out)

    def getBytes(self, scope: str, key: str) -> bytes:
        secret = self._channel.call("secret", scope=scope, key=key).payload
        self._handed_out.add(secret.decode(errors="replace"))
        return secret

    def get(self, scope: str, key: str) -> str:
        return self.getBytes(scope, key).decode()


class Widgets(_Utility):
    """A widget has the value of the setting of its name, and otherwise its default."""

    _prefix = "dbutils.widgets"

    def __init__(self, settings: dict[str, str]) -> None:
        self._settings = settings
        self._defaults: dict[str, str] = {}

    def text(self, name: str, defaultValue: str = "", *_: Any, **__: Any) -> None:
        self._defaults.setdefault(name, defaultValue)

    dropdown = combobox = multiselect = text

    def get(self, name: str) -> str:
        if name not in self._settings and name not in self._defaults:
            raise ValueError(f"there is no widget named {name}; give it a value with --conf {name}=VALUE")
        return self.getArgument(name)

    def getArgument(self, name: str, defaultValue: str = "") -> str:
        return self._settings.get(name, self._defaults.get(name, defaultValue))

    def getAll(self) -> dict[str, str]:
        return {name: self.get(name) for name in self._defaults}

    def remove(self, name: str) -> None:
        self._defaults.pop(name, None)

    def removeAll(self) -> None:
        self._defaults.clear()


class _Option(NamedTuple):
    """Stands for Scala's Option, in which a notebook's context gives its values."""

    value: str

    def get(self) -> str:
        return self.value

    def getOrElse(self, default: Any) -> str:
        return self.value

    def isDefined(self) -> bool:
        return True


class EntryPoint(_Utility):
    """Implements `entry_point.getDbutils().notebook().getContext()`. There is no workspace to call."""

    _prefix = "dbutils.entry_point"

    def getDbutils(self) -> EntryPoint:
        return self

    notebook = getContext = getDbutils

    def notebookPath(self) -> _Option:
        return _Option(os.path.abspath(getattr(sys.modules["__main__"], "__file__", "")))

    def apiToken(self) -> _Option:
        return _Option("no-token")


class Notebook(_Utility):
    _prefix = "dbutils.notebook"
    entry_point = EntryPoint()

    def exit(self, value: str = "") -> NoReturn:
        raise NotebookExit(value)


class Library(_Utility):
    _prefix = "dbutils.library"

    def restartPython(self) -> None:
        """Does nothing. On Databricks it makes the packages of %pip visible, but %pip is not run here."""


class DBUtils(_Utility):
    def __init__(self, engine: GuestEngine) -> None:
        self.fs = FileSystem(engine.channel)
        self.secrets = Secrets(engine.channel)
        self.widgets = Widgets(engine.settings)
        self.notebook = Notebook()
        self.library = Library()
        self.entry_point = EntryPoint()
