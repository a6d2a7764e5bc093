"""The call that a library's test stores for one kernel: inputs, NumPy's answer and tolerances."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ndport.runtime.base.processes import Died, isolated, time_limit
from ndport.runtime.base.results import Failure
from ndport.runtime.verify.capture_file.presets import CapturedManifest
from ndport.runtime.verify.compare import magnitudes
from ndport.runtime.verify.draws import Draw
from ndport.runtime.verify.evidence import Evidence, evidence_of
from ndport.runtime.verify.inputs import shape_of
from ndport.runtime.verify.reference import expected_arrays
from ndport.runtime.verify.sensitivity import Sensitivity
from ndport.runtime.verify.user_code import prepare_imports
from ndport.translator.manifest.model import Manifest
from ndport.translator.signature import evaluate_extent
from ndport.translator.targets.library.checks import Case
from ndport.translator.targets.library.members import Member


def case_of(
    member: Member, manifest: Manifest, preset: str, first: Draw, timeout: float | None
) -> tuple[Case, Evidence]:
    """The first inputs that test every output, or else the best. Raises `Failure`."""
    others = () if isinstance(manifest, CapturedManifest) else first.others(manifest)
    found, failures = [], []
    for draw in (first, *others):
        try:
            found.append(isolated(partial(_case, member, manifest, preset, draw, timeout))[0])
        except Failure as failure:
            failures.append(failure)
        except (Died, MemoryError) as error:
            cause = error if isinstance(error, Died) else "ran out of memory"
            failures.append(Failure("reference-failed", f"the NumPy reference {cause}"))
            break
        if found and not found[-1][1].untested:
            break
    if not found:
        raise failures[0].amended("\n--no-tests writes the library without its tests")
    return min(found, key=lambda pair: len(pair[1].untested))


def _case(
    member: Member, manifest: Manifest, preset: str, draw: Draw, timeout: float | None
) -> tuple[Case, Evidence]:
    """Runs the user's code."""
    signature = member.signature
    prepare_imports(signature.source.parent, signature.precision)
    with time_limit(timeout):
        values = _inputs(member, manifest, preset, draw)
        expected = expected_arrays(signature, values)
    written = [each for each in signature.arguments if each.is_pointer and not each.is_const]
    for each in written:
        shape = shape_of(each.shape or (), values)
        if each.name not in expected or expected[each.name].shape != shape:
            cause = f"NumPy gives no `{each.name}` of the shape {shape}, which the kernel has"
            raise Failure("mismatch", cause)
    run = partial(expected_arrays, signature)
    tolerance = Sensitivity(signature, values, expected, run, timeout).widest()
    answers = {each.name: np.asarray(expected[each.name]) for each in written}
    allowed = {
        x.name: tolerance.allowed(x.name, magnitudes(answers[x.name]), x.dtype) for x in written
    }
    return Case(values, answers, allowed), evidence_of(signature, values, expected, tolerance)


def _inputs(member: Member, manifest: Manifest, preset: str, draw: Draw) -> Mapping[str, Any]:
    """Made for the manifest's own shapes. The library's sizes follow from the arrays."""
    signature = member.signature
    declared = manifest.signature(signature.precision, signature.configuration).arguments
    given = {each.name: each for each in member.given}
    arguments = tuple(
        replace(given[each.name], shape=each.shape) if each.name in given else each
        for each in declared
        if each.name in given or not each.is_pointer
    )
    made = draw.inputs(manifest, replace(signature, arguments=arguments), preset)
    values = {**signature.constants, **{name: made[name] for name in (*signature.inputs, *given)}}
    known = dict(values)
    for name, value in values.items():
        known |= {f"{name}.shape[{n}]": x for n, x in enumerate(getattr(value, "shape", ()))}
    for name, extent in member.sizes.items():
        known[name] = values[name] = evaluate_extent(extent, known)
    return values
