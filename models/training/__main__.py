"""A child of `launch`. It ends with its parent, whose end closes its standard input."""

import os
import sys
import threading
from pathlib import Path


def _follow_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_follow_parent, daemon=True).start()

    from .loop import run

    run(Path(sys.argv[1]))
