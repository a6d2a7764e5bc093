"""The `match` statement."""

from collections.abc import Sequence

from ndport.translator.frontend.core.problems import invalid, unsupported
from ndport.translator.frontend.core.values import Class, List, Record, Value, describe, scalar
from ndport.translator.frontend.evaluator import access, protocols
from ndport.translator.frontend.evaluator.loops import condition_of
from ndport.translator.frontend.evaluator.names import in_this_case
from ndport.translator.frontend.flow.branches import branch
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.objects.members import find
from ndport.translator.frontend.python.storage.stored_lists import is_run_time_list
from ndport.translator.ir import ops
from ndport.translator.ir.expressions import FALSE, TRUE, Expr
from ndport.translator.syntax import nodes as py

Captures = list[tuple[py.Expr, Value]]


def run_match(ev: State, node: py.Match) -> None:
    subject, live = ev.evaluate(node.subject), ev.frame.liveness.after[node]

    def run_from(cases: Sequence[py.Case]) -> None:
        if not cases:
            return
        case, captures = cases[0], Captures()
        holds = _matches(ev, case.pattern, subject, captures)

        def bind() -> None:
            for target, value in captures:
                ev.assign(target, value)

        def passes(guard: py.Expr) -> Value:
            bind()
            return scalar(condition_of(ev, guard), weak=True)

        def run_body() -> None:
            bind()
            ev.run(case.body)

        if guard := case.guard:
            holds = protocols.truth(ev, branch(ev, holds, lambda: passes(guard), lambda: False))
        branch(ev, holds, run_body, lambda: run_from(cases[1:]), live)

    run_from(node.cases)


def _matches(ev: State, pattern: py.Pattern, value: Value, captures: Captures) -> Expr:
    if pattern.target:
        captures.append((pattern.target, value))
    if pattern.kind == "as":
        return _matches(ev, pattern.parts[0], value, captures) if pattern.parts else TRUE
    value = in_this_case(ev, value)
    if pattern.kind in ("==", "is") and pattern.value:
        wanted = ev.evaluate(pattern.value)
        return protocols.truth(ev, protocols.compare(ev, pattern.kind, value, wanted))
    if pattern.kind == "or":
        if any(isinstance(x, py.Pattern) and x.target for x in py.walk(*pattern.parts)):
            raise unsupported("a name in an alternative of `|`", "write one `case` for each")
        return ops.any_of(*(_matches(ev, each, value, captures) for each in pattern.parts))
    if pattern.kind == "mapping":
        raise unsupported("a mapping as a pattern", "use `if key in mapping`")
    items = (_items if pattern.kind == "sequence" else _attributes)(ev, pattern, value)
    if items is None:
        return FALSE
    pairs = zip(pattern.parts, items, strict=True)
    return ops.all_of(*(_matches(ev, part, item, captures) for part, item in pairs))


def _items(ev: State, pattern: py.Pattern, value: Value) -> list[Value] | None:
    if is_run_time_list(value) or (
        isinstance(value, Record) and value.kind in ("deque", "long tuple")
    ):
        raise unsupported("matching a sequence of run-time length", "test its `len`")
    if not (isinstance(value, tuple | List) or getattr(value, "is_tuple", False)):
        return None
    items, count = ev.items(value), len(pattern.parts)
    star = next((n for n, part in enumerate(pattern.parts) if part.is_starred), None)
    if star is None or len(items) < count - 1:
        return items if len(items) == count else None
    end = len(items) - (count - 1 - star)
    return [*items[:star], ev.new_list(items[star:end]), *items[end:]]


def _attributes(ev: State, pattern: py.Pattern, value: Value) -> list[Value] | None:
    assert pattern.value
    cls = ev.evaluate(pattern.value)
    if not ev.call("builtins.isinstance", value, cls):
        return None
    count = len(pattern.parts) - len(pattern.keywords)
    if not isinstance(cls, Class):
        if count > 1 or (count and cls not in (bool, int, float, str, tuple, list, dict)):
            raise unsupported(f"this pattern for {describe(value)}", "name the attributes")
        return [value] * count + [access.get_attribute(ev, value, x) for x in pattern.keywords]
    order = value.names if isinstance(value, Record) else find(cls.mro, "__match_args__")
    if count and (not isinstance(order, tuple) or len(order) < count):
        raise invalid("TypeError", f"`{cls.name}` has fewer positions", "name the attributes")
    names = (*(order[:count] if count else ()), *pattern.keywords)
    return [access.get_attribute(ev, value, name) for name in names]
