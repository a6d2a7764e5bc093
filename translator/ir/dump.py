"""The IR as compact Python-like text, for people to read. Only the tests read it back."""

from collections.abc import Iterable, Iterator

from ndport.translator.ir import device
from ndport.translator.ir.expressions import (
    Buffer,
    Cast,
    Const,
    Expr,
    Load,
    LongSum,
    Op,
    Select,
    Size,
    Var,
)
from ndport.translator.ir.sizes import ONE, ZERO
from ndport.translator.ir.statements import (
    Address,
    Alloc,
    Assign,
    Axis,
    Block,
    Body,
    Call,
    Check,
    Compute,
    Exit,
    For,
    If,
    Label,
    Let,
    LibraryCall,
    Procedure,
    Program,
    Resize,
    Schedule,
    Slot,
    Statement,
    Store,
    While,
)
from ndport.translator.recursion_limit import deep_recursion

_CHOICE, _OR, _AND, _NOT, _COMPARISON, _BITS, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(11)
_INFIX = {
    name: (symbol, level)
    for level, symbols in {
        _OR: {"or": "or"},
        _AND: {"and": "and"},
        _COMPARISON: {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
        _BITS: {"bitand": "&", "bitor": "|", "bitxor": "^", "shl": "<<", "shr": ">>"},
        _SUM: {"add": "+", "sub": "-"},
        _PRODUCT: {"mul": "*", "div": "/", "floordiv": "//", "mod": "%"},
        _POWER: {"pow": "**"},
    }.items()
    for name, symbol in symbols.items()
}
_PREFIX = {"neg": ("-", _SIGN), "invert": ("~", _SIGN), "not": ("not ", _NOT)}


def show(value: Expr) -> str:
    """An expression under the user's own names, fit for a message."""
    return _Printer(unique=False).expression(value)


@deep_recursion()
def dump(program: Program) -> str:
    """A whole program. Symbols that share a name and a scope become `x`, `x'1`, `x'2`."""
    printer = _Printer(unique=True)
    lines = [f"workspace {printer.declaration(buffer)}" for buffer in program.workspace]
    lines += [*printer.procedure(program.entry), ""]
    return "\n".join(lines + [dump_procedure(each) + "\n" for each in program.procedures])


def dump_procedure(procedure: Procedure) -> str:
    return "\n".join(_Printer(unique=True).procedure(procedure))


def dump_body(body: Iterable[Statement]) -> str:
    return "\n".join(_Printer(unique=True).statements(tuple(body)))


class _Printer:
    def __init__(self, unique: bool) -> None:
        self.unique = unique
        self.names: dict[Var | Buffer | Label, str] = {}
        self.taken: set[str] = set()

    def name(self, symbol: Var | Buffer | Label) -> str:
        if symbol not in self.names:
            stem = symbol.name or ("tmp" if isinstance(symbol, Buffer) else "t")
            name, count = stem, 0
            while self.unique and name in self.taken:
                count += 1
                name = f"{stem}'{count}"
            self.taken.add(name)
            self.names[symbol] = name
        return self.names[symbol]

    def release(self, symbols: Iterable[Var | Buffer | Label]) -> None:
        """Their scope has ended, so others may take their names."""
        self.taken.difference_update(self.names.pop(each, "") for each in symbols)

    def expression(self, value: Expr, at_least: int = _CHOICE) -> str:
        text, level = self.spelling(value)
        return text if level >= at_least else f"({text})"

    def listed(self, values: Iterable[Expr]) -> str:
        return ", ".join(map(self.expression, values))

    def spelling(self, value: Expr) -> tuple[str, int]:
        match value:
            case Const(number):
                return repr(number), _SIGN if repr(number).startswith("-") else _ATOM
            case Var():
                return self.name(value), _ATOM
            case Size():
                return self.polynomial(value)
            case Load(buffer, indices):
                return f"{self.name(buffer)}[{self.listed(indices) or '()'}]", _ATOM
            case Cast(inner, dtype):
                return f"{dtype.name}({self.expression(inner)})", _ATOM
            case Select(condition, then, otherwise):
                first, test = self.expression(then, _OR), self.expression(condition, _OR)
                return f"{first} if {test} else {self.expression(otherwise)}", _CHOICE
            case Op(name, (left, right)) if name in _INFIX:
                symbol, level = _INFIX[name]
                chains = level not in (_COMPARISON, _BITS, _POWER)
                first = self.expression(left, level if chains else level + 1)
                return f"{first} {symbol} {self.expression(right, level + 1)}", level
            case Op(name, (inner,)) if name in _PREFIX:
                symbol, level = _PREFIX[name]
                return symbol + self.expression(inner, level), level
        return f"{value.name}({self.listed(value.args)})", _ATOM

    def polynomial(self, value: Size) -> tuple[str, int]:
        terms = list(value.terms)
        first = next((term for term in terms if term[1] > 0), terms[0])
        terms.remove(first)
        text = ""
        for monomial, factor in (first, *terms):
            alone = abs(factor) == 1 and len(monomial) == 1 and (bool(text) or factor > 0)
            parts = [self.expression(atom, _PRODUCT if alone else _SIGN) for atom in monomial]
            if abs(factor) != 1 or not parts:
                parts.insert(0, str(abs(factor)))
            sign = (" + ", " - ") if text else ("", "-")
            text += sign[factor < 0] + " * ".join(parts)
        return text, _SUM if terms else _PRODUCT

    def declaration(self, symbol: Var | Buffer) -> str:
        text = f"{self.name(symbol)}: {symbol.dtype.name}"
        if isinstance(symbol, Var):
            return text
        return f"{text}[{'...' if symbol.growable else self.listed(symbol.shape) or '()'}]"

    def procedure(self, procedure: Procedure) -> Iterator[str]:
        symbols: tuple[Buffer | Var, ...] = (*procedure.buffers, *procedure.scalars)
        parameters = ", ".join(map(self.declaration, symbols))
        results = ", ".join(map(self.declaration, procedure.results))
        word = "kernel" if isinstance(procedure, device.Kernel) else "def"
        yield f"{word} {procedure.name}({parameters}){f' -> ({results})' if results else ''}:"
        for condition in procedure.assumes:
            yield f"  assume {self.expression(condition)}"
        yield from self.indented(procedure.body)

    def statements(self, body: Body) -> Iterator[str]:
        for statement in body:
            yield self.headline(statement)
            if isinstance(statement, For | While | Block):
                yield from self.indented(statement.body)
            elif isinstance(statement, If):
                yield from self.indented(statement.then)
                if statement.otherwise:
                    yield "else:"
                    yield from self.indented(statement.otherwise)
            match statement:
                case For(symbol) | Block(symbol):
                    self.release([symbol])
                case Compute():
                    self.release(axis.var for axis in (*statement.axes, *statement.reduced))
        self.release(each.var for each in body if isinstance(each, Let))
        self.release(each.buffer for each in body if isinstance(each, Alloc))

    def indented(self, body: Body) -> Iterator[str]:
        return (f"  {line}" for line in (self.statements(body) if body else ["pass"]))

    def headline(self, statement: Statement) -> str:
        text = self.expression
        match statement:
            case Let(var, value):
                start = f"{'var' if var.mutable else 'let'} {self.declaration(var)}"
                start += "" if value is None else f" = {text(value)}"
                return start + "  # a long sum" * isinstance(var, LongSum)
            case device.Atomic(target, value):
                return f"atomic {text(target)} = {text(value)}"
            case Assign(target, value) | Store(target, value):
                return f"{text(target)} = {text(value)}"
            case Compute():
                return self.compute(statement)
            case Alloc(buffer, Slot(parent, offset)):
                return f"alloc {self.declaration(buffer)} at {self.name(parent)}[{text(offset)}]"
            case Alloc(buffer, placement, Var() as status):
                return f"alloc {self.declaration(buffer)} on {placement} with {text(status)}"
            case Alloc(buffer, placement):
                return f"alloc {self.declaration(buffer)}{f' on {placement}' if placement else ''}"
            case Resize(buffer, length, keeps):
                return f"{'grow' if keeps else 'resize'} {self.name(buffer)} to {text(length)}"
            case For(var, start, stop, step, _, _, schedule):
                bounds = (start, stop, step) if step != ONE else (start, stop)[start == ZERO :]
                return f"for {text(var)} in range({self.listed(bounds)}):{self.schedule(schedule)}"
            case While(condition):
                return f"while {text(condition)}:"
            case If(condition):
                return f"if {text(condition)}:"
            case Block(label):
                return f"block {self.name(label)}:"
            case Exit(label):
                return f"exit {self.name(label)}"
            case Check(condition, failure):
                message = f"({failure.text!r})" if failure.text else ""
                return f"check {text(condition)} else {failure.exception}{message}"
            case Call(procedure, buffers, scalars, results):
                call = f"{procedure}({', '.join([*map(self.name, buffers), *map(text, scalars)])})"
                if isinstance(statement, device.Launch):
                    call = f"launch {call} over {self.listed(statement.points) or 'one thread'}"
                return f"{self.listed(results)} = {call}" if results else call
            case device.Barrier():
                return "barrier"
            case device.GridBarrier():
                return "barrier for the grid"
            case device.Wait():
                return "wait for the card"
            case device.CloseTally(tally):
                return f"add {self.name(tally.buffer)} to {self.name(tally.parent)}"
            case device.BlockReduce(combiner, var):
                return f"{self.name(var)} = {combiner} over the block"
            case LibraryCall(routine, args):
                return f"{routine}({', '.join(map(self.argument, args))})"
        raise TypeError(f"unknown statement {statement!r}")

    def argument(self, arg: str | Expr | Address) -> str:
        if isinstance(arg, Address):
            return f"{arg.access} &{self.expression(arg.start)}"
        return repr(arg) if isinstance(arg, str) else self.expression(arg)

    def compute(self, statement: Compute) -> str:
        def over(axes: tuple[Axis, ...]) -> str:
            ranges = (
                f"{self.name(var.var)} < {self.expression(var.extent, _BITS)}" for var in axes
            )
            return f" for {', '.join(ranges)}" if axes else ""

        target, value = self.expression(statement.target), self.expression(statement.value)
        guard = "" if statement.where is None else f" where {self.expression(statement.where)}"
        if statement.combiner:
            value, guard = f"{statement.combiner}({value}{over(statement.reduced)}{guard})", ""
        return f"{target} := {value}{over(statement.axes)}{guard}"

    def schedule(self, schedule: Schedule) -> str:
        notes = [flag for flag in ("independent", "simd", "dynamic") if getattr(schedule, flag)]
        match schedule:
            case device.Spread(mapping=mapping):
                notes.append(f"on {mapping}")
            case device.Team():
                notes.append("shared by the block")
        notes += [f"{combiner}({self.name(var)})" for combiner, var in schedule.reductions]
        if schedule.threaded is not None:
            notes.append(f"threaded if {self.expression(schedule.threaded)}")
            if schedule.threads is not None:
                notes.append(f"on {self.expression(schedule.threads)} threads")
        if schedule.collapse > 1:
            notes.append(f"collapse {schedule.collapse}")
        return f"  # {', '.join(notes)}" if notes else ""
