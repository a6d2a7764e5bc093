"""The kernels that a command means: manifests, captures, and functions of a plain module."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ndport.runtime.verify.capture_file.archive import read_call
from ndport.runtime.verify.capture_file.folder import FILE_NAME
from ndport.translator.diagnostics import Diagnostic, Refusal
from ndport.translator.manifest.declarations import DeclarationError, parse_declarations, sizes_in
from ndport.translator.manifest.discovery import KernelNotFound, find_manifests
from ndport.translator.manifest.fields import closest
from ndport.translator.manifest.lone_file import read_lone_file
from ndport.translator.manifest.model import Manifest
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile
from ndport.translator.targets.common.names import identifier


@dataclass(frozen=True)
class Source:
    """Where one kernel comes from."""

    path: Path  # its manifest, or its module
    function: str | None = None  # in a module
    declarations: tuple[str, ...] = ()

    @property
    def capture(self) -> Path | None:
        """The recorded call, if the manifest is that of a capture's kernel."""
        if self.function or not (file := self.path.with_name(FILE_NAME)).is_file():
            return None
        with read_call(file) as call:
            return file if call.kernel == self.path.stem else None

    def load(self) -> Manifest:
        """Raises `Refusal`."""
        if not self.function:
            return load_manifest(self.path)
        name = identifier(self.function) or "kernel"
        return load_lone_file(self.path, self.function, self.declarations, name)


def load_lone_file(
    path: Path, function: str | None, lines: Sequence[str], name: str | None
) -> Manifest:
    manifest = read_lone_file(path, function, lines).manifest(trusts_invented_values=False)
    return replace(manifest, kernel=name or manifest.kernel)


def recorded_declarations(path: Path, function: str, capture: Path) -> list[str]:
    """For those of the function's parameters that the capture has an array or a number for."""
    with suppress(Refusal, KeyError), read_call(capture) as call:
        lines = []
        for each in SourceFile(path).tree.functions[function].parameters:
            if (given := call.inputs.get(each.name)) and given.before.is_array:
                sizes = ", ".join(f"{each.name}_n{axis}" for axis in range(len(given.shape)))
                lines.append(f"{each.name}: {given.before.value.dtype.name}[{sizes}]")
            elif given and given.before.is_number:
                lines.append(f"{each.name}: {type(given.before.value).__name__}")
        return lines
    return []


def manifests_with(paths: Sequence[Path], function: str) -> list[Path]:
    """Those whose kernel this is, or else those whose file defines it. Raises `LookupError`."""
    manifests = []
    for path in paths:
        with suppress(Refusal):
            manifests.append(load_manifest(path))
    defined = {one.path: SourceFile(one.source).tree.functions for one in manifests}
    own = [one.path for one in manifests if function in (one.function, one.kernel)]
    if found := own or [path for path, names in defined.items() if function in names]:
        return found
    if len(manifests) < len(paths):  # the command reports those that cannot be read
        return [path for path in paths if path not in defined]
    raise LookupError(_no_function(function, [x for names in defined.values() for x in names]))


def load_for_function(path: Path, function: str) -> Manifest:
    """Another function of the kernel's file takes the manifest's values of the same names."""
    manifest = load_manifest(path)
    entry = SourceFile(manifest.source).tree.functions.get(function)
    if entry is None or function == manifest.function:
        return manifest
    known = {*manifest.array_args, *manifest.scalar_names}
    if lacking := [x for x in entry.parameters if x.name not in known and not x.default]:
        text = f"{path.name} has no value for `{lacking[0].name}`"
        rewrite = (
            f"give {manifest.source.name} as the kernel, and declare the parameters with --arg"
        )
        place = SourceFile(manifest.source).place(lacking[0])
        raise Refusal(Diagnostic(place, "unclassified-argument", text, rewrite))
    inputs = tuple(each.name for each in entry.parameters if each.name in known)
    arrays = tuple(name for name in manifest.array_args if name in inputs)
    return replace(manifest, function=function, inputs=inputs, array_args=arrays, outputs=())


def _no_function(name: str, known: Sequence[str]) -> str:
    hint = closest(name, known) or f"there are {', '.join(dict.fromkeys(known)) or 'none'}"
    return f"there is no function `{name}`; {hint}"


def find_sources(
    kernels: Sequence[str], functions: Sequence[str], declarations: Sequence[str]
) -> list[Source]:
    """`functions` chooses among the modules' functions. With none, every public one counts, but
    for a helper that `declarations` does not describe.

    Raises `DeclarationError`, `KernelNotFound`, and `Refusal` for a module that cannot be read.
    """
    modules = [Path(each) for each in dict.fromkeys(kernels) if is_module(each)]
    if declarations and not modules:  # as for `translate`, they take the place of a manifest
        modules = [x for x in map(Path, kernels) if x.suffix == ".py" and x.is_file()]
    manifests = find_manifests(each for each in kernels if Path(each) not in modules)
    for file in (x for each in kernels for x in Path(each).glob(f"*/{FILE_NAME}")):
        if not (file.parent.name.startswith(".") or any(file.parent.glob("*.yaml"))):
            raise KernelNotFound(
                f"the capture {file.parent} has no kernel; write one, or remove it"
            )
    if (functions or declarations) and not modules:
        raise DeclarationError("--function and --arg describe a Python file that has no manifest")
    trees = {module: SourceFile(module).tree for module in modules}
    known = [name for tree in trees.values() for name in tree.functions]
    scoped = [_scoped(line) for line in declarations]
    for name in (*functions, *(scope for scope, _ in scoped if scope)):
        if name not in known:
            raise DeclarationError(_no_function(name, known))
    sources = [Source(path) for path in manifests]
    used: set[str] = set()
    for module, tree in trees.items():
        before = len(sources)
        for name, node in tree.functions.items():
            lines = _declarations_of(node, scoped)
            if name in functions or not (functions or _is_helper(node, tree, lines)):
                sources.append(Source(module, name, tuple(lines.values())))
                used.update(lines.values())
        if len(sources) == before:
            raise DeclarationError(f"no function of {module} is chosen; name one with --function")
    for _, line in scoped:
        if line not in used:
            (name,) = parse_declarations([line])
            raise DeclarationError(
                f"{line!r} is not used: no chosen function takes such a `{name}`"
            )
    return sources


def is_module(kernel: str) -> bool:
    """A Python file with a manifest means that manifest."""
    if not (kernel.endswith(".py") and Path(kernel).is_file()):
        return False
    try:
        return not find_manifests([kernel])
    except KernelNotFound:
        return True


def _scoped(line: str) -> tuple[str, str]:
    """The function, or "", and the rest of a declaration such as `step.u: float64[N]`."""
    scope, dot, rest = line.partition(".")
    return (scope.strip(), rest) if dot and scope.strip().isidentifier() else ("", line)


def _declarations_of(node: py.FunctionDef, scoped: Sequence[tuple[str, str]]) -> dict[str, str]:
    """By name: those of its parameters and their sizes. One for this function alone wins."""
    lines: dict[str, str] = {}
    for scope in ("", node.name):
        own = [line for other, line in scoped if other == scope]
        lines |= dict(zip(parse_declarations(own), own, strict=True))
    taken = [each.name for each in node.parameters if each.name in lines]
    sizes = sizes_in(parse_declarations(lines[name] for name in taken).values())
    return {name: line for name, line in lines.items() if name in (*taken, *sizes)}


def _is_helper(node: py.FunctionDef, tree: py.Module, declared: dict[str, str]) -> bool:
    if node.name.startswith("_") or (node.name == "main" and not node.parameters):
        return True
    sizes = sizes_in(parse_declarations(declared.values()).values())
    if all(each.name in (*declared, *sizes) or each.default for each in node.parameters):
        return False
    others = (each for each in tree.functions.values() if each is not node)
    return any(isinstance(part, py.Name) and part.id == node.name for part in py.walk(*others))
