"""The parameters that can make a difference to one call."""

from collections.abc import Mapping
from dataclasses import replace

from ndport.translator.choices import Parameter
from ndport.translator.inspection.nests import Nest, all_steps, nests_of
from ndport.translator.inspection.tally import Tally
from ndport.translator.options import Setting
from ndport.translator.signature import Number
from ndport.translator.translation import Translation

_ALL_THREADS = 0


def worth_trying(
    translation: Translation, scalars: Mapping[str, Number], threads: int
) -> list[Parameter]:
    """Of a translation for one target that kept its program. The busiest nest's come first."""
    nests: dict[str, Nest] = {}
    for lowered in translation.lowered.values():
        nests = {nest.name: nest for nest in nests_of(Tally(lowered.program, scalars, threads))}
    # A pass may have fused a nest into another after choosing for it, so an unknown one is kept.
    running = [p for p in translation.parameters if p.nest not in nests or nests[p.nest].runs]
    running.sort(key=lambda one: -nests[one.nest].work if one.nest in nests else 0)
    return [replace(one, values=_values(one, nests.get(one.nest), threads)) for one in running]


def _values(parameter: Parameter, nest: Nest | None, threads: int) -> tuple[Setting, ...]:
    counts = [
        step.threading.threads
        for step in all_steps(nest.steps if nest else ())
        if step.threading and step.runs
    ]
    is_serial = threads == 1 or (bool(counts) and all(count == 1 for count in counts))
    values = parameter.values
    match parameter.name:
        case "threads" | "schedule" if is_serial:
            values = ()
        case "threads":
            values = (*(n for n in values if 0 < int(n) < threads), _ALL_THREADS)
        case "threaded" if threads == 1:
            values = ()
        case "threaded" if counts and all((count or 1) > 1 for count in counts):
            values = tuple(value for value in values if value != "always")  # it would do the same
    return tuple(dict.fromkeys((*values, parameter.default, parameter.value)))
