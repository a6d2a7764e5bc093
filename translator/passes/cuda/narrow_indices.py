"""Lets a kernel compute its indices in 32 bits, in the calls whose sizes allow that.

A card takes two to four instructions and two registers for what it does in 64 bits. So a kernel
becomes a template on the type of its sizes and counters, and the host picks one at each launch.

Each integer that is computed from those alone is bounded by a polynomial in the magnitudes of the
kernel's sizes. The host tests one that bounds them all against 10**9, which leaves room for a
thread's last stride. An integer that is loaded or assigned keeps its 64 bits, and so widens every
sum and product that it is in.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import prod

from ndport.translator.analyses.nests import is_short
from ndport.translator.ir import sizes, traverse
from ndport.translator.ir.device import (
    POINTS,
    Coordinate,
    Kernel,
    Launch,
    OpenTally,
    OwnRow,
    Reach,
    Strided,
    Tile,
    builtin,
)
from ndport.translator.ir.expressions import INT, Const, Expr, Monomial, Op, Select, Size, Var
from ndport.translator.ir.statements import Assign, Body, For, Let, Program, Statement, While
from ndport.translator.passes.common.rewriting import rebuild
from ndport.translator.passes.cuda.estimates import CardEstimates
from ndport.translator.passes.machine import Candidates, Card

_LIMIT = 10**9  # as in the routine `launch_either`
_LONGEST_STEP = 64
_BITWISE = ("bitand", "bitor", "bitxor", "invert", "shl", "shr")


def narrow_indices(program: Program) -> Program:
    kernels = {each.name: each for each in program.procedures if isinstance(each, Kernel)}
    estimates, narrow = CardEstimates(program), dict[str, frozenset[Var]]()

    def change(launch: Statement) -> Body:
        if not isinstance(launch, Launch) or not (kernel := kernels[launch.procedure]).spread:
            return (launch,)
        statements = list(_with_phases(kernel.body, kernels))
        is_large = prod(map(estimates.value, launch.points)) >= Card.narrowed_points
        if not (is_large and _pays(kernel, statements, kernels)):
            return (launch,)
        bounds = _Bounds(kernel, statements)
        reach = bounds.reach()
        if reach is None or _typical(reach, estimates) >= _LIMIT:
            return (launch,)
        phases = (each.procedure for each in statements if isinstance(each, Launch))
        narrow.update(dict.fromkeys((kernel.name, *phases), frozenset(bounds.of_variables)))
        return (replace(launch, reach=reach),)

    procedures = [
        each if each.name in kernels else replace(each, body=rebuild(each.body, change))
        for each in program.procedures
    ]
    marked = (
        replace(each, narrow=narrow.get(each.name, frozenset()))
        if isinstance(each, Kernel)
        else each
        for each in procedures
    )
    return replace(program, procedures=tuple(marked))


def _with_phases(body: Body, kernels: dict[str, Kernel]) -> Iterator[Statement]:
    """A phase's parameters are the very variables of its kernel."""
    for statement in traverse.walk(body):
        yield statement
        if isinstance(statement, Launch):
            yield from traverse.walk(kernels[statement.procedure].body)


def _pays(kernel: Kernel, statements: list[Statement], kernels: dict[str, Kernel]) -> bool:
    """It does where indices are much of the work: beside narrow elements, divisions or searches."""
    phases = (kernels[each.procedure] for each in statements if isinstance(each, Launch))
    if len(statements) > Card.narrowed_statements or any(map(_walks_along, (kernel, *phases))):
        return False
    return (
        not _is_on_threads(kernel)
        or any(isinstance(each, Coordinate | While) for each in statements)
        or any(each.dtype.itemsize < INT.itemsize for each in traverse.elements(kernel.body))
    )


def _is_on_threads(kernel: Kernel) -> bool:
    return kernel.spread is not None and kernel.spread.mapping == "threads"


def _walks_along(kernel: Kernel) -> bool:
    """Whether each thread has a long loop, in which nvcc steps a pointer only if that is wide."""
    loops = (each for each in traverse.walk(kernel.body) if isinstance(each, For))
    own = (each for each in loops if not isinstance(each.schedule, Strided | Tile))
    return _is_on_threads(kernel) and not all(is_short(each, Card.few_points) for each in own)


def _typical(reach: Reach, estimates: CardEstimates) -> int:
    return sum(
        factor * prod(abs(estimates.value(each)) + reach.margin for each in monomial)
        for monomial, factor in reach.terms
    )


def _largest(bounds: Iterable[Expr]) -> Expr:
    terms: dict[Monomial, int] = {}
    for monomial, factor in (term for bound in bounds for term in sizes.terms(bound).items()):
        terms[monomial] = max(factor, terms.get(monomial, 0))
    return sizes.from_terms(terms)


class _Bounds:
    """In a bound, a size stands for its magnitude or 1, whichever is greater."""

    def __init__(self, kernel: Kernel, statements: list[Statement]) -> None:
        self._statements = statements
        elements = set(traverse.elements(tuple(statements)))
        self._offsets = [sizes.flat_index(x.buffer.shape, x.indices) for x in elements]
        loops = (each for each in statements if isinstance(each, For))
        places = (*self._offsets, *(x for loop in loops for x in (loop.start, loop.stop)))
        wanted = frozenset[Var]().union(*map(traverse.variables, places))
        wanted -= {each.var for each in statements if isinstance(each, Assign)}
        self.of_variables: dict[Var, Expr] = {
            var: var for var in kernel.scalars if var.dtype == INT and var in wanted
        }
        for statement in statements:
            if isinstance(statement, For | Let) and (bound := self._of_declared(statement)):
                self.of_variables[statement.var] = bound

    def _of_declared(self, statement: For | Let) -> Expr | None:
        match statement:
            case Coordinate(span=span):
                return self._of_all(span)
            case Let(var, value):
                is_fixed = var.dtype == INT and not var.mutable
                return self.of(value) if is_fixed and value is not None else None
            case For(_, start, _, _, schedule=Tile(end=end)):
                return self._of_all((start, end))
        start, step = statement.start, statement.step
        if isinstance(statement.schedule, Strided):  # the first trip of any worker is in the nest's
            start = sizes.from_terms(
                {m: k for m, k in sizes.terms(start).items() if not _is_place(m)}
            )
        ((monomial, factor), *others) = sizes.terms(step).items()
        if others or abs(factor) > _LONGEST_STEP or not all(map(_is_builtin, monomial)):
            return None
        ends = sizes.candidates("max" if statement.descending else "min", statement.stop)
        return self._of_all((start, min(ends, key=lambda end: len(sizes.terms(end)))))

    def _of_all(self, values: Iterable[Expr]) -> Expr | None:
        bounds = [self.of(each) for each in values]
        return None if None in bounds else _largest(each for each in bounds if each)

    def of(self, value: Expr) -> Expr | None:
        """None only for a value that is printed in 64 bits, or for one of bits."""
        match value:
            case Const(int(number)):
                return sizes.size(min(max(abs(number), 1), _LIMIT))
            case Var():
                return self.of_variables.get(value)
            case Size() if None not in map(self.of, sizes.atoms(value)):
                return self._of_parts(value)
            case Op("min" | "max", args):
                return self._of_all(args)
            case Select(_, then, otherwise):
                return self._of_all((then, otherwise))
            case Op("quot" | "floordiv", (dividend, divisor)) if self.of(divisor):
                return self.of(dividend)
            case Op("rem" | "mod", (dividend, divisor)) if self.of(dividend):
                return self.of(divisor)
            case Op(name, ()) if name == POINTS:
                return sizes.size(max(Candidates.points))
        return None

    def _of_parts(self, value: Expr) -> Expr:
        """Of all the sums and products of its narrow atoms."""
        terms = (
            sizes.mul(min(abs(factor), _LIMIT), *(self.of(atom) or 1 for atom in monomial))
            for monomial, factor in sizes.terms(value).items()
        )
        return sizes.add(*terms)

    def reach(self) -> Reach | None:
        values = (value for each in self._statements for value in _printed_values(each))
        parts = {part for value in values for part in traverse.subexpressions(value)}
        of_bits = (each for each in parts if isinstance(each, Op) and each.name in _BITWISE)
        if any(each.dtype == INT and self._of_all(each.args) for each in of_bits):
            return None
        sums = (*self._offsets, *(part for part in parts if isinstance(part, Size)))
        bound = _largest((*self.of_variables.values(), *map(self._of_parts, sums)))
        return _with_margin(bound)


def _printed_values(statement: Statement) -> Iterator[Expr]:
    yield from traverse.read_expressions(statement)
    match statement:
        case OwnRow(count=count, start=start, total=total):
            yield from (count, start, total)
        case OpenTally(parent=parent):
            yield sizes.mul(*parent.shape)


def _is_builtin(value: Expr) -> bool:
    return isinstance(value, Op) and not value.args


def _is_place(monomial: Monomial) -> bool:
    return any(_is_builtin(atom) and atom != builtin(POINTS) for atom in monomial)


def _with_margin(bound: Expr) -> Reach | None:
    """The highest terms alone, with enough added to each size that they cover the others."""
    terms = sizes.terms(bound)
    kept: dict[Monomial, int] = {}
    margin = 1
    for monomial in sorted(terms, key=lambda each: (-len(each), [*map(sizes.order, each)])):
        higher = (m for m in kept if all(monomial.count(x) <= m.count(x) for x in monomial))
        if (cover := next(higher, None)) is None:
            kept[monomial] = terms[monomial]
        else:
            needed = (terms[monomial] / kept[cover]) ** (1 / (len(cover) - len(monomial)))
            margin = max(margin, int(needed) + 1)
    return Reach(tuple(kept.items()), margin) if any(kept) else None
