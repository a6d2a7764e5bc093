"""The capture file: one call as HDF5. docs/capture.md defines the format."""

import json
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from ndport import __version__
from ndport.runtime.capturing.folder import FILE_NAME, require_h5py
from ndport.runtime.capturing.values import Key, Node, Route, overlaps, view_of
from ndport.runtime.results import SetupError

FORMAT, FORMAT_VERSION = "ndport-capture", 1
_BLOCK_BYTES = 2**22  # the most that is ever copied at once
_TEXTS = ("str", "dtype", "type")


def _open(path: Path, mode: str) -> Any:
    # Parallel file systems often lack locks, and a capture has one writer and then none.
    return require_h5py().File(path, mode, locking=False, libver=("v108", "v110"))


def write_start(path: Path, function: str, kernel: str, invocation: int, before: Node) -> None:
    """The file is closed during the call, so that a fork or a crash finds nothing open."""
    with _open(path, "w-") as file:
        file.attrs.update(format=FORMAT, version=FORMAT_VERSION, complete=False)
        file.attrs.update(function=_storable(function), kernel=kernel, invocation=invocation)
        file.attrs["overlaps"] = json.dumps(overlaps(before))
        file.create_group("environment").attrs.update(_environment())
        _Writer(file).write("before", before)


def write_end(path: Path, after: Node, result: Node, exception: str | None) -> None:
    with _open(path, "r+") as file:
        writer = _Writer(file)
        writer.write("after", after)
        if exception is None:
            writer.write("result", result)
        else:
            file.attrs["exception"] = _storable(exception)
        file.flush()
        file.attrs["complete"] = True
    with path.open("rb") as written:
        os.fsync(written.fileno())


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def _environment() -> dict[str, Any]:
    system = os.uname()
    threading = (name for name in os.environ if name.startswith("OMP_") or "_NUM_THREADS" in name)
    return {
        "ndport": __version__,
        "python": sys.version.split()[0],
        "numpy": np.__version__,
        "system": f"{system.sysname} {system.release} {system.machine}",
        "cores": os.cpu_count() or 0,
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "command": json.dumps(sys.orig_argv),
        "variables": json.dumps({name: os.environ[name] for name in sorted(threading)}),
    }


def _blocks(shape: tuple[int, ...], itemsize: int) -> Iterator[tuple[Any, ...]]:
    """Indices that cover an array in pieces, so that a strided one is never copied whole."""
    if math.prod(shape) * itemsize <= _BLOCK_BYTES:
        yield from [(...,)] * (0 not in shape)
    elif rows := _BLOCK_BYTES // (math.prod(shape[1:]) * itemsize):
        yield from ((slice(start, start + rows),) for start in range(0, shape[0], rows))
    else:
        for row in range(shape[0]):
            yield from ((row, *index) for index in _blocks(shape[1:], itemsize))


def _link_name(position: int, key: Key) -> str:
    return key if isinstance(key, str) and key.isidentifier() else str(position)


class _Writer:
    """Writes one moment of the call. An array that is already in the file becomes a hard link."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self.views: dict[tuple[Any, ...], Any] = {}

    def write(self, path: str, node: Node) -> None:
        if node.is_array:
            view = view_of(node.value)
            if (stored := self.views.get(view) or self._unchanged(path, node)) is not None:
                self.file[path] = self.views[view] = stored
                return
            stored = self.views[view] = self._array(path, node.value)
        elif node.is_number:
            stored = self.file.create_dataset(path, data=node.value)
        else:
            stored = self.file.create_group(path)
            if node.kind in _TEXTS:
                stored.attrs["value"] = json.dumps(node.value)
            stored.attrs["keys"] = json.dumps(list(node.items))
            for position, (key, item) in enumerate(node.items.items()):
                self.write(f"{path}/{_link_name(position, key)}", item)
        stored.attrs.update(kind=node.kind, type=_storable(node.type))

    def _array(self, path: str, array: Any) -> Any:
        stored = self.file.create_dataset(path, array.shape, array.dtype)
        for index in _blocks(array.shape, array.itemsize):
            stored[index] = array[index]
        stored.attrs.update(
            address=np.uint64(view_of(array)[0]),
            strides=np.array(array.strides, np.int64),
            writeable=array.flags.writeable,
        )
        return stored

    def _unchanged(self, path: str, node: Node) -> Any:
        if not path.startswith("after/"):
            return None
        earlier, array = self.file.get(path.replace("after/", "before/", 1)), node.value
        if earlier is None or earlier.attrs["kind"] != node.kind:
            return None
        if (earlier.shape, earlier.dtype) != (array.shape, array.dtype):
            return None
        blocks = _blocks(array.shape, array.itemsize)
        is_same = all(earlier[index].tobytes() == array[index].tobytes() for index in blocks)
        return earlier if is_same else None


@dataclass(frozen=True)
class Call:
    """A recorded call. Its arrays stay in the file until they are indexed."""

    function: str
    kernel: str
    invocation: int
    before: Node
    after: Node
    result: Node
    exception: str | None
    overlaps: tuple[tuple[Route, Route], ...]


@contextmanager
def read_call(path: Path) -> Iterator[Call]:
    """`path` is a capture's folder or file. Raises `SetupError` unless it is whole."""
    if path.is_dir():
        path /= FILE_NAME
    if not path.exists():
        raise SetupError(f"there is no capture {path}; record one with `ndport capture`")
    try:
        file = _open(path, "r")
    except ImportError as error:
        raise SetupError(str(error)) from None
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else "it is damaged, or is not HDF5"
        raise SetupError(f"cannot read the capture {path}: {cause}") from None
    with file:
        try:
            call = _call(file, path)
        except (KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
            raise SetupError(f"the capture {path} is damaged: {error}") from None
        yield call


def _call(file: Any, path: Path) -> Call:
    header = file.attrs
    if header.get("format") != FORMAT:
        raise SetupError(f"{path} is HDF5, but not a capture of ndport")
    if header["version"] > FORMAT_VERSION:
        raise SetupError(
            f"{path} has version {header['version']} of the capture format, and this ndport reads "
            f"up to version {FORMAT_VERSION}; upgrade ndport"
        )
    if not header["complete"]:
        raise SetupError(f"{path} is incomplete: the program ended during the call; capture again")
    if not header["kernel"].isidentifier():
        raise ValueError(f"{header['kernel']!r} is no kernel's name")
    exception = header.get("exception")
    return Call(
        header["function"],
        header["kernel"],
        int(header["invocation"]),
        _read(file["before"]),
        _read(file["after"]),
        _read(file["result"]) if exception is None else Node("none"),
        exception,
        tuple((tuple(one), tuple(other)) for one, other in json.loads(header["overlaps"])),
    )


def _read(stored: Any) -> Node:
    kind, name = stored.attrs["kind"], stored.attrs["type"]
    node = Node(kind, name, stored)
    if node.is_array:
        return node
    if node.is_number:
        return Node(kind, name, stored[()] if kind == "scalar" else stored[()].item())
    if kind in _TEXTS:
        return Node(kind, name, json.loads(stored.attrs["value"]))
    keys = enumerate(json.loads(stored.attrs["keys"]))
    return Node(kind, name, items={key: _read(stored[_link_name(n, key)]) for n, key in keys})
