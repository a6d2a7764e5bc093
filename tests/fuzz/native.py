"""Calls a compiled kernel on memory between guard bytes."""

import ctypes

import numpy as np

from tests.fuzz.comparing import Difference

_GUARD, _GARBAGE = 256, 0xA5


class _Memory:
    """Blocks between guard bytes. A sanitizer has its own guards, which catch reads too."""

    def __init__(self, sanitize):
        self.margin = 0 if sanitize else _GUARD
        self.guards = [np.empty(0, np.uint8)]

    def block(self, size):
        whole = np.full(size + 2 * self.margin, _GARBAGE, np.uint8)
        self.guards += [whole[: self.margin], whole[self.margin + size :]]
        return whole[self.margin : self.margin + size]

    def copy(self, array):
        copy = self.block(array.nbytes).view(array.dtype).reshape(array.shape)
        copy[...] = array
        return copy

    def is_intact(self):
        return (np.concatenate(self.guards) == _GARBAGE).all()


class Compiled:
    """Through ctypes, as parsing a declaration for cffi costs more than the calls do."""

    def __init__(self, library, signature, binding, sanitize, takes_workspace):
        library = ctypes.CDLL(str(library))
        self._try = library[f"{signature.base}_try"]
        self._workspace_size = library[f"{signature.base}_workspace_size"]
        self._workspace_size.restype = ctypes.c_int64
        self._arguments, self._errors = signature.arguments, binding["errors"]
        self._sanitize, self._takes_workspace = sanitize, takes_workspace
        self._calls = 0

    def __call__(self, values):
        memory = _Memory(self._sanitize)
        arrays = {a.name: memory.copy(values[a.name]) for a in self._arguments if a.is_pointer}
        scalars = [
            np.ctypeslib.as_ctypes_type(one.dtype)(one.dtype.type(values[one.name]).item())
            for one in self._arguments
            if not one.is_pointer
        ]
        size = self._workspace_size(*scalars)
        if not 0 <= size < 2**28:
            raise Difference("workspace size", f"{size} bytes of workspace")
        self._calls += 1
        workspace = memory.block(size) if self._takes_workspace and self._calls % 3 else None
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays.values()]
        address, size = (None, 0) if workspace is None else (workspace.ctypes.data, size)
        status = self._try(*pointers, *scalars, ctypes.c_void_p(address), ctypes.c_int64(size))
        if not memory.is_intact():
            raise Difference("writes out of bounds")
        if status:
            if (error := self._errors.get(str(status))) is None:
                raise Difference("an unlisted error code", str(status))
            line = error["place"].split(":")[1] if ":" in error["place"] else 0
            return error["exception"], int(line), error["text"]
        for name, array in arrays.items():
            values[name][...] = array
        return None
