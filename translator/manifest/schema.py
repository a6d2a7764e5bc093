"""A JSON Schema of the manifest, for completion and hints in editors. The reader is the judge."""

from typing import Any

from ndport.translator.manifest.fields import DTYPE_SPELLINGS
from ndport.translator.manifest.model import DISTRIBUTIONS, SIGN_DOMAINS, TAXONOMY_KEYS, TRACKS
from ndport.translator.manifest.reader import FORMAT_VERSION, INIT_KEYS, TOP_KEYS

Schema = dict[str, Any]


def _record(properties: Schema, *required: str) -> Schema:
    schema = {
        "type": "object",
        "properties": properties,
        "patternProperties": {"^_": {}},
        "additionalProperties": False,
    }
    return schema | ({"required": list(required)} if required else {})


def _table(values: Schema, description: str) -> Schema:
    return {"description": description, "type": "object", "additionalProperties": values}


def _name(description: str) -> Schema:
    return {"description": description, "type": "string"}


def _names(description: str) -> Schema:
    # YAML reads a name such as `on` as a boolean.
    name = {"type": ["string", "boolean"]}
    return {"description": description, "type": ["array", "string"], "items": name}


def _open(keys: tuple[str, ...], described: Schema) -> Schema:
    return {key: described.get(key, {}) for key in keys}


_SHAPE = {"$ref": "#/definitions/shape"}
_DTYPE = {"$ref": "#/definitions/dtype"}
_NUMBER = {"$ref": "#/definitions/number"}
_DEFINITIONS = {
    "shape": {
        "description": "Sizes, whole numbers and + - * // % **, such as (N + 1, 3)",
        "type": ["string", "integer", "array"],
        "items": {"type": ["string", "number"]},
    },
    "dtype": {
        "anyOf": [
            {"enum": list(dict.fromkeys(DTYPE_SPELLINGS.values()))},
            {"type": "string", "pattern": f"^(np\\.|numpy\\.)?({'|'.join(DTYPE_SPELLINGS)})(_t)?$"},
        ]
    },
    # YAML reads `1e6` and `1_000` as numbers or as texts, depending on its version.
    "number": {"type": ["number", "boolean", "string"], "pattern": "^([-+.0-9]|on|off|yes|no)"},
}
_INTERVAL = {"type": "array", "items": _NUMBER, "minItems": 2, "maxItems": 2}
_ARRAY = {
    "shape": _SHAPE,
    "dtype": _DTYPE,
    "dist": {"enum": list(DISTRIBUTIONS)},
    "domain": {"anyOf": [{"enum": list(SIGN_DOMAINS)}, _INTERVAL]},
}
# YAML cuts `{u: (NX, NY)}` at the comma, and makes `NY)` a key with no value.
_CUT_SHAPE = {"type": "null"}
_ARRAY_ENTRY = _record(_ARRAY, "shape") | {"additionalProperties": _CUT_SHAPE}
_INIT = {
    "arrays": _table({"anyOf": [_SHAPE, _ARRAY_ENTRY, _CUT_SHAPE]}, "The shape of each array"),
    "scalars": _table(_NUMBER, "A value for each scalar. Any value is honoured at run time"),
    "dtypes": _table(_DTYPE, "A scalar listed here is a NumPy scalar"),
    "constants": _table(_NUMBER, "Sizes that are fixed at translation, and not passed"),
    "func_name": _name("The initializer, in <k>.py"),
    "input_args": _names("What the initializer is given"),
    "output_args": _names("What the initializer returns"),
}
_BUFFER = {"role": {"type": "string"}, "name": {"type": "string"}, "shape": _SHAPE, "dtype": _DTYPE}
_FORMAT = _record(
    {"buffers": {"type": "array", "items": _record(_BUFFER, "role", "name", "shape")}}, "buffers"
)
_LAYOUT = _record(
    {"logical_shape": _SHAPE, "default_dtype": _DTYPE, "variants": _table(_FORMAT, "By format")},
    *("logical_shape", "variants"),
)
_PRESETS = _table(
    {"type": "object"}, "Presets such as S, M and L, each with a value for every size"
)
_TOP = {
    "version": {"description": "The format's version", "const": FORMAT_VERSION},
    "parameters": _PRESETS,
    "dimensions": _PRESETS,
    "init": _record(_open(INIT_KEYS, _INIT)),
    "output_args": _names("The arrays that hold the results"),
    "input_args": _names("The parameters that are passed; by default all positional ones"),
    "array_args": _names("Arrays to pass besides the inputs and outputs"),
    "func_name": _name("The entry function; by default the only one, or the one named <k>"),
    "module_name": _name("<k> in <k>_numpy.py; by default the manifest's stem"),
    "config": {"description": "Values merged into every preset", "type": ["object", "array"]},
    "configurations": _table({"type": "object"}, "Named builds, which pick formats or set scalars"),
    "sparse_layouts": _table(_LAYOUT, "The buffers of each sparse array"),
    "precisions": _names("The precisions of the generated siblings: fp64, fp32"),
    "variants": _table({"type": "object"}, "The initializer gets one as variant_spec"),
    "taxonomy": _record(_open(TAXONOMY_KEYS, {"track": {"enum": list(TRACKS)}}), "track"),
}


def manifest_schema() -> Schema:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "ndport kernel manifest",
        **_record(_open(TOP_KEYS, _TOP), "output_args", "taxonomy"),
        "anyOf": [{"required": ["parameters"]}, {"required": ["dimensions"]}],
        "definitions": _DEFINITIONS,
    }
