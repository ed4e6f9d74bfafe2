"""The build backend that pip calls (PEP 517). As a script, it packs both a wheel and a tarball."""

import base64
import hashlib
import io
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from typing import Any

from bundle import oldest_glibc

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).resolve().parents[2]
VERSION = re.findall(r"project\(lakefold VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
NAME = f"lakefold-{VERSION}"
DIST_INFO = f"{NAME}.dist-info"
# Where each part of a bundled folder goes in the wheel; the first match counts.
WHEEL_FOLDERS = {
    "lib/lakefold/python/": "",
    "bin/": "lakefold/_native/bin/",
    "lib/": "lakefold/_native/lib/",
    "share/lakefold/licenses/": f"{DIST_INFO}/licenses/",
    "share/lakefold/LICENSE": f"{DIST_INFO}/licenses/LICENSE",
}


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Any = None) -> str:
    folder = Path(metadata_directory, DIST_INFO)
    folder.mkdir()
    (folder / "METADATA").write_text(_metadata(), encoding="utf-8")
    return DIST_INFO


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    if sys.platform != "linux":
        sys.exit("lakefold runs on Linux only")
    if not shutil.which("make"):
        sys.exit("lakefold is built with make. Install it with:\n\n    sudo apt-get install make\n")
    # Without the variables by which pip hides other packages, as make fills an environment of its own.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    command = ["make", "--silent", "bundle", "BUILD=build/pip", "TESTS=OFF", "APT=OFF"]
    if subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode != 0:
        sys.exit("lakefold could not be built; see above")
    return write_wheel(ROOT / "build/pip/bundle", Path(wheel_directory))


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]
    metadata, entry = _metadata().encode(), tarfile.TarInfo(f"{NAME}/PKG-INFO")
    entry.size = len(metadata)
    with tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive:
        archive.addfile(entry, io.BytesIO(metadata))
        for file in tracked:
            archive.add(ROOT / file, f"{NAME}/{file}", filter=_unowned)
    return f"{NAME}.tar.gz"


def write_wheel(tree: Path, folder: Path) -> str:
    major, minor = oldest_glibc(tree)
    tag = f"py3-none-manylinux_{major}_{minor}_{platform.machine()}"
    scripts = "".join(f"{name} = {target}\n" for name, target in _project()["scripts"].items())
    texts = {
        "METADATA": _metadata(),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: lakefold\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": f"[console_scripts]\n{scripts}",
    }
    with zipfile.ZipFile(folder / f"{NAME}-{tag}.whl", "w") as wheel:
        record = [_add(wheel, name, file.read_bytes(), file.stat().st_mode) for name, file in _contents(tree)]
        record += [_add(wheel, f"{DIST_INFO}/{name}", text.encode()) for name, text in texts.items()]
        _add(wheel, f"{DIST_INFO}/RECORD", "".join([*record, f"{DIST_INFO}/RECORD,,\n"]).encode())
    return f"{NAME}-{tag}.whl"


def write_tarball(tree: Path, folder: Path) -> str:
    name = f"{NAME}-linux-{platform.machine()}"
    with tarfile.open(folder / f"{name}.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(tree, name, filter=_unowned)
    return f"{name}.tar.gz"


def _project() -> Any:
    return tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def _metadata() -> str:
    project = _project()
    lines = [
        "Metadata-Version: 2.1",
        f"Name: {project['name']}",
        f"Version: {VERSION}",
        f"Summary: {project['description']}",
        f"License: {project['license']}",
        f"Requires-Python: {project['requires-python']}",
        "Description-Content-Type: text/markdown",
    ]
    for extra, needs in project["optional-dependencies"].items():
        lines += [
            f"Provides-Extra: {extra}",
            *(f'Requires-Dist: {need}; extra == "{extra}"' for need in needs),
        ]
    return "\n".join([*lines, "", (ROOT / project["readme"]).read_text(encoding="utf-8")])


def _contents(tree: Path) -> list[tuple[str, Path]]:
    contents = []
    for file in sorted(filter(Path.is_file, tree.rglob("*"))):
        name = str(file.relative_to(tree))
        if prefix := next(filter(name.startswith, WHEEL_FOLDERS), None):
            contents.append((WHEEL_FOLDERS[prefix] + name.removeprefix(prefix), file))
    return contents


def _add(wheel: zipfile.ZipFile, name: str, content: bytes, mode: int = 0o100644) -> str:
    """Returns the file's line of RECORD."""
    entry = zipfile.ZipInfo(name)
    entry.external_attr = mode << 16
    wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def _unowned(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


if __name__ == "__main__":
    from concurrent.futures import ThreadPoolExecutor

    bundled, output = map(Path, sys.argv[1:])
    with ThreadPoolExecutor() as pool:
        for packed in pool.map(lambda write: write(bundled, output), (write_wheel, write_tarball)):
            print(output / packed)
