"""Reads the results of a captured call, which a replay must reproduce."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ndport.runtime.base.results import Failure
from ndport.runtime.verify.capture_file.archive import Call, read_call
from ndport.runtime.verify.capture_file.values import returned_values
from ndport.runtime.verify.reference import with_results
from ndport.translator.signature import Signature


def recorded_arrays(
    capture: Path, signature: Signature, values: Mapping[str, Any]
) -> dict[str, NDArray[Any]]:
    """Stands in for `expected_arrays`, and runs none of the user's code."""
    with read_call(capture) as call:
        if call.exception is not None:
            raise Failure("reference-failed", f"the recorded call raised {call.exception}")
        _require_no_overlap(call, signature)
        pointers = (one.name for one in signature.arguments if one.is_pointer)
        expected = {name: values[name] for name in pointers if name in values}
        for name, recorded in call.inputs.items():
            if name in expected and recorded.has_changed:
                expected[name] = recorded.value(recorded.after)
        returned = returned_values(call.result).values()
        if returned and not any(signature.results):
            cause = "the call returned values, and the kernel has no output for them"
            raise Failure("mismatch", f"{cause}; leave `output_args` empty in the manifest")
        results = [node.value[...] if node.is_array else node.value for node in returned]
    return with_results(signature, values, expected, results)


def _require_no_overlap(call: Call, signature: Signature) -> None:
    """The C ABI gives each array its own memory, which only readers cannot tell."""
    arguments = {one.name: one for one in signature.arguments}
    for one, other in call.overlaps:
        if {one, other} <= arguments.keys() and (
            arguments[one].written or arguments[other].written
        ):
            raise Failure(
                "refused",
                f"`{one}` and `{other}` overlapped in the recorded call, and the kernel writes to "
                "one of them; capture a function that takes the whole array and slices it itself",
            )
