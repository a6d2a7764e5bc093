"""The command line. Each command has a file, with its options and what it prints.

`--help` imports every command, so they import the runtime only inside their functions.
"""

import sys

from ndport.release import UNSUPPORTED_SYSTEM

if UNSUPPORTED_SYSTEM:
    sys.exit(f"error: {UNSUPPORTED_SYSTEM}")
