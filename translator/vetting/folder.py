"""House rules for a kernel's folder and manifest. They hold even where the manifest has errors."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ndport.translator.diagnostics import Diagnostic, Place, Refusal
from ndport.translator.manifest.document import Node, read_document
from ndport.translator.manifest.fields import Fields, closest
from ndport.translator.manifest.model import DWARFS, TAXONOMY_KEYS, TRACKS, Manifest
from ndport.translator.signature import Signature
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile

_PRESET_ORDER = ("S", "M", "L", "XL")
_MISNAMED_UPSTREAM = re.compile(
    r".+_(original|orig|golden|baseline|ref)(\.(?:c|cc|cpp|cxx|cu|f|for|f\d\d|py|jl|m|rs))",
    re.IGNORECASE,
)


def place_in_tree(folder: Path) -> dict[str, str]:
    """The track and the dwarf that a kernel's folder lies under, as far as it does."""
    above = Path(os.path.abspath(folder)).parts[:-1]
    for position in reversed(range(len(above))):
        if above[position] in TRACKS:
            keys = ("track", "dwarf") if above[position] == TRACKS[-1] else ("track",)
            return dict(zip(keys, above[position:], strict=False))
    return {}


def nearest_dwarf(name: str) -> str:
    return closest(name, DWARFS) or f"use one of {', '.join(DWARFS)}"


def folder_findings(path: Path, manifest: Manifest | None) -> list[Diagnostic]:
    try:
        root = read_document(path)
    except Refusal:
        return []  # the reader has said why
    if not isinstance(root.value, dict):
        return []
    top, start = root.value, Place(path, 1, 1, root.place.source_line * (root.place.line == 1))
    module = top.get("module_name")
    kernel = module.value if module and isinstance(module.value, str) else path.stem
    return [
        *_required_keys(top, start),
        *_taxonomy(top.get("taxonomy"), path.parent),
        *_initializer(top.get("init"), path.parent, kernel),
        *_upstream_names(path.parent, kernel),
        *(_preset_growth(manifest, top) if manifest else ()),
    ]


def _warning(place: Place, code: str, text: str, rewrite: str) -> Diagnostic:
    return Diagnostic(place, code, text, rewrite, "warning")


def _required_keys(top: Mapping[str, Node], start: Place) -> Iterator[Diagnostic]:
    location = place_in_tree(start.path.parent) or {"track": TRACKS[-1]}
    examples = {
        "output_args": "list the arrays that hold the results: `output_args: [out]`",
        "taxonomy": f"add `taxonomy: {{{', '.join(f'{k}: {v}' for k, v in location.items())}}}`",
    }
    for key, rewrite in examples.items():
        if key not in top or not top[key].value:
            place = top[key].key_place if key in top else start
            yield _warning(place, "missing-key", f"the manifest has no `{key}`", rewrite)


def _taxonomy(node: Node | None, folder: Path) -> Iterator[Diagnostic]:
    if node is None or not node.value:
        return
    fields = Fields()
    entries = fields.record(node, TAXONOMY_KEYS, f"taxonomy: {{track: {TRACKS[-1]}}}")
    if not isinstance(node.value, dict):
        yield replace(fields.diagnostics[0], code="taxonomy", severity="warning")
        return
    yield from fields.diagnostics
    location = place_in_tree(folder)
    for key in dict.fromkeys(("track", *location)):
        expected, given = location.get(key), entries.get(key)
        if given is None:
            rewrite = f"add `{key}: {expected or TRACKS[-1]}`"
            yield _warning(node.key_place, "taxonomy", f"`taxonomy` has no `{key}`", rewrite)
        elif expected and given.value != expected:
            text = f"the {key} differs from the folder that the kernel lies under, {expected}/"
            rewrite = f"write `{key}: {expected}`, or move the kernel"
            yield _warning(given.place, "taxonomy", text, rewrite)
        elif not expected and given.value not in TRACKS:
            rewrite = closest(str(given.value), TRACKS) or f"use one of {', '.join(TRACKS)}"
            yield _warning(given.place, "taxonomy", "there is no such track", rewrite)
    if (named := entries.get("dwarf")) and named.value is not None and named.value not in DWARFS:
        rewrite = nearest_dwarf(str(named.value))
        yield _warning(named.place, "taxonomy", "there is no such dwarf", rewrite)
    if "track" in location and "dwarf" not in location and location["track"] == TRACKS[-1]:
        dwarf = entries["dwarf"].value if "dwarf" in entries else "<dwarf>"
        text = "the kernel lies directly under its track, and not in a dwarf's folder"
        rewrite = f"move it into {location['track']}/{dwarf}/"
        yield _warning(entries.get("dwarf", node).key_place, "taxonomy", text, rewrite)


def _definitions(path: Path) -> dict[str, Place] | None:
    """The names of a file's functions and imports, or None if it cannot be read."""
    try:
        source = SourceFile(path)
    except Refusal:
        return None
    names = {}
    for node in source.tree.body:
        if isinstance(node, py.FunctionDef):
            names[node.name] = source.place(node)
        elif isinstance(node, py.ImportFrom):
            names |= {alias.asname or alias.name: source.place(node) for alias in node.names}
    return names


def _initializer(init: Node | None, folder: Path, kernel: str) -> Iterator[Diagnostic]:
    named = init.value.get("func_name") if init and isinstance(init.value, dict) else None
    name = str(named.value) if named and named.value else "initialize"
    reference, own = folder / f"{kernel}_numpy.py", folder / f"{kernel}.py"
    in_reference, in_own = _definitions(reference), _definitions(own)
    if in_reference is None:
        return
    if misplaced := in_reference.get(name) or in_reference.get("initialize"):
        text = "the initializer is in the reference, which should hold the kernel alone"
        yield _warning(misplaced, "initializer", text, f"move it to {own.name}")
    elif named and named.value and not {name, "*"}.intersection(in_own or ()):
        problem = "cannot be read" if own.exists() and in_own is None else f"has no `{name}`"
        text = f"{own.name} {problem}" if own.exists() else f"there is no {own.name}"
        rewrite = closest(name, in_own or ()) or f"define `{name}` in {own.name}"
        yield _warning(named.place, "initializer", text, rewrite)
    elif not named and in_own and name in in_own:
        text = "the manifest does not name this initializer, so it never runs"
        rewrite = "add `func_name: initialize` under `init`"
        yield _warning(in_own[name], "initializer", text, rewrite)


def _upstream_names(folder: Path, kernel: str) -> Iterator[Diagnostic]:
    for path in sorted(folder.iterdir()):
        found = _MISNAMED_UPSTREAM.fullmatch(path.name)
        if found and not path.with_name(f"{path.stem}_numpy.py").exists():
            text = (
                f"the source that a kernel was ported from ends in `_reference`, not `_{found[1]}`"
            )
            rewrite = f"rename it to {kernel}_reference{found[2]}"
            yield _warning(Place(path, 1), "upstream-name", text, rewrite)


def _preset_growth(manifest: Manifest, top: Mapping[str, Node]) -> Iterator[Diagnostic]:
    nodes = Fields().mapping(top.get("parameters") or top.get("dimensions"), "")
    ladder = [name for name in _PRESET_ORDER if name in manifest.presets]
    for small, large in itertools.pairwise(ladder):
        before, after = manifest.array_bytes(small), manifest.array_bytes(large)
        if after < before:
            text = f"the arrays take {after:,} bytes at preset {large}, and {before:,} at {small}"
        elif after == before and not _rises(manifest.presets[small], manifest.presets[large]):
            text = f"no value of preset {large} is larger than at {small}"
        else:
            continue
        rewrite = f"raise the sizes of {large}, so that {' < '.join(ladder)}"
        yield _warning(nodes[large].key_place, "preset-order", text, rewrite)


def _rises(before: Mapping[str, Any], after: Mapping[str, Any]) -> bool:
    pairs = [(before[name], after[name]) for name in before.keys() & after.keys()]
    return any(new > old for old, new in pairs if {type(old), type(new)} <= {int, float})


def unwritten_outputs(path: Path, signatures: Sequence[Signature]) -> Iterator[Diagnostic]:
    """Needs the signatures that the translations of the kernel's builds completed."""
    written = {one.name for build in signatures for one in build.arguments if one.written}
    matrices = [one for build in signatures for one in build.sparse]
    written.update([one.name for one in matrices if written.intersection(one.buffers.values())])
    fields = Fields()
    listed = fields.names(fields.mapping(read_document(path), "").get("output_args"))
    for name, place in listed.items():
        if name not in written:
            rewrite = (
                f"store into it with `{name}[:] = ...` (`{name} = ...` only rebinds the name),"
                " or take it out of `output_args`"
            )
            text = f"the kernel never writes the output `{name}`"
            yield _warning(place, "unwritten-output", text, rewrite)
