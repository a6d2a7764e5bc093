"""Makes a kernel's Python siblings, each of which serves all its precisions and configurations."""

from collections.abc import Sequence
from dataclasses import replace

from ndport.translator.manifest.model import Manifest
from ndport.translator.options import PYTHON_TARGETS, Options
from ndport.translator.signature import Precision, Signature
from ndport.translator.translation import Translation, shared_files


class SharedSiblings:
    """Gives each build of a manifest the files that serve all of `builds`."""

    def __init__(self, manifest: Manifest, builds: Sequence[tuple[str | None, Precision]]) -> None:
        self._manifest, self._builds = manifest, builds
        self._files: dict[str, str] = {}

    def put_into(
        self, translation: Translation, options: Options, of: Signature | None
    ) -> Translation:
        """`of` is what was translated, if that was done with these very options."""
        if len(self._builds) < 2:
            return translation
        if not self._files and not {*options.targets}.isdisjoint(PYTHON_TARGETS):
            builds = [(each, translation if each == of else None) for each in self._signatures()]
            self._files = shared_files(builds, options)
        return replace(translation, files={**translation.files, **self._files})

    def _signatures(self) -> list[Signature]:
        manifest = self._manifest
        return [
            manifest.signature(precision, configuration)
            for configuration, precision in self._builds
            if configuration in manifest.configurations and not manifest.undescribed(configuration)
        ]
