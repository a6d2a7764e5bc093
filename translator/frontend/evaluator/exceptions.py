"""`raise`, `assert` and `try`."""

from functools import partial

from ndport.translator.frontend.core.frames import Target
from ndport.translator.frontend.core.problems import Problem, code_for, unsupported
from ndport.translator.frontend.evaluator.loops import condition_of
from ndport.translator.frontend.flow.branches import block, branch
from ndport.translator.frontend.flow.joins import Join
from ndport.translator.frontend.flow.state import State
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import FALSE
from ndport.translator.syntax import nodes as py

# Each source of these is tested where it stands. An IndexError may be tested before its loop.
_CATCHABLE = {
    "LinAlgError": {"LinAlgError"},
    "AssertionError": {"AssertionError"},
    "RuntimeError": {"RuntimeError", "NotImplementedError"},
    "NotImplementedError": {"NotImplementedError"},
    "ZeroDivisionError": {"ZeroDivisionError"},
    "KeyError": {"KeyError"},
    "StopIteration": {"StopIteration"},
    "ImportError": set(),
    "ModuleNotFoundError": set(),
}


def _class_name(node: py.Expr | None) -> str:
    if isinstance(node, py.Name):
        return node.id
    return node.text.rpartition(".")[2] if node else "BaseException"


def _message(ev: State, node: py.Expr) -> str:
    """The text of an exception, with what only the run can tell left as it was written."""
    match node:
        case py.Constant(text):
            return str(text)
        case py.JoinedStr(parts):
            return "".join(_message(ev, part) for part in parts)
        case py.FormattedValue(py.Name(name)) | py.Name(name) if name in ev.frame.names:
            value = ev.frame.names[name].value
            value = value.values[0] if getattr(value, "kind", None) == "message" else value
            return str(value) if isinstance(value, str | int | float) else f"{{{name}}}"
        case py.FormattedValue(inner):
            return f"{{{inner.text}}}"
        case py.BinOp(left, "+", right):
            return _message(ev, left) + _message(ev, right)
        case py.BinOp(left, "%") | py.Call(py.Attribute(left, "format")):
            return _message(ev, left)
    return f"{{{node.text}}}"


def _raise(ev: State, exception: str, text: str) -> None:
    is_caught = ev.handler_of(exception, is_users=not ev.in_library)
    if (sample := ev.known.counterexample(FALSE)) and not is_caught:
        where = f" at preset {sample.preset}" if sample.values else ""
        rewrite = "correct the arguments or the preset that lead here"
        raise Problem(code_for(exception), f"{text} ({exception}{where})", rewrite)
    ev.fail(exception, text, is_users=not ev.in_library)


def run_raise(ev: State, node: py.Raise) -> None:
    if node.exc is None:
        raise unsupported("a bare `raise`", "name the exception, or remove the `try`")
    exception = _class_name(node.exc.func if isinstance(node.exc, py.Call) else node.exc)
    arguments = node.exc.args if isinstance(node.exc, py.Call) else ()
    _raise(ev, exception, _message(ev, arguments[0]) if arguments else exception)


def run_assert(ev: State, node: py.Assert) -> None:
    text = _message(ev, node.msg) if node.msg else f"`{node.test.text}` does not hold"
    condition = condition_of(ev, node.test)
    branch(ev, condition, lambda: None, lambda: _raise(ev, "AssertionError", text))


def run_try(ev: State, node: py.Try) -> None:
    frame = ev.frame
    if node.finalbody:
        raise unsupported("`finally`", "move its statements after the `try`")
    done = Target(ir.Label("handled"), frame)
    handlers = [(caught, x.body) for x in node.handlers if (caught := _caught_by(ev, x))]
    targets = [Target(ir.Label("failed"), frame) for _ in handlers]

    def attempt() -> None:
        depth = len(ev.exits.handlers)
        pairs = [(caught, target) for (caught, _), target in zip(handlers, targets, strict=True)]
        ev.exits.handlers += reversed(pairs)  # the last in the list is tried first
        try:
            ev.run(node.body)
        finally:
            del ev.exits.handlers[depth:]
        ev.run(node.orelse)
        ev.leave(done)

    def handle(number: int) -> None:
        """Its block holds the body and the handlers before it, which all leave for `done`."""
        inner = partial(handle, number - 1) if number else attempt
        block(ev, targets[number], frame.liveness.in_handlers[node], inner, Join(ev, frame))
        ev.run(handlers[number][1])
        if number < len(handlers) - 1:
            ev.leave(done)

    if not handlers:
        ev.run(node.body + node.orelse)
    else:
        last = partial(handle, len(handlers) - 1)
        block(ev, done, frame.liveness.after[node], last, Join(ev, frame))


def _caught_by(ev: State, handler: py.Handler) -> frozenset[str]:
    classes = handler.type.elts if isinstance(handler.type, py.Tuple) else (handler.type,)
    caught: set[str] = set()
    for name in map(_class_name, classes):
        is_tested = name != "ZeroDivisionError" or ev.options.checked
        if name not in _CATCHABLE or not is_tested:
            raise unsupported(f"catching {name}", "use `if` to test for the failure beforehand")
        caught |= _CATCHABLE[name]
    return frozenset(caught)
