"""The `pixrush` command."""

import os
import signal
import sys

from pixrush import _core


def main() -> int:
    """Runs the command line that `sys.argv` holds, and returns its exit status."""
    # The command expects signals as a program of its own gets them, which Python has changed.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.run_command([os.fsencode(argument) for argument in sys.argv])


if __name__ == "__main__":
    sys.exit(main())
