"""The npuref command, which the package carries."""

import os
import signal
import sys
from pathlib import Path

from npuref import _core

COMMAND = Path(_core.__file__).with_name("bin") / "npuref"


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(COMMAND, ["npuref", *sys.argv[1:]])


if __name__ == "__main__":
    main()
