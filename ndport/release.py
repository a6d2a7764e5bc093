"""The release number. It is not in `__init__`, so that modules below the API can import it."""

import sys

__version__ = "0.1.0"
# Processes, locks and builds all rest on POSIX.
UNSUPPORTED_SYSTEM = (
    "ndport needs Linux or macOS; on Windows, run it inside WSL (`wsl --install`)"
    if sys.platform == "win32"
    else None
)
