"""`replay`: verifies a capture's kernel, with the recorded results in place of NumPy's."""

import os
import shlex
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from ndport.runtime.base.results import Result, SetupError
from ndport.runtime.measure.process_state import THREAD_VARIABLES
from ndport.runtime.native.builds import Request, translate_builds
from ndport.runtime.native.toolchains import Toolchain
from ndport.runtime.tasks.batch import manifests_of
from ndport.runtime.tasks.export import export
from ndport.runtime.tasks.verify import Plan, verify_all
from ndport.runtime.tasks.verify_files import Against, verify_files
from ndport.runtime.verify.capture_file.archive import read_call
from ndport.runtime.verify.capture_file.folder import FILE_NAME, kernel_files
from ndport.runtime.verify.capture_file.presets import load_with_capture
from ndport.runtime.verify.recorded_results import recorded_arrays


def captures_in(path: Path) -> list[Path]:
    """Itself, or the captures of a run that recorded several functions."""
    if (path / FILE_NAME).exists():
        return [path]
    found = sorted(each.parent for each in path.glob(f"*/{FILE_NAME}"))
    return [each for each in found if not each.name.startswith(".")] or [path]


def manifest_of(capture: Path) -> Path:
    """Raises `SetupError` if the capture has no kernel beside it."""
    with read_call(capture) as call:
        if call.kernel is None:
            raise SetupError(
                f"no kernel could be written for this call of {call.function}; write one, and run "
                f"`ndport verify KERNEL --data {shlex.quote(str(capture))}`"
            )
        manifest = (capture if capture.is_dir() else capture.parent) / kernel_files(call.kernel)[1]
    if not manifest.is_file():
        raise SetupError(f"{manifest} is missing; it is the manifest of this capture's kernel")
    return manifest


def replay_capture(
    manifest: Path,
    capture: Path,
    request: Request,
    toolchains: Mapping[str, Toolchain | str],
    threads: int | None,
    timeout: float | None,
    against: Against | None = None,
) -> list[Result]:
    if threads:  # the libraries are loaded later, in children of this process
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
        threadpool_limits(threads)
    plan = Plan(
        request,
        toolchains,
        seeds=(0,),
        timeout=timeout,
        load=partial(load_with_capture, capture=capture),
        record=partial(recorded_arrays, capture),
    )
    work = partial(verify_files, plan=plan, chosen=against) if against else None
    every = verify_all(manifests_of([str(manifest)], ()), plan, 1, work=work)
    return [result for results in every for result in results]


def export_capture(
    manifest: Path, capture: Path, request: Request, folder: Path, threads: int | None, force: bool
) -> list[Result]:
    """Writes programs that replay the call without Python."""
    build = next(translate_builds(manifest, request, partial(load_with_capture, capture=capture)))
    return export(build, request.options.targets, folder, threads, force)
