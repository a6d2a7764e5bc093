"""Readers for the manifest's larger sections: presets, arrays and sparse layouts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ndport.translator.manifest.document import Node
from ndport.translator.manifest.fields import Fields, closest, parse_number, plain_data
from ndport.translator.manifest.model import (
    DISTRIBUTIONS,
    SIGN_DOMAINS,
    Array,
    Configuration,
    SparseFormat,
    SparseLayout,
)

_RANDOM_PRESET = "fuzzed"  # holds ranges to draw from, not values


def read_presets(
    fields: Fields, parameters: Node, config: Node | None
) -> dict[str, dict[str, Node]]:
    """Each preset's values, with the knobs of `config` merged in."""
    knobs = _read_knobs(fields, config)
    given = fields.mapping(parameters, "parameters: {S: {N: 100}}")
    if given and all(
        isinstance(one.value, str) and parse_number(one.value) for one in given.values()
    ):
        sizes = ", ".join(f"{name}: {node.value}" for name, node in given.items())
        text, rewrite = "these sizes belong to no preset", f"write `parameters: {{S: {{{sizes}}}}}`"
        fields.error(parameters.place, "manifest-value", text, rewrite)
        return {}
    presets = {
        name: fields.mapping(node, f"{name}: {{N: 100}}") | knobs
        for name, node in given.items()
        if name != _RANDOM_PRESET
    }
    if not presets and isinstance(parameters.value, dict):
        fields.expected(parameters, "at least one preset", "add one, such as `S: {N: 100}`")
    return presets


def _read_knobs(fields: Fields, config: Node | None) -> dict[str, Node]:
    """The value of each knob in a plain run: the first that the manifest offers."""
    if config and isinstance(config.value, list):
        return fields.mapping(config.value[0], "- {order: 2}") if config.value else {}
    knobs = {}
    for name, node in fields.mapping(config, "config: {order: {value: 2}}").items():
        choices = [node]
        if isinstance(node.value, dict):
            knob = fields.record(node, ("value", "domain", "selects"), "")
            choices = [knob["value"]] if "value" in knob else fields.items(knob.get("domain"))
        if choices:
            knobs[name] = choices[0]
        else:
            fields.error(node.place, "missing-key", f"the knob `{name}` has no `value` or `domain`")
    return knobs


def read_arrays(
    fields: Fields, section: Node | None, dtypes: Mapping[str, np.dtype[Any]]
) -> dict[str, Array]:
    arrays = {}
    for name, node in fields.mapping(section, 'arrays: {x: "(N,)"}').items():
        entry = {"shape": node}
        if isinstance(node.value, dict):
            entry = fields.record(node, ("shape", "dtype", "dist", "domain"), "")
        dtype = fields.dtype(entry.get("dtype"))
        arrays[name] = Array(
            fields.shape(entry["shape"]) if _has(fields, node, entry, "shape") else (),
            entry.get("shape", node).place,
            dtypes.get(name) if dtype is None else dtype,
            fields.choice(entry.get("dist"), "a distribution", DISTRIBUTIONS),
            _read_domain(fields, entry.get("domain")),
        )
    return arrays


def _has(fields: Fields, node: Node, entry: Mapping[str, Node], *keys: str) -> bool:
    missing = [key for key in keys if key not in entry]
    for key in missing:
        fields.error(node.key_place, "missing-key", f"this entry needs a `{key}`")
    return not missing


def _read_domain(fields: Fields, node: Node | None) -> str | tuple[float, float] | None:
    if node is None or not isinstance(node.value, list):
        return fields.choice(node, "a sign or [low, high]", SIGN_DOMAINS)
    bounds = [fields.number(bound) for bound in node.value]
    if len(bounds) != 2 or not -1e300 <= bounds[0] <= bounds[1] <= 1e300:
        text = "a domain is two finite numbers, the lower one first"
        fields.error(node.place, "manifest-value", text, "write it like `domain: [0.0, 4.0]`")
        return None
    return float(bounds[0]), float(bounds[1])


def read_layouts(fields: Fields, section: Node | None) -> dict[str, SparseLayout]:
    layouts = {}
    for name, node in fields.mapping(section, "sparse_layouts: {A: {...}}").items():
        keys = ("logical_shape", "default_dtype", "variants")
        entry = fields.record(node, keys, f"{name}: {{logical_shape: [N, N], variants: ...}}")
        if not _has(fields, node, entry, "logical_shape", "variants"):
            continue
        shape = entry["logical_shape"]
        matrix = Array(fields.shape(shape), shape.place, fields.dtype(entry.get("default_dtype")))
        if len(matrix.shape) != 2:
            fields.expected(shape, "the two sizes of a matrix", "write it like [M, N]")
        formats = {
            format_name: _read_format(fields, variant, matrix.dtype)
            for format_name, variant in fields.mapping(entry["variants"], "csr: {...}").items()
        }
        if formats:
            layouts[name] = SparseLayout(matrix, formats)
        else:
            fields.expected(entry["variants"], "at least one format")
    return layouts


def _read_format(fields: Fields, node: Node, default: np.dtype[Any] | None) -> SparseFormat:
    roles, buffers = {}, {}
    variant = fields.record(node, ("buffers",), "csr: {buffers: [...]}")
    _has(fields, node, variant, "buffers")
    for item in fields.items(variant.get("buffers")):
        example = "{role: data, name: A_data, shape: [nnz], dtype: float64}"
        entry = fields.record(item, ("role", "name", "shape", "dtype"), example)
        if not _has(fields, item, entry, "role", "name", "shape"):
            continue
        role, name = fields.name(entry["role"]), fields.name(entry["name"])
        dtype = fields.dtype(entry.get("dtype"))
        if dtype is None:
            dtype = default if role in ("data", "val", "jdiag") else np.dtype(np.int64)
        if role and name:
            roles[role] = name
            buffers[name] = Array(fields.shape(entry["shape"]), entry["shape"].place, dtype)
    return SparseFormat(roles, buffers)


def read_configurations(
    fields: Fields, section: Node | None, layouts: Mapping[str, SparseLayout]
) -> dict[str | None, Configuration]:
    first_formats = {name: next(iter(layout.formats)) for name, layout in layouts.items()}
    configurations: dict[str | None, Configuration] = {}
    for build, node in fields.mapping(section, "configurations: {csr: {A: csr}}").items():
        if not (build.isascii() and f"_{build}".isidentifier() and build):
            text = f"`{build}` becomes part of a C symbol"
            fields.error(node.key_place, "bad-name", text, "use letters, digits and _ only")
        formats, settings = dict(first_formats), {}
        for name, choice in fields.mapping(node, f"{build}: {{A: csr}}").items():
            if name in layouts:
                offered = layouts[name].formats
                chosen = fields.choice(choice, f"a format that `{name}` declares", offered)
                formats[name] = chosen or formats[name]
            elif isinstance(value := plain_data(choice), int | float):
                settings[name] = value
            elif value != "dense":
                text = f"`{name}` has no entry under `sparse_layouts`, and is not set to a number"
                fields.error(choice.key_place, "unknown-name", text, closest(name, layouts))
        configurations[build] = Configuration(formats, settings)
    return configurations or {None: Configuration(first_formats, {})}
