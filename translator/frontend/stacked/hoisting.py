"""Gives each recursive call a statement of its own, and keeps Python's order of evaluation.

    return a[i] + f(i - 1)     ->     term = a[i]
                                      result = f(i - 1)
                                      return term + result

A `for` loop around a call or a `return` becomes a `while` over a position.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ndport.translator.frontend.core.liveness import bound_names
from ndport.translator.frontend.core.problems import Problem, unsupported
from ndport.translator.frontend.stacked.snippets import Temporaries, holds, rebuilt, snippet
from ndport.translator.syntax import nodes as py

_QUANTIFIERS = {"any": "if item: found = True; break", "all": "if not item: found = False; break"}


def cannot(node: py.Node) -> Problem:
    what = f"a recursion to a run-time depth through line {node.line}"
    return unsupported(what, "assign the recursive call to a name, in a statement of its own")


class Hoisting:
    def __init__(
        self,
        is_recursive: Callable[[py.Node], bool],
        local_names: frozenset[str],
        unsteady: frozenset[str],
    ) -> None:
        """`unsteady` are the names that an expression can change: by a call, or with `:=`."""
        self.is_recursive, self.local_names, self.unsteady = is_recursive, local_names, unsteady
        self.names = Temporaries()

    def _recurses(self, *nodes: py.Node) -> bool:
        return holds(nodes, self.is_recursive)

    def body(self, statements: Sequence[py.Stmt]) -> py.Body:
        out: list[py.Stmt] = []
        for each in statements:
            self._statement(each, out)
        return tuple(out)

    def _statement(self, node: py.Stmt, out: list[py.Stmt]) -> None:
        leaves = isinstance(node, py.For | py.If | py.While) and any(py.returns(node))
        if not (self._recurses(node) or leaves):
            out.append(node)
            return
        match node:
            case py.If(test, then, otherwise):
                test = self._expression(test, out)
                out.append(
                    replace(node, test=test, body=self.body(then), orelse=self.body(otherwise))
                )
            case py.While(test, body, otherwise) if not self._recurses(test):
                out.append(replace(node, body=self.body(body), orelse=self.body(otherwise)))
            case py.While(test, body, ()):
                first = snippet("if not test: break", node, test=test)
                always = py.Constant(True, span=test.span)
                out.append(replace(node, test=always, body=self.body((*first, *body))))
            case py.For(target, iterable, body, otherwise):
                given = {name: self.names.fresh(name) for name in ("items", "position")}
                source = self._expression(iterable, out)
                out += snippet(
                    "items = SEQUENCE(source); position = 0", node, source=source, **given
                )
                loop = "while position < LENGTH(items): target = items[position]; position += 1"
                (made,) = snippet(loop, node, target=target, **given)
                assert isinstance(made, py.While)
                out.append(
                    replace(made, body=made.body + self.body(body), orelse=self.body(otherwise))
                )
            case py.AugAssign(target, how, value) if not self._recurses(target):
                old, operand = self._kept(_as_read(target), out), self._expression(value, out)
                if isinstance(old, py.Name) and old.id != getattr(target, "id", None):
                    name = py.Name(old.id, is_target=True, span=old.span)
                    out.append(replace(node, target=name, value=operand))
                    out += snippet("target = old", node, target=target, old=old)
                else:
                    out.append(py.AugAssign(target, how, operand, span=node.span))
            case py.Assign(targets, value) if not self._recurses(*targets):
                out.append(replace(node, value=self._expression(value, out)))
            case py.ExprStmt(value) | py.Return(py.Expr() as value):
                out.append(replace(node, value=self._expression(value, out)))
            case py.AnnAssign(target, py.Expr() as value):
                self._statement(py.Assign((target,), value, span=node.span), out)
            case _:
                raise cannot(node)

    def _kept(self, node: py.Expr, out: list[py.Stmt]) -> py.Expr:
        """Its value now, which a recursive call cannot change."""
        is_own = isinstance(node, py.Name) and (node.id in self.local_names or node.id[-1] == " ")
        is_steady = is_own and getattr(node, "id", "") not in self.unsteady
        if is_steady or isinstance(node, py.Constant):
            return node
        out += snippet("name = value", node, name=(name := self.names.fresh("term")), value=node)
        return py.Name(name, span=node.span)

    def _in_order(self, nodes: Sequence[py.Expr], out: list[py.Stmt]) -> list[py.Expr]:
        last = max((n for n, each in enumerate(nodes) if self._recurses(each)), default=-1)
        done = []
        for number, each in enumerate(nodes):
            inner = each.value if isinstance(each, py.Starred) else each
            new = self._expression(inner, out)
            new = self._kept(new, out) if number < last else new
            done.append(replace(each, value=new) if isinstance(each, py.Starred) else new)
        return done

    def _expression(self, node: py.Expr, out: list[py.Stmt]) -> py.Expr:
        if not self._recurses(node):
            return node
        name = self.names.fresh("result")
        result = py.Name(name, span=node.span)
        match node:
            case py.Call(py.Name("any" | "all" as how), [py.Comprehension("generator") as inner]):
                first = snippet("found = start", node, found=name, start=how == "all")
                step = self._local(inner, _QUANTIFIERS[how], found=name)
                if len(inner.clauses) > 1:
                    raise cannot(node)
                out += self.body((*first, *step))
            case py.Comprehension("list" | "generator"):
                step = self._local(node, "items.append(item)", items=name)
                out += self.body((*snippet("items = []", node, items=name), *step))
            case py.IfExp(test, then, otherwise):
                text = "if test: result = then\nelse: result = otherwise"
                given = {"test": test, "then": then, "otherwise": otherwise}
                out += self.body(snippet(text, node, result=name, **given))
            case py.BoolOp(how, (first_operand, *others)):
                rest = replace(node, values=tuple(others)) if others[1:] else others[0]
                text = f"result = first\nif {'not ' * (how == 'or')}result: result = rest"
                out += self.body(snippet(text, node, result=name, first=first_operand, rest=rest))
            case py.Call() if self.is_recursive(node):
                out += snippet("result = call", node, result=name, call=self._operands(node, out))
            case py.NamedExpr(target, value):
                out += self.body((py.Assign((target,), value, span=node.span),))
                out += snippet("result = value", node, result=name, value=_as_read(target))
            case py.Compare(_, (_, _, *_)) | py.Lambda() | py.Comprehension():
                raise cannot(node)
            case _:
                return self._operands(node, out)
        return result

    def _operands(self, node: py.Expr, out: list[py.Stmt]) -> py.Expr:
        operands = [
            getattr(x, "value", x) if isinstance(x, py.Keyword) else x for x in py.children(node)
        ]
        if isinstance(node, py.Call) and not self._recurses(node.func):
            operands = operands[1:]  # a method or a closure could not be kept on the stack
        if isinstance(node, py.Dict):
            operands = [x for pair in zip(node.keys, node.values, strict=True) for x in pair if x]
        expressions = [each for each in operands if isinstance(each, py.Expr)]
        new: dict[py.Node, py.Node] = dict(
            zip(expressions, self._in_order(expressions, out), strict=True)
        )
        made: py.Expr = rebuilt(node, new.get)
        return made

    def _local(self, node: py.Comprehension, step: str, **given: str) -> py.Body:
        """The comprehension's loops, with names of their own."""
        targets = bound_names(*(clause.target for clause in node.clauses))
        own = {name: self.names.fresh(name) for name in targets}

        def renamed(part: py.Node) -> py.Node | None:
            return (
                replace(part, id=own[part.id])
                if isinstance(part, py.Name) and part.id in own
                else None
            )

        source, node = node.clauses[0].iter, rebuilt(node, renamed)
        item = self.names.fresh("item")
        body = snippet(f"item = element\n{step}", node, item=item, element=node.elt, **given)
        for clause in reversed(node.clauses):
            for test in reversed(clause.ifs):
                body = (py.If(test, body, (), span=node.span),)
            iterable = source if clause is node.clauses[0] else clause.iter
            body = (py.For(clause.target, iterable, body, (), span=node.span),)
        return body


def _as_read(target: py.Expr) -> py.Expr:
    is_place = isinstance(target, py.Name | py.Attribute | py.Subscript)
    return replace(target, is_target=False) if is_place else target  # type: ignore[call-arg]
