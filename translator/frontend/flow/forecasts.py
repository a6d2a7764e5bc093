"""What a loop handed to its next trip when it was last evaluated, so that it may start from that.

Each trial of a loop evaluates the loops inside it afresh, which takes time exponential in their
depth. A hash table or a heap adds several levels. A forecast is a path that never runs: it only
widens the forms at the loop's head, so a wrong one costs speed and never changes a result.
"""

from collections.abc import Hashable, Mapping
from dataclasses import replace

from ndport.translator.frontend.core.builder import Hole
from ndport.translator.frontend.core.forms import Fixed, Form, Group, Number
from ndport.translator.frontend.core.frames import Binding, Path
from ndport.translator.frontend.core.values import Arena, Class, Scalar, Value, is_number
from ndport.translator.frontend.flow.joins import Join
from ndport.translator.frontend.flow.state import State
from ndport.translator.ir.expressions import BOOL, Expr, Var
from ndport.translator.ir.facts import compare
from ndport.translator.syntax import nodes as py


def next_visit(ev: State, loop: py.Stmt) -> Hashable:
    """The same in each trial, and different for each call or unrolled trip that meets the loop."""
    visits, site = ev.around.visits, (loop, ev.place, ev.calls)
    visits[site] += 1
    ev.undo.append(lambda: visits.subtract([site]))
    return site, visits[site]


def record(ev: State, visit: Hashable, head: Join) -> None:
    every = {name: each.forms for name, each in head.carried.items()}
    lasting = {name: x for name, x in every.items() if x and all(map(_outlasts_trial, x))}
    several = [name for name, each in head.carried.items() if len(each.forms) > 1]
    common = {name: forms[0] for name, forms in lasting.items() if len(forms) == 1}
    # Names that have several forms change them together, so either all are foretold or none.
    worlds = head.worlds if several and lasting.keys() >= {*several} else [()]
    ev.session.forecasts[visit] = [
        common | {name: lasting[name][n] for name, n in zip(several, world, strict=False)}
        for world in worlds
    ]


def _outlasts_trial(form: Form) -> bool:
    match form:
        case Fixed(Scalar()):
            return False
        case Fixed(value):
            return value is None or is_number(value) or isinstance(value, str) or _is_empty(value)
        case Group(Arena() as arena):
            return arena.root is arena and _outlasts_trial(form.parts[0])
        case Group(("tuple", _) | (str(), tuple(), Class()), parts):
            return all(map(_outlasts_trial, parts))
    return isinstance(form, Number)


def _is_empty(value: Value) -> bool:
    return type(value) is tuple and not value


def paths(ev: State, visit: Hashable, entry: Path) -> list[Path]:
    """For the head to observe, beside the path that enters the loop."""
    foretold = ev.session.forecasts.get(visit, ()) if ev.mutations.are_present else ()
    return [_path(entry, forms) for forms in foretold]


def _path(entry: Path, forms: Mapping[str, Form]) -> Path:
    bounds: list[Expr] = []

    def example(form: Form) -> Value:
        if isinstance(form, Fixed):
            return form.value
        if isinstance(form, Group):
            return form.rebuild([example(part) for part in form.parts])
        assert isinstance(form, Number)
        number = Var("", form.dtype)
        if form.at_least is not None:
            bounds.append(compare("ge", number, form.at_least))
        return Scalar(number, form.weak, tuple((x, Var("", BOOL)) for x in form.other_types))

    changed = {
        name: Binding(example(form)) for name, form in forms.items() if _outlasts_trial(form)
    }
    facts = entry.known.facts
    for bound in bounds:
        facts = facts.assume(bound)
    return Path(entry.names | changed, None, replace(entry.known, facts=facts), Hole())
