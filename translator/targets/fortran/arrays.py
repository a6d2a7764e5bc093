"""Expressions in Fortran's array syntax. Arrays start at 1."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from ndport.translator.analyses import sections
from ndport.translator.analyses.sections import Gather, Order, Run
from ndport.translator.ir import ops, sizes
from ndport.translator.ir.expressions import BOOL, Buffer, Const, DType, Expr, Load, Op, Var
from ndport.translator.ir.statements import Compute
from ndport.translator.ir.traverse import map_operands
from ndport.translator.targets.common.arithmetic import unclamped
from ndport.translator.targets.common.breaks import called
from ndport.translator.targets.common.expressions import Binding, Code, joined, unwidened
from ndport.translator.targets.common.survey import Survey
from ndport.translator.targets.fortran.expressions import FortranExpressions

_INTRINSICS = {"add": "sum", "mul": "product", "and": "all", "or": "any"}
_INTRINSICS |= {"min": "minval", "max": "maxval"}
_IEEE = {"nan": "ieee_quiet_nan", "inf": "ieee_positive_inf", "minus_inf": "ieee_negative_inf"}
_LARGEST_EXPONENT = 16


class ArrayExpressions(FortranExpressions):
    first = 1

    def __init__(self, survey: Survey) -> None:
        super().__init__(survey)
        self.ieee: set[str] = set()  # what is used of ieee_arithmetic
        self.scalars: set[Buffer] = set()  # those that are declared without bounds
        self.in_procedure = False  # so that an expression need not be constant
        self.definitions: dict[Var, Expr] = {}  # of the procedure's named sizes
        self._order: Order = ()  # of the array that is being printed

    @contextmanager
    def _along(self, order: Order) -> Iterator[None]:
        outer, self._order = self._order, order
        yield
        self._order = outer

    def expanded(self, size: Expr) -> Expr:
        """A size without the names and the cheap divisions that late passes spell it with."""
        if isinstance(size, Var):
            return self.definitions.get(size, size)
        size = map_operands(size, self.expanded)
        return sizes.floordiv(*size.args) if isinstance(size, Op) and size.name == "quot" else size

    def array(self, value: Expr, order: Order) -> Code:
        with self._along(order):
            return self.code(value)

    def target(self, compute: Compute) -> str:
        self.read.add(compute.target.buffer)
        with self._along(sections.order_of(compute.target, compute.axes) or ()):
            return self.element(compute.target)

    def value(self, compute: Compute) -> Code:
        """The right side of a whole-array statement."""
        form = sections.form_of(compute)
        assert form
        if form.kind == "reduction":
            return self._reduction(compute, *form.operands[0])
        codes = [self.array(*operand) for operand in form.operands]
        if form.kind == "elementwise":
            return codes[0]
        return Code(called("matmul" if compute.axes else "dot_product", *(x.text for x in codes)))

    def _reduction(self, compute: Compute, value: Expr, order: Order) -> Code:
        combiner, dtype = str(compute.combiner), compute.value.dtype
        # Single precision is summed in double, to be as accurate as NumPy's pairwise sums.
        is_widened = combiner == "add" and dtype in ("f4", "c8")
        wide = np.promote_types(dtype, np.float64) if is_widened else value.dtype
        args = [self.array(ops.cast(value, wide), order).text]
        if compute.axes:
            args.append(f"dim={len(order) - order.index(compute.reduced[0])}")
        if compute.where is not None:
            args.append(f"mask={self.array(compute.where, order).text}")
        name = _INTRINSICS[combiner]
        if value.dtype != dtype:
            name, args = "count", [*args, f"kind={self.kind(dtype)}"]
        elif combiner in ("min", "max") and dtype.kind == "f":
            self.ieee |= {"ieee_value", "ieee_quiet_nan"}
            section = f"a{combiner}{'_along' * bool(compute.axes)}"
            name = self.support.use(section, dtype, rank=len(order))
        text = called(name, *args)
        conversion = "real" if dtype.kind == "f" else "cmplx"
        return Code(called(conversion, text, f"kind={self.kind(dtype)}") if is_widened else text)

    def code(self, value: Expr) -> Code:
        if isinstance(value, Load) and value.buffer in self.folded:
            return self._turned(value, self._alone(self.folded[value.buffer]))
        if isinstance(value, Var) and value in self.folded:
            return self._alone(self.folded[value])
        if isinstance(value, Load) and sections.used(value, self._order):
            return self._turned(value, self._shifted(value, super().code(value)))
        return super().code(value)

    def _alone(self, print_value: Callable[[], Code]) -> Code:
        with self._along(()):
            return print_value()

    def _turned(self, element: Load, code: Code) -> Code:
        is_straight = sections.order_of(element, self._order) in ((), self._order)
        if is_straight or element.buffer in self.scalars:
            return code
        return Code(called("transpose", code.text))

    def _shifted(self, element: Load, code: Code) -> Code:
        runs = [sections.subscript(index, self._order) for index in reversed(element.indices)]
        for dim, run in enumerate(filter(None, runs), 1):
            if isinstance(run, Run) and run.shift is not None:
                code = Code(called("cshift", code.text, self.text(run.shift), str(dim)))
        return code

    def element(self, element: Load) -> str:
        name = self.names[element.buffer]
        if element.buffer in self.scalars:
            return name
        if not sections.used(element, self._order):
            return super().element(element)
        parts = [*map(self._section, element.indices, element.buffer.shape)]
        return name if set(parts) == {":"} else called(name, *reversed(parts))

    def _section(self, index: Expr, extent: Expr) -> str:
        match sections.subscript(index, self._order):
            case Gather(axis, indices):
                with self._along((axis,)):
                    return self.subscript(indices)
            case Run(axis, start, step):
                is_dense = (start, step) == (sizes.ZERO, sizes.ONE)
                if is_dense and sections.is_same_extent(*map(self.expanded, (axis.extent, extent))):
                    return ":"
                last = sizes.add(start, sizes.mul(step, sizes.sub(unclamped(axis.extent), 1)))
                stride = "" if step == sizes.ONE else f":{self.text(step)}"
                return f"{self.subscript(start)}:{self.subscript(last)}{stride}"
        return self.subscript(index)

    def subscript(self, index: Expr) -> str:
        return self.text(sizes.add(sizes.as_size(unwidened(index)), 1))

    def argument(self, value: Expr) -> str:
        source = value.buffer if isinstance(value, Load) else value
        if value.dtype == BOOL and isinstance(source, Buffer) and source in self.folded:
            return called("logical", self.text(value), self.kind(BOOL))
        return super().argument(value)

    def special(self, name: str, dtype: DType) -> Code:
        if not self.in_procedure:
            return super().special(name, dtype)
        self.ieee |= {"ieee_value", _IEEE[name]}
        return Code(called("ieee_value", f"0.0_{self.kind(dtype)}", _IEEE[name]))

    def _typed(self, value: Const) -> Code:
        # The parts of a complex literal must be constants.
        outer, self.in_procedure = self.in_procedure, self.in_procedure and value.dtype.kind != "c"
        code = super()._typed(value)
        self.in_procedure = outer
        return code

    def _floating(self, value: Op, dtype: DType) -> Code:
        match value.name, value.args:
            case "mul", (left, right) if dtype.kind == "f" and left == right:
                return self._power(left, 2)
            case "pow", (left, Const(float(count), _, None)) if (
                count.is_integer() and 2 <= count <= _LARGEST_EXPONENT
            ):
                return self._power(left, int(count))
        return super()._floating(value, dtype)

    def _power(self, base: Expr, count: int) -> Code:
        return joined("**", Binding.PREFIX, self.operand(base, Binding.ATOM), str(count))
