"""Whether the caller wants NumPy to act on floating-point errors, which native code cannot."""

import numpy as np
from numpy._core import umath

_ACTING = ("raise", "call", "log")


def acting_settings() -> str:
    """Those settings of `np.seterr` that do more than warn, as they are spelled. Mostly none."""
    return ", ".join(f"{kind}={mode!r}" for kind, mode in np.geterr().items() if mode in _ACTING)


# For the shim, which asks again only when NumPy's private variable changes, or if that has gone.
ERROR_STATE = getattr(umath, "_extobj_contextvar", None), lambda: not acting_settings()
