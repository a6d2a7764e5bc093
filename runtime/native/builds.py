"""Translates a manifest once for each configuration and precision that a command asks for.

Each of those is a build. A refusal or an internal error becomes the build's status.
"""

import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ndport.runtime.base.distribution import Distribution
from ndport.runtime.base.results import Result, Status, debugging
from ndport.runtime.native.shared_siblings import SharedSiblings
from ndport.translator.diagnostics import Diagnostic, Place, Refusal
from ndport.translator.manifest.model import Manifest
from ndport.translator.manifest.reader import load_manifest
from ndport.translator.options import Options
from ndport.translator.signature import Number, Precision, Signature
from ndport.translator.translation import Translation, translate

ALL_CONFIGURATIONS = "all"


@dataclass(frozen=True)
class Request:
    """Which builds of each manifest a command wants, and with which options."""

    options: Options
    precisions: tuple[Precision, ...] = ("fp64",)
    configuration: str | None = None  # a name, ALL_CONFIGURATIONS, or None for the default one
    distribution: Distribution = field(default_factory=Distribution)
    tuned: bool = False  # use the settings that `ndport tune` stored
    all_presets: bool = True  # what `options.presets` means when empty: all, or the default one
    # The configurations and precisions that a Python file serves, if not those asked for here.
    sibling_builds: tuple[tuple[str | None, Precision], ...] = ()


@dataclass(frozen=True)
class Build:
    """One configuration at one precision. It has a translation if its status is ok."""

    path: Path
    precision: Precision
    configuration: str | None = None
    manifest: Manifest | None = None
    translation: Translation | None = None
    status: Status = "ok"
    message: str = ""
    diagnostics: tuple[Diagnostic, ...] = ()

    def result(self, target: str, preset: str | None = None) -> Result:
        kernel = str(self.path.with_suffix(""))
        result = Result(kernel, self.configuration, target, self.precision, preset)
        return replace(
            result, status=self.status, message=self.message, diagnostics=self.diagnostics
        )

    def numbers(self, preset: str) -> dict[str, Number]:
        """The scalars and sizes that the manifest gives."""
        values = self.manifest.values(preset, self.configuration) if self.manifest else {}
        return {name: value for name, value in values.items() if isinstance(value, Number)}

    def sizes(self, preset: str) -> dict[str, Number]:
        """Those of `numbers` that the presets define."""
        symbols = self.manifest.symbols if self.manifest else ()
        return {name: value for name, value in self.numbers(preset).items() if name in symbols}

    def refused(self, *diagnostics: Diagnostic) -> "Build":
        errors = [one.headline for one in diagnostics if one.severity == "error"]
        return replace(
            self,
            translation=None,
            status="refused",
            message="\n".join(errors),
            diagnostics=self.diagnostics + diagnostics,
        )


def no_such(kind: str, name: str | None, known: Iterable[str | None]) -> str:
    """Says that a manifest lacks a preset or a configuration."""
    return f"there is no {kind} {name}; the manifest has {', '.join(filter(None, known)) or 'none'}"


def translate_builds(
    path: Path,
    request: Request,
    load: Callable[[Path], Manifest] = load_manifest,
    adapt: Callable[[Signature], Signature] = lambda signature: signature,
) -> Iterator[Build]:
    """`adapt` gives the signature to translate, from the manifest's."""
    try:
        manifest = load(path)
    except Exception as error:
        problems = _diagnose(error, path)
        yield from (Build(path, precision).refused(*problems) for precision in request.precisions)
        return
    configurations = [request.configuration or manifest.default_configuration]
    if request.configuration == ALL_CONFIGURATIONS:
        configurations = list(manifest.configurations)
    wanted = [(name, precision) for name in configurations for precision in request.precisions]
    sibling = SharedSiblings(manifest, request.sibling_builds or wanted)
    for configuration, precision in wanted:
        build = Build(path, precision, configuration, manifest, diagnostics=manifest.warnings)
        yield _translated(build, manifest, request, sibling, adapt)


def _translated(
    build: Build,
    manifest: Manifest,
    request: Request,
    sibling: SharedSiblings,
    adapt: Callable[[Signature], Signature],
) -> Build:
    configuration = build.configuration
    if configuration not in manifest.configurations:
        message = no_such("configuration", configuration, manifest.configurations)
        return replace(build, status="skipped", message=message)
    is_asked_for = configuration in (request.configuration, manifest.default_configuration)
    if not is_asked_for and (problems := manifest.undescribed(configuration)):
        return replace(build, status="skipped", message=problems[0].text)
    options = replace(request.options, verify_ir=request.options.verify_ir or debugging())
    if not (options.presets or request.all_presets):
        options = replace(options, presets=(manifest.default_preset,))
    try:
        signature = adapt(manifest.signature(build.precision, configuration))
        if request.tuned:
            translation = _tuned(build, signature, options)
        else:
            translation = translate(signature, options)
        translation = sibling.put_into(translation, options, None if request.tuned else signature)
    except Exception as error:
        return build.refused(*_diagnose(error, manifest.source))
    diagnostics = build.diagnostics + translation.warnings
    return replace(build, translation=translation, diagnostics=diagnostics)


def _tuned(build: Build, signature: Signature, options: Options) -> Translation:
    from ndport.runtime.native.tuned.lookup import translate_tuned

    asked = [build.sizes(preset) for preset in options.presets if preset in signature.presets]
    return translate_tuned(build.path, signature, options, asked)


def _diagnose(error: Exception, path: Path) -> tuple[Diagnostic, ...]:
    if isinstance(error, Refusal):
        return error.diagnostics
    if debugging():
        raise error
    frame = traceback.extract_tb(error.__traceback__)[-1]
    cause = f"{type(error).__name__}: {error}".partition("\n")[0][:300]
    text = f"internal error in ndport ({cause}, at {Path(frame.filename).name}:{frame.lineno})"
    rewrite = "this is ndport's fault, not the kernel's; NDPORT_DEBUG=1 prints details to report"
    return (Diagnostic(Place(path, 1), "internal", text, rewrite),)
