"""Helpers that become procedures: recursive ones, and large ones that are called often."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace

from ndport.translator.frontend.core.builder import Hole
from ndport.translator.frontend.core.forms import parts_of
from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.problems import (
    AlreadyReported,
    NeedCases,
    PathEnds,
    Problem,
    Replan,
    StartOver,
    unsupported,
)
from ndport.translator.frontend.core.values import (
    AXES,
    Dict,
    List,
    Scalar,
    Value,
    View,
    class_of,
    is_number,
    python_int,
    scalar,
    with_types,
)
from ndport.translator.frontend.evaluator.functions import stacked_calls
from ndport.translator.frontend.evaluator.functions.abstraction import Abstraction, CannotOutline
from ndport.translator.frontend.evaluator.functions.inlining import inline
from ndport.translator.frontend.evaluator.modules import module_frame
from ndport.translator.frontend.flow.session import Summary
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.numpy.operands.arguments import as_extent
from ndport.translator.frontend.python.storage.stored_lists import storage_of
from ndport.translator.ir import statements as ir
from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.expressions import INT, Buffer, Expr, Op, Var
from ndport.translator.ir.traverse import bodies, map_bodies, substitute, variables, walk
from ndport.translator.syntax import nodes as py

MUST_INLINE = object()
_CALLS_BEFORE_OUTLINING = 8
_HEAVY_STATEMENTS = 8
_LARGE_STATEMENTS = 120  # so much is outlined from the third call
_STATIC_DEPTH_LIMIT = 64
_BRANCHING_DEPTH_LIMIT = 12
_BRANCHES_BEFORE_STACKING = 3
_RECURSIONS_BEFORE_STACKING = 32  # of a cached function, inlined for one outermost call
_ROUND_LIMIT = 6


class _Recursion(Exception):
    def __init__(self, function: Function) -> None:
        self.function = function


def _interface(summary: Summary) -> Hashable:
    """Equal for two summaries that a caller cannot tell apart."""
    procedure = summary.procedure
    symbols: tuple[Var | Buffer, ...] = (*procedure.buffers, *procedure.results)
    return summary.returns, _spelling(summary.result, {each: n for n, each in enumerate(symbols)})


def _spelling(value: Value, positions: Mapping[Var | Buffer, int]) -> Hashable:
    if isinstance(value, View):
        buffer = value.buffer
        return positions.get(buffer), buffer.dtype, buffer.shape, value.shape, value.indices
    if isinstance(value, Scalar):
        position = positions.get(value.expr) if isinstance(value.expr, Var) else None
        kinds = tuple(kind for kind, _ in value.other_types)
        return value if position is None else (position, value.dtype, value.weak, kinds)
    found = parts_of(value)
    return (found[0], *(_spelling(part, positions) for part in found[1])) if found else repr(value)


def seal(statements: list[ir.Statement] | ir.Body) -> ir.Body:
    """The statements with every hole opened."""
    sealed: list[ir.Statement] = []
    for statement in statements:
        if isinstance(statement, Hole):
            sealed += seal(statement.body)
        else:
            sealed.append(map_bodies(statement, seal) if bodies(statement) else statement)
    return tuple(sealed)


def is_outlined(ev: State, function: Function) -> bool:
    wanted = function.is_procedure or function.node in ev.session.procedures.outlined
    if ev.options.is_readable and not (function.source.is_library or ev.is_importing):
        wanted |= function.node not in ev.session.procedures.inline_only and not function.cache
    return wanted and function.parent is None and not ev.exits.handlers and bool(ev.inlining.active)


def inline_or_recurse(ev: State, function: Function, arguments: Mapping[str, Value]) -> Value:
    """Inline a call, unless it turns out to recurse to a depth that the run decides."""
    session, node = ev.session, function.node
    regions = [region for active, region in ev.inlining.active if active.node is node]
    if regions and regions[-1] != ev.known.region and node not in session.procedures.inline_only:
        raise _Recursion(function)
    branches = len({*regions, ev.known.region})
    if len(regions) >= _STATIC_DEPTH_LIMIT or branches > _BRANCHING_DEPTH_LIMIT:
        session.procedures.too_deep.add(node)
        ev.undo.append(lambda: session.procedures.too_deep.discard(node))
    if (
        regions and node in session.procedures.too_deep
    ):  # the other calls would take exponential time
        ev.diagnostics += session.procedures.inline_only.get(node, ())
        raise unsupported(
            f"the depth to which `{node.name}` recurses",
            "let it call itself directly, or write it as a loop",
        ).unless(lambda: stacked_calls.plan(ev, function))
    ev.inlining.recursions[node] = ev.inlining.recursions.get(node, 0) + 1 if regions else 0
    is_wide = function.cache and ev.inlining.recursions[node] > _RECURSIONS_BEFORE_STACKING
    is_deep = branches > _BRANCHES_BEFORE_STACKING
    may_stack = ev.can_replan and ev.plans.stacks_early
    if (is_wide or is_deep) and may_stack and stacked_calls.plan(ev, function):
        raise Replan
    mark = ev.checkpoint()
    try:
        result = inline(ev, function, arguments)
    except _Recursion as recursion:
        if regions or recursion.function.node is not node:
            raise
    else:
        _count_call(ev, function, mark.length)
        return result
    ev.rollback(mark)
    session.procedures.recursive.add(node)
    session.procedures.outlined.add(node)
    if function.parent is None and not ev.exits.handlers:
        result = call(ev, function, arguments)
        if result is not MUST_INLINE:
            return result
    session.procedures.outlined.discard(node)
    session.procedures.inline_only.setdefault(node, ())
    return inline_or_recurse(ev, function, arguments)


def _count_call(ev: State, function: Function, start: int) -> None:
    node = function.node
    if function.parent or function.source.is_library or node in ev.session.procedures.considered:
        return
    emitted = list(walk(seal(ev.body[start:]))) if len(ev.inlining.active) else []
    if len(emitted) < _HEAVY_STATEMENTS or not any(map(_is_heavy, emitted)):
        return
    count = ev.inlining.heavy_calls[node] = ev.inlining.heavy_calls.get(node, 0) + 1
    ev.undo.append(lambda: ev.inlining.heavy_calls.update({node: count - 1}))
    if count >= (3 if len(emitted) >= _LARGE_STATEMENTS else _CALLS_BEFORE_OUTLINING):
        ev.session.procedures.considered.add(node)
        ev.session.procedures.outlined.add(node)
        raise StartOver


def _is_heavy(statement: ir.Statement) -> bool:
    """A loop or a contraction, beside which losing fusion across the call costs little."""
    if isinstance(statement, ir.Compute) and statement.reduced:
        return isinstance(statement.value, Op) and statement.value.name == "mul"
    return isinstance(statement, ir.For | ir.While | ir.Call)


def call(ev: State, function: Function, arguments: Mapping[str, Value]) -> Value:
    """Call the function's procedure for these kinds of argument, or give `MUST_INLINE`."""
    is_recursive = function.node in ev.session.procedures.recursive
    if not is_recursive and function.node in ev.session.procedures.unfinished:
        ev.session.procedures.recursive.add(function.node)
        raise StartOver  # or this call would take the unfinished summary for the final one
    is_specialised = not (is_recursive or function.source.is_library)
    abstraction = Abstraction(ev.facts if is_specialised else None, is_recursive, ev.lists.tags)
    abstraction.is_for_people = ev.options.is_readable and not function.source.is_library
    if abstraction.is_for_people:
        abstraction.counts = _trip_counts(function.node)
    try:
        parameters = {name: abstraction.value(value, name) for name, value in arguments.items()}
    except CannotOutline:
        return MUST_INLINE
    summaries = ev.session.procedures.summaries
    is_hopeful = is_specialised and bool(ev.hopes.presets)
    key = (function.node, function.numba, is_hopeful, *abstraction.key)
    if function.source.is_library and (known := summaries.get(key)) and _can_fail(known):
        key += (ev.place,)  # its failures name the user's line, so each line needs its own
    if key not in summaries:
        ev.session.procedures.unfinished.append(function.node)
        try:
            _summarise(ev, key, function, parameters, abstraction)
        finally:
            ev.session.procedures.unfinished.pop()
    if (summary := summaries[key]) is None:
        return MUST_INLINE
    if not summary.returns and not summary.procedure.body:
        raise PathEnds  # a recursive call, before the paths that end the recursion are known
    values = dict(zip(summary.procedure.scalars, abstraction.scalars.values(), strict=True))
    if not all(ev.hope(substitute(guard, values)) for guard in summary.guards):
        return MUST_INLINE
    if ev.carries_identities and not _makes_its_containers(summary, abstraction):
        return MUST_INLINE
    return _emit_call(ev, summary, values, list(abstraction.buffers))


def _makes_its_containers(summary: Summary, abstraction: Abstraction) -> bool:
    """Whether each list and dict in the result is new, and is no other one there."""
    containers = _containers(summary.result)
    if any(each.is_frozen for each in containers):
        return False
    is_alone = len(containers) == 1 and not _containers(tuple(abstraction.containers))
    is_repeated = len({each.identity for each in containers}) < len(containers)
    return is_alone or not (is_repeated or any(each.is_copy for each in containers))


def _containers(value: Value) -> list[List | Dict]:
    found = parts_of(value)
    inside = [each for part in (found[1] if found else ()) for each in _containers(part)]
    return [value, *inside] if isinstance(value, List | Dict) else inside


def _trip_counts(node: py.FunctionDef) -> set[str]:
    """The names that a function uses only as the bounds of ranges."""
    calls = (x for x in py.walk(*node.body) if isinstance(x, py.Call) and x.func.text == "range")
    bounds = {bound for each in calls for bound in each.args[:2]}
    names = [each for each in py.walk(*node.body) if isinstance(each, py.Name)]
    return {each.id for each in names} - {each.id for each in names if each not in bounds}


def _can_fail(summary: Summary) -> bool:
    return any(isinstance(statement, ir.Check) for statement in walk(summary.procedure.body))


def _emit_call(ev: State, summary: Summary, values: dict[Var, Expr], given: list[Buffer]) -> Value:
    procedure, scalars = summary.procedure, tuple(values.values())

    lets = (each for each in procedure.body if isinstance(each, ir.Let) and not each.var.mutable)
    names = {each.value: each.var.name for each in lets}

    def here(value: Expr) -> Expr:
        return ev.facts.simplify(substitute(value, values))

    def extent(value: Expr) -> Expr:
        """The array is allocated before the procedure has tested its extents."""
        if ev.options.is_readable and value in names:
            ev.let(here(value), names[value])
        return as_extent(ev, python_int(here(value)))

    made = [ev.empty(map(extent, each.shape), each.dtype).buffer for each in summary.made]
    buffers = dict(zip(procedure.buffers, given + made, strict=True))
    ev.lists.tags.update((buffers[items], buffers[tags]) for items, tags in summary.tags)
    stem = procedure.name.rpartition(" ")[0] + "_" if ev.options.is_readable else ""
    results = tuple(Var(stem + each.name, each.dtype, mutable=True) for each in procedure.results)
    for result in results:
        ev.emit(ir.Let(result, None))
    ev.emit(ir.Call(procedure.name, tuple(buffers.values()), scalars, results))
    if not summary.returns:
        raise PathEnds
    values |= {own: ev.let(ours) for own, ours in zip(procedure.results, results, strict=True)}

    def rebuilt(value: Value) -> Value:
        if isinstance(value, View):
            shape, indices = tuple(map(here, value.shape)), tuple(map(here, value.indices))
            buffer = buffers.get(value.buffer, value.buffer)
            return replace(value, buffer=buffer, shape=shape, indices=indices)
        if isinstance(value, Scalar):
            types = {kind: here(condition) for kind, condition in value.other_types}
            return with_types(scalar(here(value.expr), value.weak), types)
        found = parts_of(value)
        if found:
            ev.note_copy(value := found[2]([rebuilt(part) for part in found[1]]))
        if isinstance(value, List | Dict):
            value.identity = ev.new_identity()
        return value

    return rebuilt(summary.result)


def _summarise(
    ev: State,
    key: tuple[Hashable, ...],
    function: Function,
    parameters: Mapping[str, Value],
    abstraction: Abstraction,
) -> None:
    """Evaluate the procedure, again and again if it calls itself, until its result settles."""
    summaries, node = ev.session.procedures.summaries, function.node
    doc = "" if function.source.is_library else node.docstring or ""
    head = ir.Procedure(
        ev.session.procedure_name(node.name),
        tuple(abstraction.buffers.values()),
        tuple(abstraction.scalars),
        (),
        doc=doc,
        order=tuple(parameters),
        is_library=function.source.is_library,
    )
    earlier = dict(summaries)
    assumed: Summary | None = Summary(head, None, (), (), returns=False)
    ev.session.procedures.unnamed |= abstraction.extents
    for _ in range(_ROUND_LIMIT):
        summaries.clear()
        summaries.update({**earlier, key: assumed})
        found = _evaluate(ev, function, parameters, abstraction, head)
        if found is None or assumed is None:
            break
        if not abstraction.is_recursive or _interface(found) == _interface(assumed):
            summaries[key] = found
            return
        assumed = found
    summaries.clear()
    summaries.update({**earlier, key: None})


def _evaluate(
    ev: State,
    function: Function,
    parameters: Mapping[str, Value],
    abstraction: Abstraction,
    head: ir.Procedure,
) -> Summary | None:
    presets = {
        name: {
            symbol: number
            for symbol, value in abstraction.scalars.items()
            if (number := evaluate(value, values)) is not None
        }
        for name, values in ev.hopes.presets.items()
    }
    inner = type(ev)(ev.session, ev.place, presets if abstraction.facts else {})
    reached = {sample.preset for sample in ev.known.samples}
    samples = tuple(sample for sample in inner.known.samples if sample.preset in reached)
    inner.known = replace(inner.known, samples=samples, speculative=ev.known.speculative)
    inner.calls = ev.calls if ev.in_library or function.source.is_library else (ev.place, *ev.calls)
    inner.lists.tags.update(abstraction.tags)
    for container in abstraction.containers:
        inner.note_copy(container)
    for condition in abstraction.assumes:
        inner.assume(condition)
    returned: _Returned | None
    result, returns = None, True
    try:
        with inner.entering(module_frame(inner, function.source)):
            result = inline(inner, function, parameters)
            returned = _Returned(inner, head)
            result = returned.value(result)
    except PathEnds:
        returned, returns = _Returned(inner, head), False
    except (CannotOutline, AlreadyReported, NeedCases):
        returned = None
    except Problem as problem:
        inner.report(problem)
        returned = None
    errors = [each for each in inner.diagnostics if each.severity == "error"]
    if returned is None or errors:
        ev.session.procedures.inline_only[function.node] = tuple(errors)
        return None
    ev.session.procedures.warnings += inner.diagnostics
    made = tuple(returned.made)
    for buffer in made:
        buffer.is_result = True
    body = (s for s in seal(inner.body) if not (isinstance(s, ir.Alloc) and s.buffer in made))
    procedure = replace(
        head,
        buffers=head.buffers + made,
        body=tuple(body),
        results=tuple(returned.results),
        assumes=(*abstraction.assumes, *inner.hopes.guards),
    )
    tags = tuple((each, inner.lists.tags[each]) for each in made if each in inner.lists.tags)
    return Summary(procedure, result, made, tuple(inner.hopes.guards), returns, tags)


class _Returned:
    """Sorts a procedure's result into arrays that the caller allocates and scalar results."""

    def __init__(self, ev: State, head: ir.Procedure) -> None:
        self.ev, self.head = ev, head
        self.made: dict[Buffer, None] = {}
        self.results: list[Var] = []

    def _is_known_before(self, *values: Expr) -> bool:
        known = {*self.head.scalars, *AXES}
        return all(variables(value) <= known for value in values)

    def _result(self, name: str, value: Expr) -> Var:
        self.results.append(result := Var(name, value.dtype, mutable=True))
        self.ev.emit(ir.Assign(result, value))
        return result

    def value(self, value: Value) -> Value:
        if isinstance(value, View):
            buffer = value.buffer
            if buffer.growable or buffer in self.ev.session.module_arrays:
                raise CannotOutline
            if not self._is_known_before(*buffer.shape, *value.shape, *value.indices):
                raise CannotOutline
            if buffer not in self.head.buffers and buffer.data is None:
                self.made |= dict.fromkeys(filter(None, (buffer, self.ev.lists.tags.get(buffer))))
            return value
        if isinstance(value, Scalar):
            if value.dtype == INT and self._is_known_before(value.expr) and not value.other_types:
                return value
            number = self._result("result", value.expr)
            flags = ((kind, self._result("result_type", flag)) for kind, flag in value.other_types)
            return Scalar(number, value.weak, tuple(flags))
        if (found := parts_of(value)) and not (class_of(value) or storage_of(value)):
            return found[2]([self.value(part) for part in found[1]])
        if value is None or is_number(value) or isinstance(value, str):
            return value
        raise CannotOutline
