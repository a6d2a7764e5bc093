"""What the recorded call left behind, as the arrays that a replay must produce."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ndport.runtime.capturing.archive import Call, read_call
from ndport.runtime.capturing.values import Node, flat_names, spelled
from ndport.runtime.reference import with_results
from ndport.runtime.results import Failure
from ndport.translator.signature import Signature


def recorded_arrays(
    capture: Path, signature: Signature, values: Mapping[str, Any]
) -> dict[str, NDArray[Any]]:
    """Stands in for `expected_arrays`, and runs none of the user's code."""
    with read_call(capture) as call:
        if call.exception is not None:
            raise Failure("reference-failed", f"the recorded call raised {call.exception}")
        _require_no_overlap(call, signature)
        before, after = dict(call.before.walk()), dict(call.after.walk())
        routes = {name: route for route, name in flat_names(call.before).items()}
        expected = {}
        for name in (one.name for one in signature.arguments if one.is_pointer):
            if name not in values:
                continue
            expected[name] = values[name]
            if name in routes and (node := after.get(routes[name])) and node.is_array:
                # An unchanged array is the same dataset, and an fp32 build was given it rounded.
                if node.value != before[routes[name]].value:
                    expected[name] = node.value[...]
        returned = returned_nodes(call.result)
        if returned and not any(signature.results):
            cause = "the call returned values, and the kernel has no output for them"
            raise Failure("mismatch", f"{cause}; leave `output_args` empty in the manifest")
        results = [node.value[...] if node.is_array else node.value for node in returned]
    return with_results(signature, values, expected, results)


def returned_nodes(result: Node) -> list[Node]:
    if result.kind in ("tuple", "list", "namedtuple", "dict"):
        return [leaf for item in result.items.values() for leaf in returned_nodes(item)]
    return [result] if result.is_array or result.is_number else []


def _require_no_overlap(call: Call, signature: Signature) -> None:
    """The C ABI gives each array its own memory, which only readers cannot tell."""
    arguments = {one.name: one for one in signature.arguments}
    names = flat_names(call.before)
    for pair in call.overlaps:
        passed = [arguments[names[route]] for route in pair if names[route] in arguments]
        if len(passed) == 2 and any(one.written for one in passed):
            one, other = (spelled(route, call.before) for route in pair)
            raise Failure(
                "refused",
                f"`{one}` and `{other}` overlapped in the recorded call, and the kernel writes to "
                "one of them; capture a function that takes the whole array and slices it itself",
            )
