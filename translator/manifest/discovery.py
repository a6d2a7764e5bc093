"""From a KERNEL argument to the manifests that it means."""

import re
from collections.abc import Iterable
from pathlib import Path

from ndport.translator.diagnostics import Refusal
from ndport.translator.manifest.document import read_document, read_text
from ndport.translator.manifest.fields import closest
from ndport.translator.manifest.walking import files_under

SHIPPED = (Path(__file__).resolve().parents[2] / "benchmarks").resolve()
_SUFFIXES = (".yaml", ".yml")
_TELLING_KEY = re.compile(r"^[\"']?(parameters|dimensions|init|output_args)[\"']? *:", re.MULTILINE)


class KernelNotFound(Exception):
    """A KERNEL argument names nothing."""


def find_manifests(kernels: Iterable[str]) -> list[Path]:
    """The manifests that the arguments mean, in order, each once."""
    found: dict[Path, Path] = {}
    for kernel in kernels:
        try:
            for path in _manifests_of(kernel):
                found.setdefault(path.resolve(), path)
        except OSError as error:
            raise KernelNotFound(f"cannot read {kernel}: {error.strerror}") from None
    return list(found.values())


def manifests_beside(files: Iterable[str]) -> list[Path]:
    """The manifests in the folders of any files, such as those that a commit changes."""
    folders = dict.fromkeys(Path(file).parent for file in files)
    return [path for one in folders for path in sorted(filter(_is_manifest, one.glob("*")))]


def _manifests_of(kernel: str) -> list[Path]:
    path = Path(kernel)
    if path.is_file() and path.name.endswith(".tuning.yaml"):  # as in `kernel/*.yaml`
        return manifests_beside([kernel]) or [path]
    if path.is_file() and path.suffix.lower() in _SUFFIXES:
        return [path]
    if path.is_file() and path.suffix == ".py":
        module = path.stem.removesuffix("_numpy")
        beside = sorted(filter(_is_manifest, path.parent.iterdir()))
        if found := [manifest for manifest in beside if _module_name(manifest) == module]:
            return found
        raise KernelNotFound(
            f"{kernel} has no manifest: write {module}.yaml beside it, or describe its arguments"
            " to `ndport new` or `ndport translate` with --arg 'u: float64[N]'"
        )
    if path.is_dir() and (found := _manifests_under(path)):
        return found
    # Reports name a kernel by its manifest's path without the extension.
    if found := [one for suffix in _SUFFIXES if (one := Path(kernel + suffix)).is_file()]:
        return found[:1]
    shipped = {manifest.stem: manifest for manifest in _manifests_under(SHIPPED)}
    if kernel in shipped:
        return [shipped[kernel]]
    if path.is_dir():
        raise KernelNotFound(
            f"the folder {kernel} holds no manifest (<name>.yaml) outside environments "
            "and hidden or git-ignored folders"
        )
    if path.exists():
        raise KernelNotFound(f"{kernel} is neither a manifest (.yaml) nor a kernel (.py)")
    nearby = [str(one) for one in path.parent.glob("*") if one.is_dir()]
    hint = (
        closest(kernel, [*shipped, *nearby]) or f"those that ship are {', '.join(sorted(shipped))}"
    )
    raise KernelNotFound(f"there is no file, folder or shipped kernel named {kernel}; {hint}")


def _manifests_under(root: Path) -> list[Path]:
    return sorted(filter(_is_manifest, files_under(root)))


def _is_manifest(path: Path) -> bool:
    """Tells manifests, damaged ones too, from the other YAML files of a tree."""
    if path.suffix.lower() not in _SUFFIXES or path.name.startswith(".") or not path.is_file():
        return False
    if path.with_name(f"{path.stem}_numpy.py").exists():
        return True
    try:
        return len(set(_TELLING_KEY.findall(read_text(path)))) >= 2
    except Refusal:
        return False


def _module_name(manifest: Path) -> str:
    try:
        top = read_document(manifest).value
    except Refusal:
        return manifest.stem
    named = top.get("module_name") if isinstance(top, dict) else None
    return str(named.value) if named and named.value else manifest.stem
