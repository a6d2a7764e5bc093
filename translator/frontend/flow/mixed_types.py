"""Numbers whose type the run decides, such as `max(x[i], 0.0)` or a sum that starts at `0`.

Such a number has one value, kept in the dtype that holds it on every path, and a condition for
each other type that Python may give it. Most operations compute the same in all of them and pass
the conditions on, which are dead code unless they are asked for. An operation whose result shows
the difference, as the dtype of an array does, is evaluated for each case.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from ndport.translator.frontend.core.problems import UNDECIDED, NeedCases, Problem, unsupported
from ndport.translator.frontend.core.values import (
    LARGE_INTEGER,
    Choice,
    List,
    NumberType,
    Scalar,
    Value,
    View,
    dtype_of,
    expr_of,
    is_number,
    is_weak,
    type_of_number,
    types_of,
    with_types,
)
from ndport.translator.frontend.flow import no_axes, wide_integers
from ndport.translator.frontend.flow.cases import tried
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.python.storage.item_types import avoid_guesses
from ndport.translator.ir import ops
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import BOOL, FALSE, FLOAT, INT, Buffer, DType, Expr, Var
from ndport.translator.ir.facts import compare
from ndport.translator.ir.traverse import loads, read_expressions, variables, walk
from ndport.translator.precisions import is_half

Rule = Callable[[Sequence[Value], Mapping[str, Value]], Value]
Types = Mapping[Scalar, NumberType]

_MOST_CASES = 9
_COMPARISONS = tuple(f"operator.{name}" for name in ("eq", "ne", "lt", "le", "gt", "ge"))
_ARITHMETIC = ("operator.", "numpy.", "scipy.", "ndarray.", "ufunc.")
_SEEING = ("isinstance", "type", "hasattr", "abs", "round", "pow", "divmod")
_BLIND = ("operator.truth", "operator.index", "operator.getitem")
# These give a float the value that they give the integer that it holds.
_SAME_FOR_FLOATS = {
    *(f"operator.{name}" for name in ("add", "sub", "mul", "neg", "pos", "iadd", "isub", "imul")),
    *(f"operator.{name}" for name in ("pow", "ipow")),
    *(f"numpy.{name}" for name in ("abs", "absolute", "square", "minimum", "maximum", "clip")),
    *("numpy.sign", "numpy.floor", "numpy.ceil", "numpy.where", "builtins.abs", "builtins.round"),
}
_SIGNS = ("operator.neg", "operator.pos", "builtins.abs", "numpy.abs", "numpy.absolute")
_PRODUCTS = (*(f"operator.{name}" for name in ("mul", "imul", "pow", "ipow")), "numpy.square")
_SCALING = ("operator.truediv", "operator.itruediv", "numpy.sqrt")
_BITWISE = [f"operator.{name}" for name in ("and_", "or_", "xor", "iand", "ior", "ixor")]
_SUMS = ("operator.add", "operator.sub", "operator.iadd", "operator.isub", "operator.neg")


def can_tell(path: str) -> bool:
    """Whether the function of this name can depend on a number's type, and not only its value."""
    is_seeing = path.startswith("builtins.") and path.removeprefix("builtins.") in _SEEING
    return is_seeing or (path.startswith(_ARITHMETIC) and path not in _BLIND)


def settled(ev: State, number: Scalar) -> Value:
    """The number without those of its types that the facts rule out."""
    kept = {}
    for kind, condition in number.other_types:
        holds = _decide(ev, condition)
        if holds and not (kind.is_guess or kind.is_array or kind.is_wide):
            return _as_type(number, kind)
        if holds is not False:
            kept[kind] = condition
    return replace(number, other_types=tuple(kept.items()))


def _decide(ev: State, condition: Expr) -> bool | None:
    holds = ev.facts.decide(condition)
    return ev.facts.decide(compare("eq", ops.cast(condition, INT), 1)) if holds is None else holds


def _as_type(number: Scalar, kind: NumberType) -> Scalar:
    return Scalar(ops.cast(number.expr, kind.dtype), kind.weak and not kind.is_wide)


def _exclude(ev: State, kind: NumberType, condition: Expr) -> None:
    """Returns only if the number is known not to have this type from now on."""
    if kind.is_guess:
        for dtype in ev.lists.mixed:
            avoid_guesses(ev, dtype)
        raise unsupported(
            "depending on the type of an item of a run-time list that holds several types",
            "convert the items with float(...) or int(...) as they are stored",
        )
    if not ev.hope(ops.negate(condition)):
        cases = [frozenset([0]), frozenset([1])]
        raise NeedCases("the type of this number", ops.cast(condition, INT), cases, False)
    ev.assume(ops.negate(condition))


def call(
    ev: State, path: str, rule: Rule, args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    """Apply a rule that `can_tell`, to arguments of which some may have several types."""
    given = (tuple(args), tuple(keywords.values()))
    if not any(each.other_types for each in _scalars(given)):
        return rule(args, keywords)
    if has_marks(given):
        return call(ev, path, rule, *without_marks(ev, rule, args, keywords))
    if wide := next((x for x in _scalars(given) if wide_integers.condition_of(x) != FALSE), None):
        return _with_wide(ev, path, rule, given[0], keywords, wide)
    given = _mapped(ev, given, lambda each: settled(ev, each))
    mixed = [each for each in dict.fromkeys(_scalars(given)) if each.other_types]

    def apply(types: Types) -> Value:
        def typed(number: Scalar) -> Value:
            return _as_type(number, types[number]) if number in types else _plain(number)

        positional, named = _mapped(ev, given, typed)
        return rule(positional, dict(zip(keywords, named, strict=True)))

    cases = [] if _is_decided_by_others(path, given, mixed) else list(_cases(mixed))
    if len(cases) > _MOST_CASES:
        _exclude(ev, *mixed[0].other_types[0])
        return call(ev, path, rule, args, keywords)
    outcomes = [
        (condition, types, _tried(ev, condition, apply, types)) for condition, types in cases
    ]
    mark = ev.checkpoint()
    try:
        result = apply({})
    except Problem as problem:
        if not (mixed and problem.exception):
            raise
        # Another type may be allowed where its own is not.
        ev.rollback(mark)
        _exclude(ev, *mixed[0].other_types[0])
        return call(ev, path, rule, args, keywords)
    is_array = has_marks(result)
    result = result if is_array else _plain(result)
    apart: list[tuple[Expr, Types, Value]] = []
    for condition, types, (other, body) in outcomes:
        if _differs_in_width(ev, path, given, types, result, other) and not ev.keeps("widths"):
            apart.append((condition, types, other))
        elif _shows(ev, path, given, types, result, other) or _has_hidden_check(given, body):
            ev.rollback(mark)
            number, kind = next(iter(types.items()))
            _exclude(ev, kind, dict(number.other_types)[kind])
            return call(ev, path, rule, args, keywords)
    tests = [
        (condition, _checks(path, given, types, body)) for condition, types, (_, body) in outcomes
    ]
    ev.body[mark.length : mark.length] = (
        ir.If(condition, body, origins=(ev.place,)) for condition, body in tests if body
    )
    for condition, types, (other, _) in outcomes:
        if body := _exactness(ev, path, given, types, result, other):
            ev.emit(ir.If(condition, body))
    if is_array:
        return result
    if path in _COMPARISONS and isinstance(result, Scalar):
        result = _compared_by_case(result, given, outcomes)
    result = _merged(path, result, [(c, types, other) for c, types, (other, _) in outcomes], given)
    return _in_each_width(ev, result, apart, apply) if apart else result


def _with_wide(
    ev: State,
    path: str,
    rule: Rule,
    args: tuple[Value, ...],
    keywords: Mapping[str, Value],
    number: Scalar,
) -> Value:
    def case(apply: Rule, taken: Scalar) -> Value:
        given = args, tuple(keywords.values())
        positional, named = _mapped(ev, given, lambda each: taken if each == number else each)
        return call(ev, path, apply, positional, dict(zip(keywords, named, strict=True)))

    usual = partial(case, rule, wide_integers.unmarked(number))
    is_pythons = path.startswith(("operator.", "builtins.")) and path != "operator.setitem"
    if not (is_pythons and any(each is number for each in args)):
        return usual()
    apply = partial(wide_integers.call, ev, path, rule)
    wide = partial(case, apply, wide_integers.known_wide(number))
    return ev.choose(wide_integers.condition_of(number), wide, usual)


def _in_each_width(
    ev: State,
    usual: Value,
    cases: Sequence[tuple[Expr, Types, Value]],
    apply: Callable[[Types], Value],
) -> Value:
    """One number in the widest of the cases' types, with the value that its own case computes."""
    dtype = np.result_type(dtype_of(usual), *(dtype_of(other) for _, _, other in cases))
    value = ev.variable("", ops.cast(expr_of(usual), dtype))
    for condition, types, _ in cases:
        with ev.when(condition):
            ev.emit(ir.Assign(value, ops.cast(expr_of(apply(types)), dtype)))
    return with_types(
        Scalar(ev.let(value), is_weak(usual) and dtype == dtype_of(usual)), types_of(usual)
    )


def has_marks(given: Value) -> bool:
    return any(kind.is_array for each in _scalars(given) for kind, _ in each.other_types)


def without_marks(
    ev: State, rule: Rule, args: Sequence[Value], keywords: Mapping[str, Value]
) -> tuple[Sequence[Value], Mapping[str, Value]]:
    """The arguments as mere numbers, after a test that no 0-D array among them would show."""
    given, arrays = (tuple(args), tuple(keywords.values())), list[View]()
    condition = ops.any_of(*map(no_axes.condition_of, _scalars(given)))

    def changed(change: Callable[[Scalar], Value]) -> tuple[Sequence[Value], Mapping[str, Value]]:
        positional, named = _mapped(ev, given, change)
        return positional, dict(zip(keywords, named, strict=True))

    def as_array(number: Scalar) -> Value:
        if no_axes.condition_of(number) == FALSE:
            return _plain(number)
        arrays.append(ev.tabulate((), lambda _: number.expr))
        return arrays[-1]

    of_numbers, _ = tried(ev, condition, lambda: rule(*changed(_plain)))
    of_arrays, _ = tried(ev, condition, lambda: rule(*changed(as_array)))
    if no_axes.shows(of_numbers, of_arrays, arrays):
        no_axes.require_number(ev, condition)
    return changed(no_axes.unmarked)


def call_with_integers(
    ev: State, rule: Rule, args: Sequence[Value], keywords: Mapping[str, Value]
) -> Value:
    """Apply a rule such as `range` to a float that is an integer on some paths."""
    if has_marks(tuple(args)):
        args, keywords = without_marks(ev, rule, args, keywords)
    if not any(each.other_types and each.dtype.kind in "fc" for each in _scalars(tuple(args))):
        return rule(args, keywords)
    mark = ev.checkpoint()
    try:
        return rule(args, keywords)
    except Problem as problem:
        if problem.exception not in ("TypeError", "IndexError") and UNDECIDED not in problem.text:
            raise
    ev.rollback(mark)
    args = _mapped(ev, tuple(args), lambda each: settled(ev, each))
    for number in _scalars(args):
        for kind, condition in number.other_types:
            if kind.dtype.kind in "biu" and not kind.is_guess:
                _exclude(ev, kind, condition)
    return rule(args, keywords)


def _scalars(value: Value) -> Iterator[Scalar]:
    return (each for each in _operands(value) if isinstance(each, Scalar))


def _operands(value: Value) -> Iterator[Value]:
    if type(value) in (tuple, List):
        for item in value:
            yield from _operands(item)
    elif isinstance(value, View) or is_number(value):
        yield value


def _mapped(ev: State, value: Value, change: Callable[[Scalar], Value]) -> Value:
    if isinstance(value, Scalar):
        return change(value) if value.other_types else value
    if type(value) in (tuple, List) and any(each.other_types for each in _scalars(value)):
        items = [_mapped(ev, item, change) for item in value]
        return tuple(items) if isinstance(value, tuple) else ev.new_list(items)
    return value


def _plain(value: Value) -> Value:
    return Scalar(value.expr, value.weak) if isinstance(value, Scalar) else value


def _is_decided_by_others(path: str, given: Value, mixed: Sequence[Scalar]) -> bool:
    """Whether an operator converts each type alike, which spares the usual case any trial."""
    if not path.startswith("operator."):
        return False
    if path == "operator.setitem":
        return bool(dtype_of(given[0][0]).kind not in "iu")
    operands = (x for x in _operands(given) if not (isinstance(x, Scalar) and x.other_types))
    fixed = [x for x in operands if not is_weak(x)]
    kinds = [kind for number in mixed for kind in types_of(number)]
    return any(
        all(np.result_type(dtype_of(x), k.example) == dtype_of(x) for k in kinds) for x in fixed
    )


def _cases(mixed: Sequence[Scalar]) -> Iterator[tuple[Expr, Types]]:
    """Each way in which some of the numbers have another type than their own."""
    every = product(*(types_of(number).items() for number in mixed))
    for _, chosen in zip(range(_MOST_CASES + 2), every, strict=False):
        pairs = zip(mixed, chosen, strict=True)
        types = {number: kind for number, (kind, _) in pairs if kind != type_of_number(number)}
        if types:
            yield ops.all_of(*(condition for _, condition in chosen)), types


def _tried(
    ev: State, condition: Expr, apply: Callable[[Types], Value], types: Types
) -> tuple[Value, ir.Body]:
    """The result in one case, or the problem with it, and the statements that it would take."""
    result, body = tried(ev, condition, lambda: apply(types))
    if is_number(result) and is_weak(result) and dtype_of(result) == INT:
        body.append(ir.Let(Var("", INT, mutable=True), expr_of(result), origins=(ev.place,)))
    return result, tuple(body)


def _checks(path: str, given: Value, types: Types, body: ir.Body) -> ir.Body:
    """Those statements of a case that tell whether Python raises in it."""
    if any(isinstance(each, View) for each in _operands(given)) and path != "operator.setitem":
        return ()
    may_overflow = path not in _SUMS or not _adds_to_zero(path, given, types)
    kept = tuple(
        each
        for each in _without_own_arrays(body)
        if isinstance(each, ir.Check)
        or (isinstance(each, ir.Let) and (may_overflow or not each.var.mutable))
    )
    tests = (not isinstance(each, ir.Let) or each.var.mutable for each in kept)
    return kept if any(tests) else ()


def _terms(given: Value, types: Types) -> list[Value]:
    """The operands that are not known to be zero in this case."""
    return [x for x in _operands(given) if not (x in types and types[x].is_zero)]


def _adds_to_zero(path: str, given: Value, types: Types) -> bool:
    """Whether a sum in Python's integers has a single term, and that fits in 64 bits."""
    terms = _terms(given, types)
    if all(type(x) in (int, bool) and abs(x) < LARGE_INTEGER for x in terms):
        return True
    return path.endswith("add") and len(terms) == 1 and terms[0] in types


def _compared_by_case(
    result: Scalar, given: Value, outcomes: Sequence[tuple[Expr, Types, tuple[Value, ir.Body]]]
) -> Scalar:
    """NumPy rounds an integer that it compares with a float, and Python does not."""
    if {dtype_of(x) for x in _operands(given)} != {INT, FLOAT}:
        return result
    holds = result.expr
    for condition, types, (other, body) in outcomes:
        is_certain = not any(kind.is_guess for kind in types.values())
        if is_certain and is_number(other) and is_weak(other) and not body:
            holds = ops.select(condition, expr_of(other), holds)
    return replace(result, expr=holds)


def _exactness(
    ev: State, path: str, given: Value, types: Types, result: Value, other: Value
) -> ir.Body:
    """The test that a float still holds a sum of integers, which may double at each trip."""
    if not (path in _SUMS and isinstance(result, Scalar) and isinstance(other, Scalar)):
        return ()
    terms = [x for x in _terms(given, types) if isinstance(x, Scalar)]
    is_guess = any(kind.is_guess for kind in types.values())
    if is_guess or len(terms) < 2 or (result.dtype.kind, other.dtype.kind) != ("f", "i"):
        return ()
    limit = ops.const(2 ** (np.finfo(result.dtype).nmant + 1), result.dtype)
    text = "this integer shares a name with floats, and has more digits than they hold"
    failure = ir.Failure(ev.place, "OverflowError", text)
    is_exact = ops.op("lt", ops.op("abs", result.expr), limit)
    return (ir.Check(is_exact, failure, origins=(ev.place,)),) if ev.options.checked else ()


def _without_own_arrays(body: ir.Body) -> Iterator[ir.Statement]:
    """The statements that depend on no array that the body makes."""
    lost: set[Var | Buffer] = set()
    for each in body:
        read = (
            symbol
            for value in read_expressions(each)
            for symbol in (*variables(value), *(load.buffer for load in loads(value)))
        )
        if isinstance(each, ir.Alloc):
            lost.add(each.buffer)
        elif lost.isdisjoint(read):
            yield each
        elif isinstance(each, ir.Let):
            lost.add(each.var)


def _has_hidden_check(given: Value, body: ir.Body) -> bool:
    """Whether a case may raise at a test that `_checks` cannot take along."""
    if any(isinstance(each, View) for each in _operands(given)):
        return False
    plain = sum(isinstance(each, ir.Check) for each in _without_own_arrays(body))
    return plain < sum(isinstance(each, ir.Check) for each in walk(body))


def _is_large(given: Value, types: Types) -> bool:
    literals = (each for each in _operands(given) if type(each) is int)
    return any(kind.is_large for kind in types.values()) or any(
        abs(x) >= LARGE_INTEGER for x in literals
    )


def _differs_in_width(
    ev: State, path: str, given: Value, types: Types, result: Value, other: Value
) -> bool:
    """Whether a case is known at run time, and shows only since its floats have another width."""
    if not (isinstance(result, Scalar) and is_number(other)) or any(
        kind.is_guess for kind in types.values()
    ):
        return False
    are_floats = result.dtype.kind == dtype_of(other).kind in "fc" and not has_marks(result)
    return (are_floats or path in _COMPARISONS) and _shows(ev, path, given, types, result, other)


def _shows(ev: State, path: str, given: Value, types: Types, result: Value, other: Value) -> bool:
    """Whether a case differs from the usual one by more than the type of a number."""
    if isinstance(other, Problem | Choice) or isinstance(result, Choice):
        return True
    if path in _COMPARISONS:
        usual, unusual = (_common_dtype(given, each) for each in ({}, types))
        is_narrow = any(each == np.float32 or is_half(each) for each in (usual, unusual))
        return usual != unusual and is_narrow and not _is_rounded(ev, usual)
    if is_number(result) and is_number(other):
        if not isinstance(result, Scalar):
            return bool(result != other)
        own, its = dtype_of(result), dtype_of(other)
        if has_marks(result):
            return own != its
        if own.kind in "fc" and its.kind in "biu":
            return path not in _SAME_FOR_FLOATS or not _stays_small(path, given, types)
        if path == "builtins.round" and len(list(_operands(given))) > 1:
            return True  # Python rounds the exact value, and NumPy a scaled one
        if not {own.kind, its.kind} <= {"f", "c"}:
            return own != its and not (its == BOOL and path in _BITWISE)
        is_exact = path in _SIGNS or _gives_zero(path, given, types)
        return (
            ops.real_dtype(own) != ops.real_dtype(its) and not is_exact and not _is_rounded(ev, own)
        )
    if isinstance(result, View) and isinstance(other, View):
        are_floats = result.dtype.kind == other.dtype.kind in "fc"
        return result.dtype != other.dtype and not (are_floats and _is_rounded(ev, result.dtype))
    if type(result) in (tuple, List) and type(other) is type(result):
        pairs = zip(result, other, strict=False)
        return any(_shows(ev, path, given, types, *pair) for pair in pairs)
    return isinstance(result, type | np.dtype) and result != other


def _is_rounded(ev: State, usual: DType) -> bool:
    """An fp32 build takes a Python float that shares a name with a float32 for one."""
    return ev.session.signature.precision == "fp32" and usual in (np.float32, np.complex64)


def _stays_small(path: str, given: Value, types: Types) -> bool:
    """Whether a case in integers neither wraps around nor passes what a float holds."""
    if _gives_zero(path, given, types):
        return True
    return path not in _PRODUCTS and all(
        not types[x].is_large if x in types else type(x) in (int, bool) and abs(x) < LARGE_INTEGER
        for x in _operands(given)
    )


def _gives_zero(path: str, given: Value, types: Types) -> bool:
    """Whether a case gives the same in every type, as it scales the zero that a sum starts at."""
    operands = list(_operands(given))
    zeros = [at for at, x in enumerate(operands) if x in types and types[x].is_zero]

    def fits_any_float(x: Value) -> bool:
        if isinstance(x, Scalar):
            return x in types or x.dtype.kind in "biu"
        is_short = any(is_half(dtype_of(each)) for each in operands)
        return is_number(x) and bool(1e-4 < abs(x) < 1e4 if is_short else 1e-30 < abs(x) < 1e30)

    if not (zeros and all(map(fits_any_float, operands))):
        return False
    if path.endswith("pow"):
        return zeros == [0] and not isinstance(operands[1], Scalar) and operands[1].real > 0
    return path in (*_PRODUCTS, *_SIGNS) or (path in _SCALING and zeros[0] == 0)


def _common_dtype(given: Value, types: Types) -> DType:
    def example(x: Value) -> Value:
        if isinstance(x, View):
            return x.dtype
        return types.get(x, type_of_number(x)).example

    return np.result_type(*map(example, _operands(given)))


def _merged(
    path: str, result: Value, cases: Sequence[tuple[Expr, Types, Value]], given: Value
) -> Value:
    if type(result) is tuple:
        return tuple(
            _merged(path, part, [(c, t, other[at]) for c, t, other in cases if other], given)
            for at, part in enumerate(result)
        )
    if is_number(result) and not isinstance(result, Scalar):
        kinds = {type_of_number(other)[:2] for _, _, other in cases if is_number(other)}
        if kinds - {type_of_number(result)[:2]}:
            result = Scalar(expr_of(result), is_weak(result))
    if not isinstance(result, Scalar):
        return result
    found: dict[NumberType, Expr] = {}
    for condition, types, other in cases:
        if is_number(other):
            kind = type_of_number(other)
            kind = kind._replace(
                is_large=kind.weak and kind.dtype == INT and _is_large(given, types),
                is_zero=_gives_zero(path, given, types),
                is_guess=any(each.is_guess for each in types.values()),
            )
            found[kind] = ops.any_of(found.get(kind, FALSE), condition)
    if result.dtype.kind == "f" and _may_negate_zero(path, given):
        # An integer has no -0.0, which adding 0.0 takes away.
        is_whole = ops.any_of(*(found[kind] for kind in found if kind.dtype.kind in "iu"))
        unsigned = ops.op("add", result.expr, ops.const(0, result.dtype))
        result = replace(result, expr=ops.select(is_whole, unsigned, result.expr))
    return with_types(result, found)


def _may_negate_zero(path: str, given: Value) -> bool:
    if path not in ("operator.mul", "operator.imul"):
        return path == "operator.neg"
    left, right = given[0]
    return left != right and not any(type(x) is int and x > 0 for x in (left, right))
