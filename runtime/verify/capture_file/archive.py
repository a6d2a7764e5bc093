"""The capture file: one call as HDF5. docs/capture.md defines the format."""

import json
import math
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from ndport.release import __version__
from ndport.runtime.base.results import SetupError
from ndport.runtime.verify.capture_file.folder import FILE_NAME, require_h5py
from ndport.runtime.verify.capture_file.values import Key, Node, overlaps, view_of

FORMAT, FORMAT_VERSION = "ndport-capture", 1
KERNEL = "/kernel"  # the group with the same call as the written kernel sees it
_BLOCK_BYTES = 2**22  # the most that is ever copied at once
_TEXTS = ("str", "dtype", "type")


def _open(path: Path, mode: str) -> Any:
    # Parallel file systems often lack locks, and a capture has one writer and then none.
    return require_h5py().File(path, mode, locking=False, libver=("v108", "v110"))


@contextmanager
def starting(path: Path, function: str, invocation: int) -> Iterator["Writer"]:
    """The file is closed during the call, so that a fork or a crash finds nothing open."""
    with _open(path, "w-") as file:
        file.attrs.update(format=FORMAT, version=FORMAT_VERSION, complete=False)
        file.attrs.update(function=_storable(function), invocation=invocation)
        file.create_group("environment").attrs.update(_environment())
        yield Writer(file)


@contextmanager
def finishing(path: Path, exception: str | None) -> Iterator["Writer"]:
    with _open(path, "r+") as file:
        yield Writer(file)
        if exception is not None:
            file.attrs["exception"] = _storable(exception)
        if KERNEL in file and f"{KERNEL}/after" not in file:
            del file[KERNEL]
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


class Writer:
    """Writes one moment of the call. An array that is already in the file becomes a hard link."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self.views: dict[tuple[Any, ...], Any] = {}

    def write_before(self, group: str, arguments: Node) -> None:
        self._write(f"{group}/before", arguments)
        self.file[f"{group}/before"].attrs["overlaps"] = json.dumps(overlaps(arguments))

    def name_kernel(self, name: str, axes: Mapping[str, tuple[int, ...]]) -> None:
        self.file[KERNEL].attrs.update(name=name, axes=json.dumps(axes))

    def write_after(self, group: str, arguments: Node, result: Node) -> None:
        self._write(f"{group}/after", arguments)
        self._write(f"{group}/result", result)

    def _write(self, path: str, node: Node) -> None:
        if node.is_array:
            view = view_of(node.value)
            stored = self.views[view] if view in self.views else self._unchanged(path, node)
            if stored is not None:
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
                self._write(f"{path}/{_link_name(position, key)}", item)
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
        if not path.removeprefix(KERNEL).startswith("/after/"):
            return None
        earlier, array = self.file.get(path.replace("/after/", "/before/", 1)), node.value
        if earlier is None or earlier.attrs["kind"] != node.kind:
            return None
        if (earlier.shape, earlier.dtype) != (array.shape, array.dtype):
            return None
        blocks = _blocks(array.shape, array.itemsize)
        is_same = all(earlier[index].tobytes() == array[index].tobytes() for index in blocks)
        return earlier if is_same else None


@dataclass(frozen=True)
class Input:
    """One argument. Its arrays stay in the file until `value` reads them."""

    before: Node
    after: Node
    axes: tuple[int, ...] | None = None  # the kernel takes this transpose of it

    @property
    def shape(self) -> tuple[int, ...]:
        shape: tuple[int, ...] = self.before.value.shape
        return tuple(shape[axis] for axis in self.axes) if self.axes else shape

    @property
    def has_changed(self) -> bool:
        """An unchanged array is the same dataset."""
        return self.before.is_array and self.before.value != self.after.value

    def value(self, node: Node) -> Any:
        if not node.is_array:
            return node.value
        return node.value[...].transpose(self.axes) if self.axes else node.value[...]


@dataclass(frozen=True)
class Call:
    """A recorded call, as its kernel sees it."""

    function: str
    kernel: str | None
    inputs: Mapping[str, Input]  # the function's parameters, and the kernel's
    overlaps: tuple[tuple[str, str], ...]
    result: Node
    exception: str | None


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
    inputs: dict[str, Input] = {}
    pairs = []
    groups = [file, file[KERNEL]] if KERNEL in file else [file]
    for group in groups:
        before, after = _read(group["before"]).items, _read(group["after"]).items
        axes = json.loads(group.attrs.get("axes", "{}"))
        inputs |= {str(key): Input(before[key], after[key], axes.get(key)) for key in before}
        key_paths = json.loads(group["before"].attrs["overlaps"])
        pairs += [(one[0], other[0]) for one, other in key_paths if len(one) == len(other) == 1]
    kernel = groups[-1].attrs.get("name")
    if kernel is not None and not kernel.isidentifier():
        raise ValueError(f"{kernel!r} is no kernel's name")
    result = _read(groups[-1]["result"])
    return Call(header["function"], kernel, inputs, tuple(pairs), result, header.get("exception"))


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
