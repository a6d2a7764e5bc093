"""Writes the files of `translate`, and never over a hand-written one."""

from dataclasses import replace
from pathlib import Path

from ndport.runtime.builds import Build
from ndport.runtime.files import write_into_folder
from ndport.runtime.markers import digest, is_override, sealed
from ndport.runtime.results import Result, SetupError
from ndport.translator.diagnostics import Diagnostic, Place

_TARGET_OF_SUFFIX = {
    ".c": "c",
    ".h": "c",
    ".cpp": "cpp",
    ".hpp": "cpp",
    ".f90": "fortran",
    ".cu": "cuda",
    ".py": "numba",
}


class OutputFolder:
    """The folder that one command writes into. It notices when two manifests claim one name."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._claims: dict[str, tuple[Path, str]] = {}  # name -> manifest, digest

    def write(self, build: Build, targets: tuple[str, ...]) -> list[Result]:
        texts = build.translation.files if build.translation else {}
        files = {name: sealed(text) for name, text in texts.items()}
        claims = {name: (build.path, digest(files[name])) for name in files}
        for name, (_, ours) in claims.items():
            owner, owners_digest = self._claims.get(name, claims[name])
            if owners_digest != ours:
                text = f"this manifest and {owner} both write {name}, with different contents"
                rewrite = "rename one kernel, or translate the two into different folders with -o"
                clash = build.refused(Diagnostic(Place(build.path, 1), "name-clash", text, rewrite))
                return [clash.result(target) for target in targets]
        self._claims |= claims

        written = [name for name, data in files.items() if self._write(self.folder / name, data)]
        results = []
        for target in targets:
            names = [n for n in files if _TARGET_OF_SUFFIX.get(Path(n).suffix, target) == target]
            warnings = tuple(
                f"kept the hand-written {self.folder / name} (no `ndport-generated` on line 1)"
                for name in names
                if name not in written
            )
            paths = tuple(self.folder / name for name in names if name in written)
            results.append(replace(build.result(target), files=paths, warnings=warnings))
        return results

    def _write(self, path: Path, data: bytes) -> bool:
        try:
            if is_override(path):
                return False
        except OSError as error:
            raise SetupError(f"cannot write {path}: {error.strerror}") from None
        write_into_folder(path, data)
        return True
