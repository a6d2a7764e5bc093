"""Whether the caller wants NumPy to act on floating-point errors, which native code cannot."""

import numpy as np
from numpy._core import umath

_ACTING = ("raise", "call", "log")
# NumPy's private variable, or None if that has gone. Each change gives it a new value.
ERROR_VARIABLE = getattr(umath, "_extobj_contextvar", None)
_last_quiet: object = object()


def acting_settings() -> str:
    """Those settings of `np.seterr` that do more than warn, as they are spelled. Mostly none."""
    global _last_quiet
    state = ERROR_VARIABLE.get() if ERROR_VARIABLE else object()
    if state is _last_quiet:
        return ""
    acting = [f"{kind}={mode!r}" for kind, mode in np.geterr().items() if mode in _ACTING]
    if not acting:
        _last_quiet = state
    return ", ".join(acting)
