"""The orthogonal polynomials that `scipy.special` makes as objects. They can only be called."""

import numpy as np
from scipy import special

from ndport.translator.frontend.library.intrinsics import Array, Function, implements, require


class Orthogonal:
    def __init__(self, evaluate: Function, n: int, *parameters: Array) -> None:
        require(n >= 0, "ValueError", "the degree must not be negative")
        self._evaluate, self.order, self._parameters = evaluate, n, parameters

    def __call__(self, v: Array) -> Array:
        return self._evaluate(self.order, *self._parameters, np.asarray(v))


@implements("scipy.special.legendre")
def legendre(n: int) -> Orthogonal:
    return Orthogonal(special.eval_legendre, n)


@implements("scipy.special.hermite")
def hermite(n: int) -> Orthogonal:
    return Orthogonal(special.eval_hermite, n)


@implements("scipy.special.hermitenorm")
def hermitenorm(n: int) -> Orthogonal:
    return Orthogonal(special.eval_hermitenorm, n)


@implements("scipy.special.laguerre")
def laguerre(n: int) -> Orthogonal:
    return Orthogonal(special.eval_laguerre, n)


@implements("scipy.special.genlaguerre")
def genlaguerre(n: int, alpha: Array) -> Orthogonal:
    require(alpha > -1, "ValueError", "alpha must be above -1")
    return Orthogonal(special.eval_genlaguerre, n, alpha)
