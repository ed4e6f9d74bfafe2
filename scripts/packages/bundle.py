"""Makes a folder that `cmake --install` has filled need nothing of the system but glibc.

The program's RPATH is lib/lakefold, and holds for the libraries' own dependencies too, so none is patched.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

GLIBC = re.compile(r"(ld-linux.*|lib(anl|c|dl|m|mvec|pthread|resolv|rt|util))\.so\.\d+")
# Compiled into the program, so no dependency names them.
HEADER_ONLY = ("CLI/CLI.hpp", "nlohmann/json.hpp")


def bundle(tree: Path) -> None:
    libraries = {name: path for file in binaries(tree) for name, path in _dependencies(file).items()}
    foreign = {name: path for name, path in libraries.items() if not path.is_relative_to(tree.resolve())}
    for name, path in foreign.items():
        shutil.copyfile(path, tree / "lib/lakefold" / name)
    headers = [Path("/usr/include", header) for header in HEADER_ONLY]
    _copy_licenses([*foreign.values(), *headers], tree / "share/lakefold/licenses")


def binaries(tree: Path) -> list[Path]:
    """The program, and the libraries that it links or loads later."""
    return [tree / "bin/lakefold", *sorted(tree.glob("lib/lakefold/*.so*"))]


def oldest_glibc(tree: Path) -> tuple[int, int]:
    """The first release that has every symbol that the folder asks for."""
    needs = _output("readelf", "--version-info", "--wide", *binaries(tree))
    needs = needs.replace("GLIBC_ABI_DT_RELR", "GLIBC_2.36")
    return max((int(major), int(minor)) for major, minor in re.findall(r"Name: GLIBC_(\d+)\.(\d+)", needs))


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def _dependencies(file: Path) -> dict[str, Path]:
    """By soname, at any depth."""
    found = dict(re.findall(r"^\t(\S+) => (.+?)(?: \(0x\w+\))?$", _output("ldd", file), re.MULTILINE))
    if missing := [name for name, path in found.items() if path == "not found"]:
        sys.exit(f"{file} needs {', '.join(missing)}, which cannot be found")
    return {name: Path(path).resolve() for name, path in found.items() if not GLIBC.fullmatch(name)}


def _copy_licenses(files: list[Path], folder: Path) -> None:
    owners = {file.name: _package_of(file) for file in files}
    for package in filter(None, owners.values()):
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / f"{package}.txt")
    if unknown := [name for name, package in owners.items() if not package]:
        print(f"warning: add the licences of these before you share: {', '.join(unknown)}", file=sys.stderr)
    if packages := sorted(set(filter(None, owners.values()))):
        shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
        form = "${Package}: apt-get source ${source:Package}=${source:Version}\n"
        (folder / "SOURCES.txt").write_text(_output("dpkg-query", "--show", "--showformat", form, *packages))


def _package_of(file: Path) -> str | None:
    if not shutil.which("dpkg-query"):
        return None
    # dpkg may know /usr/lib/a as /lib/a.
    spellings = [str(file), str(file).removeprefix("/usr")]
    owners = subprocess.run(
        ["dpkg-query", "--search", *spellings], capture_output=True, text=True, check=False
    )
    return owners.stdout.partition(":")[0] or None


if __name__ == "__main__":
    bundle(Path(sys.argv[1]))
