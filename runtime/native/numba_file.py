"""Makes a kernel's one Numba file, which serves all its precisions and configurations."""

from collections.abc import Sequence
from dataclasses import replace

from ndport.translator.manifest.model import Manifest
from ndport.translator.options import Options
from ndport.translator.signature import Precision
from ndport.translator.translation import Translation


class SharedSibling:
    """Gives each build of a manifest the file that serves all of `builds`."""

    def __init__(self, manifest: Manifest, builds: Sequence[tuple[str | None, Precision]]) -> None:
        self._manifest, self._builds = manifest, builds
        self._files: dict[str, str] = {}

    def put_into(self, translation: Translation, options: Options) -> Translation:
        if "numba" not in options.targets or len(self._builds) < 2:
            return translation
        from ndport.translator.targets.numba.backend import shared_file

        manifest = self._manifest
        self._files = self._files or shared_file(
            [
                manifest.signature(precision, configuration)
                for configuration, precision in self._builds
                if configuration in manifest.configurations
                and not manifest.undescribed(configuration)
            ],
            options,
        )
        return replace(translation, files={**translation.files, **self._files})
