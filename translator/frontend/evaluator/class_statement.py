"""The `class` statement."""

from ndport.translator.frontend.core.frames import Binding, Frame
from ndport.translator.frontend.core.liveness import Liveness, bound_names
from ndport.translator.frontend.core.problems import unsupported
from ndport.translator.frontend.core.values import Class, External, Value
from ndport.translator.frontend.evaluator.modules import run_deferring_problems
from ndport.translator.frontend.flow.state import State
from ndport.translator.frontend.objects.classes import complete
from ndport.translator.syntax import nodes as py


def define_class(ev: State, node: py.ClassDef) -> Value:
    if ev.known.loops or ev.known.is_conditional:
        raise unsupported("a class in a run-time loop or branch", "define it at the top level")
    decorators = [ev.evaluate(each) for each in node.decorators]
    bases = [ev.evaluate(each) for each in node.bases]
    for keyword in node.keywords:
        if keyword.arg != "metaclass" or ev.evaluate(keyword.value) != External("abc.ABCMeta"):
            raise unsupported(f"`{keyword.text}`", "use a plain class")
        bases.append(External("abc.ABC"))
    for part in py.walk(node):
        if isinstance(part, py.Attribute) and part.attr[:2] == "__" != part.attr[-2:]:
            raise unsupported(f"the private name `{part.attr}`", "start it with one underscore")

    annotations = {
        each.target.id: each.text.partition(":")[2].partition("=")[0].strip()
        for each in node.body
        if isinstance(each, py.AnnAssign) and isinstance(each.target, py.Name)
    }
    cls = Class(node.name, {}, annotations)
    own, outer = frozenset(bound_names(*node.body)), ev.frame
    liveness = Liveness(node.body, always=own)
    enclosing = outer.parent if outer.is_class else None if outer.is_module else outer
    # As in Python, the methods find their class in a scope between theirs and the enclosing one.
    cell = Frame(outer.source, frozenset(["__class__"]), liveness, enclosing, has_returned=True)
    cell.names["__class__"] = Binding(cls)
    with ev.entering(body := Frame(outer.source, own, liveness, cell, is_class=True)):
        for statement in node.body:
            run_deferring_problems(ev, statement)
    cls.members.update((name, each.value) for name, each in body.names.items())
    complete(ev, cls, bases)
    made: Value = cls
    for decorator in reversed(decorators):
        made = ev.call(decorator, made)
    return made
