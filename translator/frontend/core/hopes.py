"""Conditions on the arguments that a version of the kernel assumes, as all presets meet them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from ndport.translator.ir import sizes
from ndport.translator.ir.evaluate import evaluate
from ndport.translator.ir.expressions import INT, Expr, Var
from ndport.translator.ir.inequalities import relation
from ndport.translator.ir.traverse import variables
from ndport.translator.signature import Number

_LARGEST_GUESS = 100  # a greater bound is likelier to be a dtype's limit than a size


@dataclass
class Hopes:
    presets: Mapping[
        str, Mapping[Var, Number]
    ]  # the arguments' values; with none, nothing is hoped
    unvalued: frozenset[Var] = frozenset()  # arguments that only an initializer sets
    are_free: bool = False  # guards cost no general version
    are_signs: bool = False  # hope only that arguments are positive, or not negative
    guards: list[Expr] = field(default_factory=list)  # those granted so far

    def hold(self, condition: Expr) -> bool:
        needed = variables(condition)
        if self.are_signs and not _is_sign(condition):
            return False
        if needed & self.unvalued:
            # With no value to go by, guess only that an argument is large enough.
            kind, difference = relation(condition) or ("", sizes.ZERO)
            terms = sizes.terms(difference).items()
            lowering = {atom for atoms, factor in terms if factor < 0 for atom in atoms}
            grows = any(atoms and k > 0 and lowering.isdisjoint(atoms) for atoms, k in terms)
            valued = all(needed - self.unvalued <= each.keys() for each in self.presets.values())
            is_modest = all(abs(factor) <= _LARGEST_GUESS for _, factor in terms)
            return kind == "ge" and grows and valued and is_modest
        # A guard computes with its variables, so none may be near overflowing.
        return all(
            all(abs(each.get(var, math.inf)) < 2**60 or var.dtype != INT for var in needed)
            and evaluate(condition, each)
            for each in self.presets.values()
        )


def _is_sign(condition: Expr) -> bool:
    kind, difference = relation(condition) or ("", sizes.ZERO)
    return kind == "ge" and any(isinstance(sizes.add(difference, least), Var) for least in (0, 1))
