"""Which axes of a captured call share a size: only those that the code needs to be equal."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ndport.translator.frontend.kernel import evaluate_kernel
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import Expr
from ndport.translator.ir.inequalities import relation
from ndport.translator.ir.statements import Call, Check, If, Program
from ndport.translator.ir.traverse import subexpressions, substitute, variables, walk
from ndport.translator.options import Options
from ndport.translator.signature import Signature, abi_order

_LETTERS = "NMKLPQRS"


def with_needed_sizes(signature: Signature, text: str) -> Signature:
    """`signature` has a size for each axis, and its source holds `text`.

    If it translates only with one size for all axes of equal length, they get one.
    """
    lengths = _lengths(signature)
    while (program := _evaluated(signature)) and (ties := _ties(program, lengths)):
        signature = _renamed(signature, ties)
    if not program:
        first = {length: name for name, length in reversed(_lengths(signature).items())}
        alike = _renamed(signature, {name: first[n] for name, n in _lengths(signature).items()})
        signature = alike if alike != signature and _evaluated(alike) else signature
    taken = {*re.findall(r"\w+", text), *(each.name for each in signature.arguments)}
    letters = (letter for letter in _LETTERS if letter not in taken)
    return _renamed(signature, dict(zip(_lengths(signature), letters, strict=False)))


def _lengths(signature: Signature) -> dict[str, int]:
    """Of the sizes, in the order of the parameters. An axis of length 1 may be broadcast."""
    shapes = {each.name: each.shape or () for each in signature.arguments}
    names = (str(extent) for name in signature.inputs for extent in shapes[name])
    values = signature.presets["S"]
    return {name: int(values[name]) for name in names if values[name] > 1}


def _evaluated(signature: Signature) -> Program | None:
    try:
        return evaluate_kernel(signature, Options())[0]
    except Exception:  # the translator's own faults too, which `check` reports
        return None


def _ties(program: Program, lengths: Mapping[str, int]) -> dict[str, str]:
    """For each size that must equal an earlier one, the earliest."""
    order, groups = list(lengths), {name: {name} for name in lengths}
    for part in (part for each in _requirements(program) for part in subexpressions(each)):
        kind, difference = relation(part) or ("", sizes.ZERO)
        found = [var for var in variables(difference) if var.name in lengths and kind == "eq"]
        for one, other in itertools.combinations(found, 2):
            is_enough = substitute(difference, {one: other}) == sizes.ZERO
            if is_enough and lengths[one.name] == lengths[other.name]:
                merged = groups[one.name] | groups[other.name]
                groups |= dict.fromkeys(merged, merged)
    earliest = {name: min(group, key=order.index) for name, group in groups.items()}
    return {name: first for name, first in earliest.items() if name != first}


def _requirements(program: Program) -> Iterator[Expr]:
    """The guards of the usual version, and its own checks."""
    entry = list(walk(program.entry.body))
    yield from (each.condition for each in entry if isinstance(each, If | Check))
    usual = next(each.procedure for each in entry if isinstance(each, Call))
    body = next(each.body for each in program.procedures if each.name == usual)
    yield from (each.condition for each in walk(body) if isinstance(each, Check))


def _renamed(signature: Signature, names: Mapping[str, str]) -> Signature:
    arguments = {
        (name := names.get(each.name, each.name)): replace(
            each, name=name, shape=each.shape and tuple(names.get(str(x), x) for x in each.shape)
        )
        for each in signature.arguments
    }
    preset = {names.get(name, name): value for name, value in signature.presets["S"].items()}
    return replace(signature, arguments=abi_order(arguments.values()), presets={"S": preset})
