"""The npuref command, which the package carries."""

import os
import signal
import sys

from npuref.ports import command_path


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(command_path(), ["npuref", *sys.argv[1:]])


if __name__ == "__main__":
    main()
