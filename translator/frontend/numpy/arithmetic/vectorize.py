"""`np.vectorize`: a function of numbers, called for each element."""

from collections.abc import Sequence

from ndport.translator.frontend.core.builder import Builder, Indices
from ndport.translator.frontend.core.problems import unsupported
from ndport.translator.frontend.core.registry import rule
from ndport.translator.frontend.core.values import (
    External,
    Partial,
    Value,
    dtype_of,
    expr_of,
    is_number,
)
from ndport.translator.frontend.numpy.arithmetic.dtypes import python_number
from ndport.translator.frontend.numpy.operands.arguments import as_array
from ndport.translator.frontend.numpy.operands.broadcast import broadcast, result_order
from ndport.translator.frontend.numpy.operands.convert import as_dtype, convert
from ndport.translator.ir import sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import DType, Expr, Select
from ndport.translator.ir.facts import compare
from ndport.translator.ir.traverse import read_expressions, subexpressions, walk


@rule("numpy.vectorize")
def vectorize(b: Builder, pyfunc: Value, otypes: Value = None) -> Value:
    specs = [] if otypes is None else list(otypes) if isinstance(otypes, str) else b.items(otypes)
    if len(specs) > 1:
        raise unsupported("np.vectorize with several results", "vectorize one function for each")
    return Partial(External("ufuncs.vectorized"), (pyfunc, as_dtype(specs[0]) if specs else None))


@rule("ufuncs.vectorized")
def vectorized(b: Builder, function: Value, dtype: DType | None, /, *arguments: Value) -> Value:
    shape, views = broadcast(b, *(as_array(b, argument) for argument in arguments))

    def number(items: list[Value]) -> Value:
        result = b.call(function, *items)
        if not is_number(result):
            raise unsupported(
                "np.vectorize of a function that does not return one number of one type",
                "return float(...) on every path",
            )
        return result

    def elements(at: Indices) -> list[Value]:
        return [b.snapshot(view.read(at)) for view in views]

    if dtype is None:
        # NumPy calls the function once more, on NumPy scalars, to learn the type of its result.
        b.require(
            compare("ge", sizes.mul(*shape), 1),
            "ValueError",
            "np.vectorize cannot learn its result's dtype from an empty array",
            "pass otypes=[float]",
        )
        start = len(b.body)
        first = number(elements((sizes.ZERO,) * len(shape)))
        dtype = dtype_of(first)
        if dtype.kind in "fc" and _branches(b.body[start:], expr_of(first)):
            # A path that returns 0 would make NumPy truncate every result, and a join hides it.
            raise unsupported(
                "np.vectorize of a function that branches, with no `otypes`,",
                "pass otypes=[float]: NumPy takes the dtype from the first element's result",
            )
    result = b.empty(shape, dtype, result_order(views))
    with b.loops(shape) as at:
        items = [python_number(b, element) for element in elements(at)]
        b.store(result, at, convert(b, number(items), dtype))
    return result


def _branches(body: Sequence[ir.Statement], result: Expr) -> bool:
    statements = list(walk(body))
    values = [result, *(each for statement in statements for each in read_expressions(statement))]
    return any(isinstance(statement, ir.If | ir.For | ir.While) for statement in statements) or any(
        isinstance(part, Select) for value in values for part in subexpressions(value)
    )
