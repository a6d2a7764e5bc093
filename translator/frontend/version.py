"""One version of a kernel: its function evaluated on symbolic arguments, as a procedure."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from inspect import Parameter

from ndport.translator.diagnostics import Diagnostic, Place
from ndport.translator.frontend import results
from ndport.translator.frontend.core.frames import Function
from ndport.translator.frontend.core.knowledge import Sample
from ndport.translator.frontend.core.problems import PathEnds, StartOver, unsupported
from ndport.translator.frontend.core.values import Record, Scalar, Value, View, python_int
from ndport.translator.frontend.evaluator import calls, names
from ndport.translator.frontend.evaluator.evaluator import Evaluator
from ndport.translator.frontend.evaluator.functions.procedures import seal
from ndport.translator.frontend.evaluator.modules import module_frame
from ndport.translator.frontend.flow.cases import unit
from ndport.translator.frontend.flow.session import Session
from ndport.translator.frontend.returning import Returning
from ndport.translator.frontend.short_axes import guards_against_growth, guards_against_short_axes
from ndport.translator.ir import ops, sizes
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import BOOL, FLOAT, INT, Buffer, Expr, Var
from ndport.translator.ir.facts import compare
from ndport.translator.result_forms import GUIDE
from ndport.translator.signature import Argument, Extent, Signature, abi_order
from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.files import SourceFile

_EXTENT_OPERATORS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "+": sizes.add,
    "-": sizes.sub,
    "*": sizes.mul,
    "//": sizes.floordiv,
    "%": sizes.mod,
    "min": sizes.minimum,
    "max": sizes.maximum,
}
_PYTHON_TYPES = {"b": BOOL, "i": INT, "u": INT, "f": FLOAT}


class Parameters:
    """Fresh symbols for a signature's arguments."""

    def __init__(
        self, signature: Signature, stand_ins: Mapping[str, str | int] | None = None
    ) -> None:
        self.signature = signature
        scalars = (argument for argument in signature.arguments if not argument.is_pointer)
        self.scalars = {argument.name: Var(argument.name, argument.dtype) for argument in scalars}
        self.used: dict[str, Expr] = dict(self.scalars)
        for name, other in (stand_ins or {}).items():
            self.used[name] = self.scalars[other] if isinstance(other, str) else sizes.size(other)
        self.buffers: dict[str, Buffer] = {}
        for argument in signature.arguments:
            if argument.is_pointer:
                self.add(argument)

    def add(self, argument: Argument) -> Buffer:
        shape = tuple(map(self.size, argument.shape or ()))
        self.buffers[argument.name] = Buffer(argument.name, argument.dtype, shape)
        return self.buffers[argument.name]

    def size(self, extent: Extent) -> Expr:
        if isinstance(extent, int):
            return sizes.size(extent)
        if isinstance(extent, str):
            if extent in self.scalars:
                return ops.cast(self.used.get(extent, self.scalars[extent]), INT)
            return sizes.size(self.signature.constants[extent])
        left, right = self.size(extent[1]), self.size(extent[2])
        if extent[0] == "**":
            return ops.op("pow", left, right)
        return _EXTENT_OPERATORS[extent[0]](left, right)

    def sorted_buffers(self) -> tuple[Buffer, ...]:
        return tuple(self.buffers[name] for name in sorted(self.buffers))

    def values(self, is_hosted: bool) -> dict[str, Value]:
        """What the Python function sees."""
        values: dict[str, Value] = dict(self.signature.constants)
        for name, buffer in self.buffers.items():
            values[name] = replace(View.whole(buffer), quirk=self.signature.quirks.get(name))
        for argument in self.signature.arguments:
            if var := self.used.get(argument.name):
                dtype = (
                    var.dtype if argument.typed else _PYTHON_TYPES.get(var.dtype.kind, var.dtype)
                )
                values[argument.name] = Scalar(ops.cast(var, dtype), weak=not argument.typed)
        for number, operand in enumerate(self.signature.sparse, 1):
            shape = tuple(python_int(self.size(extent)) for extent in operand.shape)
            # A manifest does not name its matrices' classes, but a caller in Python does.
            unsaid = "array" if is_hosted else "either"
            family = self.signature.quirks.get(operand.name, unsaid)
            fields: dict[str, Value] = {"format": operand.format, "shape": shape, "_family": family}
            fields |= {"_hidden": "", "_block": (0, 0), "_original": number}
            fields |= {role: values[name] for role, name in operand.buffers.items()}
            values[operand.name] = Record("sparse", tuple(fields), tuple(fields.values()))
        return values


@dataclass(frozen=True)
class Version:
    signature: Signature  # with an argument for each returned value that needs one
    procedure: ir.Procedure
    guards: tuple[Expr, ...]  # it is valid only where these hold
    diagnostics: tuple[Diagnostic, ...]


def evaluate_version(
    session: Session, source: SourceFile, signature: Signature, place: Place, is_general: bool
) -> Version:
    """The general version hopes for nothing, and leaves what NumPy would raise to run time."""
    parameters = Parameters(signature, session.stand_ins)
    presets = {
        name: {parameters.scalars[key]: values[key] for key in values.keys() & parameters.scalars}
        for name, values in signature.presets.items()
    }
    ev = Evaluator(session, place, {} if is_general else presets)
    session.quirks.are_present |= bool(signature.quirks)
    ev.hopes.unvalued = frozenset(parameters.scalars.values()).difference(*presets.values())
    is_second = is_general and not session.options.is_readable  # else it replaces the usual one
    if is_second:
        ev.comments.leave_out_reached()
    if is_general or (signature.returns and presets.keys() <= {GUIDE}):
        ev.known = replace(ev.known, samples=(), speculative=True)
    elif not presets:
        ev.known = replace(ev.known, samples=(Sample("", {}, False),))
    elif chosen := session.options.presets:
        samples = tuple(sample for sample in ev.known.samples if sample.preset in chosen)
        ev.known = replace(ev.known, samples=samples)
    for buffer in parameters.buffers.values():
        for extent in buffer.shape:
            ev.assume(compare("ge", extent, 0))
    run = _Run(ev, parameters)
    with ev.entering(module_frame(ev, source)), suppress(PathEnds):
        unit(ev, lambda: ev.recovering(run.call_and_store))
    run.finish()
    procedure = ir.Procedure(
        session.procedure_name(signature.kernel + "_general" * is_second),
        parameters.sorted_buffers(),
        tuple(parameters.scalars[name] for name in sorted(parameters.scalars)),
        seal(ev.body),
        assumes=tuple(ev.hopes.guards),
        doc="The same for unusual sizes and arguments, of which it assumes nothing." * is_second,
        order=tuple(signature.inputs),
    )
    equal = (compare("eq", parameters.scalars[x], parameters.used[x]) for x in session.stand_ins)
    long = guards_against_short_axes(signature, session.options, parameters.used)
    small = guards_against_growth(signature, session.options, parameters.used)
    guards = (*equal, *ev.hopes.guards, *long, *small)
    return Version(run.signature, procedure, guards, tuple(ev.diagnostics))


class _Run:
    def __init__(self, ev: Evaluator, parameters: Parameters) -> None:
        self.ev, self.parameters, self.signature = ev, parameters, parameters.signature
        self.returning = None
        self._has_returned_none = False
        if self.signature.returns:
            self.returning = Returning(ev, parameters.scalars, parameters.buffers, parameters.add)

    def finish(self) -> None:
        if self.returning:
            returns = self.returning.finish()
            arguments = abi_order([*self.signature.arguments, *self.returning.arguments])
            self.signature = replace(self.signature, arguments=arguments, returns=returns)

    def call_and_store(self) -> None:
        ev, signature = self.ev, self.parameters.signature
        function = names.read(ev, signature.function)
        if not isinstance(function, Function):
            raise unsupported("a kernel that is not a plain function", "remove its decorator")
        values = self.parameters.values(self.ev.options.hosted)
        only_positional = [
            x.name for x in function.node.parameters if x.kind == Parameter.POSITIONAL_ONLY
        ]
        given = {name: values[name] for name in signature.inputs}
        args = [given.pop(name) for name in only_positional if name in given]
        result = calls.call(ev, function, args, given)
        unit(ev, lambda: self._store(function.node, result))

    def _store(self, node: py.FunctionDef, returned: Value) -> None:
        result = names.usable(self.ev, returned)
        if self.returning:
            self.returning.store(result)
            return
        values = results.returned_values(self.ev, result) if self._wants_results() else []
        if values and not self.signature.results:
            hints = results.returned_names(node, len(values))
            outputs = self._outputs(values, hints, results.settled(returned, len(values)))
            self.signature = replace(
                self.signature,
                results=outputs,
                result_kinds=tuple(map(results.kind_of, values)),
                result_container=results.container_of(self.ev, result),
            )
        if self.signature.must_return and self._wants_results():
            self._require_values(values)
        if values and len(values) != len(self.signature.results):
            raise unsupported("returning a number of values that varies", "return the same values")
        for value, name in zip(values, self.signature.results, strict=False):
            if name:
                results.store_result(self.ev, value, self.parameters.buffers[name])

    def _require_values(self, values: list[Value]) -> None:
        if not (self.ev.session.result_dtypes or self._free_outputs()):
            self._has_returned_none |= not values
        elif self._has_returned_none:  # before it was known that other paths return something
            raise StartOver
        elif not values:
            self.ev.fail("ValueError", "this call returns None, which a library cannot pass back")

    def _free_outputs(self) -> list[str]:
        """Declared outputs that the function does not take, so that it can only return them."""
        taken = {*self.signature.inputs}
        taken.update(name for each in self.signature.sparse for name in each.buffers.values())
        free = [a.name for a in self.signature.arguments if a.output and a.name not in taken]
        position = {name: n for n, name in enumerate(self.signature.listed_outputs)}
        return sorted(free, key=lambda name: position.get(name, len(position)))

    def _wants_results(self) -> bool:
        declares_outputs = any(argument.output for argument in self.signature.arguments)
        return bool(self.signature.results or self._free_outputs()) or not declares_outputs

    def _outputs(
        self, values: list[Value], hints: list[str], settled: list[bool]
    ) -> tuple[str | None, ...]:
        if free := self._free_outputs():
            if set(free) <= set(hints):
                return tuple(hint if hint in free else None for hint in hints)
            if len(free) != len(values):
                text = f"returning {len(values)} values for the outputs {', '.join(free)}"
                raise unsupported(text, "return one variable of that name for each output")
            unnamed = (name for name in free if name not in hints)
            return tuple(
                hint if hint in free and hints.index(hint) == n else next(unnamed)
                for n, hint in enumerate(hints)
            )
        symbols = {var: name for name, var in self.parameters.scalars.items()}
        whole = {View.whole(buffer): name for name, buffer in self.parameters.buffers.items()}
        arguments = {argument.name: argument for argument in self.signature.arguments}
        outputs: list[str] = []
        for position, (value, hint) in enumerate(zip(values, hints, strict=True)):
            if isinstance(value, View) and value in whole and settled[position]:
                argument = replace(arguments[whole[value]], output=True)
            else:
                argument = results.new_output(self.ev, value, hint, position, {*arguments}, symbols)
                self.parameters.add(argument)
            arguments[argument.name] = argument
            outputs.append(argument.name)
        self.signature = replace(self.signature, arguments=abi_order(arguments.values()))
        return tuple(outputs)
