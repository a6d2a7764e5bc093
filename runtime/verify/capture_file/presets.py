"""Adds a preset to a manifest, with the sizes and data of a capture. Arguments match by name."""

import bisect
import importlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ndport.runtime.verify.capture_file.archive import Call, read_call
from ndport.runtime.verify.capture_file.values import Node
from ndport.translator.diagnostics import Diagnostic, Place, Refusal
from ndport.translator.manifest.lone_file import LoneManifest
from ndport.translator.manifest.model import Manifest
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.manifest.shapes import names_in, shape_text
from ndport.translator.signature import Extent, evaluate_extent

PRESET = "captured"
_LARGEST_SIZE = 2**40


@dataclass(frozen=True, kw_only=True)
class CapturedManifest(Manifest):
    """A manifest with one more preset, whose sizes and data are those of a capture."""

    capture: Path

    @property
    def default_preset(self) -> str:
        return PRESET

    def recorded_inputs(self) -> dict[str, Any]:
        wanted = {*self.inputs, *self.array_args}
        with read_call(self.capture) as call:
            return {
                name: _matrix(one.before) if one.before.sparse_format else one.value(one.before)
                for name, one in call.inputs.items()
                if name in wanted and _is_data(one.before)
            }


def _is_data(node: Node) -> bool:
    return node.is_array or node.is_number or bool(node.sparse_format)


def load_with_capture(
    path: Path, capture: Path, read: Callable[[Path], Manifest] = load_manifest
) -> CapturedManifest:
    """Raises `Refusal` if the recorded arguments do not fit the manifest."""
    manifest = read(path)
    with read_call(capture) as call:
        nodes = {name: one.before for name, one in call.inputs.items()}
        shapes = {name: call.inputs[name].shape for name in nodes if nodes[name].is_array}
        shapes |= {name: _matrix_shape(node) for name, node in nodes.items() if node.sparse_format}
    numbers = {
        name: node.value.item() if node.kind == "scalar" else node.value
        for name, node in nodes.items()
        if node.is_number and name in manifest.inputs
    }
    declared = {**manifest.arrays, **{name: one.matrix for name, one in manifest.layouts.items()}}
    axes = [
        axis
        for name in declared.keys() & shapes.keys()
        for axis in zip(declared[name].shape, shapes[name], strict=False)
    ]
    sizes = _solved(axes, {**manifest.constants, **numbers})
    preset = manifest.presets[manifest.default_preset]
    others = {} if isinstance(manifest, LoneManifest) else manifest.presets  # those are invented
    own = {each.name: getattr(manifest, each.name) for each in fields(Manifest)}
    captured = replace(
        CapturedManifest(**own, capture=capture),
        presets={**others, PRESET: _overridden(preset, sizes)},
        scalars=_overridden(manifest.scalars, sizes),
    )
    values = captured.values(PRESET, manifest.default_configuration) | sizes
    problems = [*manifest.warnings, *_absent(manifest, call, {*shapes, *numbers}, values)]
    for name, array in declared.items():
        if name in shapes and not _fits(array.shape, shapes[name], values):
            text = f"the recorded `{name}` has shape {shapes[name]}, not {shape_text(array.shape)}"
            given = [f"{one} = {values[one]}" for one in names_in(array.shape) if one in values]
            text += f" with {', '.join(dict.fromkeys(given))}" * bool(given)
            problems.append(Diagnostic(array.place, "data", text, "correct the shape"))
    if any(problem.severity == "error" for problem in problems):
        raise Refusal(*problems)
    return replace(captured, warnings=tuple(problems))


def _absent(
    manifest: Manifest, call: Call, recorded: set[str], values: Mapping[str, Any]
) -> Iterator[Diagnostic]:
    for name in manifest.inputs:
        if name in recorded:
            continue
        array = manifest.arrays.get(name)
        place = array.place if array else Place(manifest.path, 1)
        text = f"the capture of {call.function} has no array or number `{name}`"
        rewrite = f"arguments are matched by name, and it has: {', '.join(sorted(recorded))}"
        if name in values:
            text += f", so it is {values[name]}"
        yield Diagnostic(place, "data", text, rewrite, "warning" if name in values else "error")


def _overridden(values: Mapping[str, Any], numbers: Mapping[str, Any]) -> dict[str, Any]:
    """Each value keeps its type, and so the ABI stays. `make_inputs` rejects one that cannot."""
    fitting = {bool: (bool,), int: (bool, int), float: (bool, int, float)}
    return {
        name: type(old)(numbers[name])
        if type(numbers.get(name)) in fitting.get(type(old), ())
        else old
        for name, old in values.items()
    }


def _solved(axes: list[tuple[Extent, int]], known: dict[str, Any]) -> dict[str, Any]:
    """`known`, and each size that an axis's length gives away. Plain names go first."""
    axes = sorted(axes, key=lambda axis: (not isinstance(axis[0], str), str(axis[0]), axis[1]))
    for extent, length in axes * 2:  # the second round knows the sizes of the first
        unknown = set(names_in((extent,))) - known.keys()
        if len(unknown) == 1:
            known |= _solution(extent, length, unknown.pop(), known)
    return known


def _solution(extent: Extent, length: int, name: str, known: Mapping[str, Any]) -> dict[str, int]:
    def length_at(size: int) -> int:
        return evaluate_extent(extent, {**known, name: size})

    try:
        limit = 1
        while limit < _LARGEST_SIZE and length_at(limit) < length:
            limit *= 2
        size = bisect.bisect_left(range(limit), length, key=length_at)
        return {name: size} if length_at(size) == length else {}
    except ZeroDivisionError:
        return {}


def _fits(extents: tuple[Extent, ...], shape: tuple[int, ...], values: Mapping[str, Any]) -> bool:
    try:
        return tuple(max(evaluate_extent(extent, values), 0) for extent in extents) == shape
    except (KeyError, TypeError, ValueError, ArithmeticError):
        return False


def _matrix_shape(node: Node) -> tuple[int, ...]:
    return tuple(item.value for item in node.items["_shape"].items.values())


def _matrix(node: Node) -> Any:
    buffers = tuple(node.items[role].value[...] for role in ("data", "indices", "indptr"))
    make = getattr(importlib.import_module("scipy.sparse"), f"{node.sparse_format}_array")
    return make(buffers, shape=_matrix_shape(node))
