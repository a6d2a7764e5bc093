"""Checks of the arguments that several functions of the API take."""

import os


def kernel_text(kernel: object) -> str:
    """A kernel as the command line would name it."""
    if isinstance(kernel, str | os.PathLike):
        return str(os.fspath(kernel))
    hint = "; `ndport.jit` takes a function" * callable(kernel)
    raise TypeError(f"a kernel is a path or a name, not {type(kernel).__name__}{hint}")
