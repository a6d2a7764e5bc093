"""Makes a kernel's folder, from nothing or around an existing function."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ndport.runtime.base.files import write_atomically
from ndport.runtime.base.results import SetupError
from ndport.translator.diagnostics import Refusal
from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.values import Value
from ndport.translator.frontend.evaluator.observer import Observer, observed_by
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.manifest.lone_file import LoneFile
from ndport.translator.manifest.model import DWARFS, TRACKS
from ndport.translator.manifest.writer import Draft, manifest_text
from ndport.translator.options import Options
from ndport.translator.signature import Signature
from ndport.translator.syntax.files import SourceFile
from ndport.translator.user_files import read_bytes
from ndport.translator.vetting.folder import nearest_dwarf, place_in_tree

_EXAMPLE = '''\
import numpy as np


def {function}(x, y, alpha):
    """Add a saturating function of x to y."""
    y[:] += alpha * np.tanh(x)
'''
_EXAMPLE_DRAFT = Draft(
    presets={"S": {"N": 100}, "M": {"N": 100_000}, "L": {"N": 10_000_000}},
    shapes={"x": ("N",), "y": ("N",)},
    scalars={"alpha": 0.5},
    outputs=["y"],
)


def kernel_name(folder: Path) -> str:
    return Path(os.path.abspath(folder)).name


def example_files(folder: Path, function: str) -> dict[Path, bytes]:
    function = "kernel" if function == "np" else function
    source = _EXAMPLE.format(function=function).encode()
    return _files(folder, source, replace(_EXAMPLE_DRAFT, function=function))


def files_around(folder: Path, lone: LoneFile) -> dict[Path, bytes]:
    """The source as it is, the helpers that it imports, and a manifest. May raise `Refusal`."""
    sources = _Sources()
    with observed_by(sources):
        draft = _with_outputs(lone)
    home = lone.source.parent
    helpers = {}
    for path in sources.paths - {lone.source}:
        if not path.is_relative_to(home) or ".." in path.relative_to(home).parts:
            raise SetupError(f"{lone.source} imports {path}; put that file beside it first")
        helpers[folder / path.relative_to(home)] = read_bytes(path)
    return _files(folder, read_bytes(lone.source), draft) | dict(sorted(helpers.items()))


def write_folder(files: Mapping[Path, bytes]) -> None:
    """Writes nothing if that would replace a file."""
    try:
        for path, data in files.items():
            if path.exists() and path.read_bytes() != data:
                raise SetupError(f"{path} exists; choose another name, or remove it first")
        for path, data in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, data)
    except OSError as error:
        raise SetupError(f"cannot write {error.filename}: {error.strerror}") from None


class _Sources(Observer):
    """Collects the user's files that an evaluation reads."""

    def __init__(self) -> None:
        self._sources: Mapping[Path, SourceFile] = {}

    def enters(self, ev: State, function: Function, arguments: Mapping[str, Value]) -> None:
        self._sources = ev.session.sources

    @property
    def paths(self) -> set[Path]:
        return {source.path for source in self._sources.values() if not source.is_library}


def _files(folder: Path, source: bytes, draft: Draft) -> dict[Path, bytes]:
    name = kernel_name(folder)
    taxonomy = place_in_tree(folder) or {"track": TRACKS[-1]}
    if (dwarf := taxonomy.get("dwarf")) and dwarf not in DWARFS:
        raise SetupError(f"the folder {dwarf}/ is not one of the 13 dwarfs; {nearest_dwarf(dwarf)}")
    text = manifest_text(replace(draft, more={"taxonomy": taxonomy}))
    return {folder / f"{name}_numpy.py": source, folder / f"{name}.yaml": text.encode()}


def _evaluated(lone: LoneFile) -> Signature:
    signature = lone.manifest(trusts_invented_values=True).signature()
    return evaluate_kernel(signature, Options())[0].signature


def _with_outputs(lone: LoneFile) -> Draft:
    """The outputs are the arrays that the function writes, and the values that it returns."""
    draft, signature = lone.draft, _evaluated(lone)
    arguments = {one.name: one for one in signature.arguments}
    returned = [arguments[name] for name in signature.results if name and name not in draft.shapes]
    written = [name for name in draft.shapes if not arguments[name].is_const]
    listed = replace(
        draft,
        shapes={**draft.shapes, **{one.name: one.shape or () for one in returned}},
        dtypes={**draft.dtypes, **{one.name: one.dtype for one in returned}},
        outputs=[*written, *(one.name for one in returned)],
    )
    if returned:
        try:
            _evaluated(replace(lone, draft=listed))
        except Refusal:  # the returned values match these outputs neither by name nor in number
            return draft
    return listed
