"""The wheel's `lakefold` command, which hands its process over to the native program."""

import os
import signal
import sys

PACKAGE = os.path.dirname(os.path.abspath(__file__))
BUNDLED = os.path.join(PACKAGE, "_native", "bin", "lakefold")


def program() -> str:
    """$LAKEFOLD, or else the wheel's own program, or else the one on the PATH."""
    return os.environ.get("LAKEFOLD") or (BUNDLED if os.path.exists(BUNDLED) else "lakefold")


def environment() -> dict[str, str]:
    """In it, Python pipelines run in this interpreter, and can import what is installed for it."""
    return {"LAKEFOLD_PYTHON": sys.executable, **os.environ}


def main() -> None:
    # Python ignores it, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(BUNDLED, sys.argv, environment())


if __name__ == "__main__":
    main()
