"""Applies edits to libcst's tree, and prints it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import libcst as cst

from ndport.translator.syntax.brackets import bracketed_in
from ndport.translator.syntax.edits import Edit, NodeId, id_of
from ndport.translator.syntax.read_statements import read

_PART = "_part_{}_"


def module_text(text: str, edits: Sequence[Edit]) -> str:
    _, module, originals = read(text)
    editor = _Editor({id_of(ours): theirs for ours, theirs in originals.items()}, edits)
    return module.visit(editor).code


def function_text(
    text: str, function: NodeId, name: str, edits: Sequence[Edit], parameters: str | None
) -> str:
    _, module, originals = read(text)
    by_id = {id_of(ours): theirs for ours, theirs in originals.items()}
    margin = text[text.rfind("\n", 0, function.start) + 1 : function.start]
    node: Any = by_id[function].visit(_Editor(by_id, edits))
    if isinstance(node, cst.Lambda):
        return f"{name} = ({module.code_for_node(node.with_changes(lpar=(), rpar=()))})\n"
    node = node.visit(_DedentDocstrings(margin)).with_changes(
        name=cst.Name(name), decorators=(), leading_lines=(), lines_after_decorators=()
    )
    if parameters is not None:
        header: Any = cst.parse_statement(f"def f({parameters}): pass")
        no_break = cst.SimpleWhitespace("")
        node = node.with_changes(
            params=header.params, whitespace_before_params=no_break, returns=None
        )
    return module.code_for_node(node)


def filled_text(template: str, expressions: Sequence[str]) -> str:
    parts = {_PART.format(at): cst.parse_expression(text) for at, text in enumerate(expressions)}
    return cst.parse_module(template.format(*parts)).visit(_Filler(parts)).code


class _DedentDocstrings(cst.CSTTransformer):
    def __init__(self, margin: str) -> None:
        self._margin = margin

    def leave_Expr(self, original_node: cst.Expr, updated_node: cst.Expr) -> cst.Expr:
        if not isinstance(string := updated_node.value, cst.SimpleString):
            return updated_node
        dedented = string.with_changes(value=string.value.replace(f"\n{self._margin}", "\n"))
        return updated_node.with_changes(value=dedented)


class _Placing(cst.CSTTransformer):
    """Brackets each expression that was put in a new place, as its parent is rebuilt."""

    def __init__(self) -> None:
        self.moved: set[cst.CSTNode] = set()

    def settled(self, parent: Any) -> Any:
        for field in fields(parent) if self.moved else ():
            child = getattr(parent, field.name)
            if isinstance(child, cst.BaseExpression) and child in self.moved:
                parent = parent.with_changes(**{field.name: bracketed_in(parent, field.name)})
        return parent


class _Filler(_Placing):
    def __init__(self, parts: Mapping[str, cst.CSTNode]) -> None:
        super().__init__()
        self._parts = parts

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if isinstance(updated_node, cst.Name) and updated_node.value in self._parts:
            self.moved.add(part := self._parts[updated_node.value])
            return part
        if isinstance(updated_node, cst.Index) and isinstance(updated_node.value, cst.Slice):
            return updated_node.value
        return self.settled(updated_node)


class _Editor(_Placing):
    def __init__(self, originals: Mapping[NodeId, cst.CSTNode], edits: Sequence[Edit]) -> None:
        super().__init__()
        self._originals = originals
        self._edits: dict[cst.CSTNode, list[Edit]] = defaultdict(list)
        for edit in edits:
            self._edits[originals[edit.node]].append(edit)
        self._updated: dict[cst.CSTNode, cst.CSTNode] = {}
        self._unedited: dict[cst.CSTNode, cst.CSTNode] = {}  # with only their children's edits

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        node = self.settled(updated_node)
        self._unedited[original_node] = self._updated[original_node] = node
        if isinstance(node, cst.SimpleStatementLine | cst.SimpleStatementSuite):
            return self._line(original_node, node)
        if isinstance(node, cst.BaseCompoundStatement) and original_node in self._edits:
            return cst.FlattenSentinel(self._around(original_node, [node]))
        if isinstance(node, cst.BaseExpression):
            for edit in self._edits.get(original_node, ()):
                node = (
                    self._appended(node, edit) if edit.action == "append" else self._new(node, edit)
                )
        self._updated[original_node] = node
        return node

    def _filled(self, edit: Edit, parse: Any) -> Any:
        if not edit.parts:
            return parse(edit.template)
        # A statement may quote an expression that another edit replaces.
        trees = self._updated if edit.action == "replace" else self._unedited
        parts = {_PART.format(at): trees[self._originals[x]] for at, x in enumerate(edit.parts)}
        return parse(edit.template.format(*parts)).visit(_Filler(parts))

    def _new(self, old: cst.BaseExpression, edit: Edit) -> cst.BaseExpression:
        new: cst.BaseExpression = self._filled(edit, cst.parse_expression)
        if old.lpar and not isinstance(old, cst.Tuple | cst.GeneratorExp):
            new = new.with_changes(lpar=[*old.lpar, *new.lpar], rpar=[*new.rpar, *old.rpar])
        self.moved.add(new)
        return new

    def _appended(self, node: Any, edit: Edit) -> Any:
        is_call = isinstance(node, cst.Call)
        field, sample = ("args", "f({})") if is_call else ("slice", "a[{}]")
        *others, last = getattr(node, field)
        *more, final = getattr(cst.parse_expression(sample.format(edit.template)), field)
        # What followed the last item, a comma or a line break, now follows the new one.
        endings = {"comma": cst.MaybeSentinel.DEFAULT}
        if is_call:
            endings["whitespace_after_arg"] = cst.SimpleWhitespace("")  # type: ignore[assignment]
        final = final.with_changes(**{name: getattr(last, name) for name in endings})
        return node.with_changes(**{field: [*others, last.with_changes(**endings), *more, final]})

    def _statements(self, original: cst.CSTNode, action: str) -> list[Any]:
        edits = (each for each in self._edits.get(original, ()) if each.action == action)
        return [line for edit in edits for line in self._filled(edit, cst.parse_module).body]

    def _around(self, original: cst.CSTNode, own: list[Any]) -> list[Any]:
        return [*self._statements(original, "before"), *own, *self._statements(original, "after")]

    def _line(self, original: Any, line: Any) -> Any:
        """If a line of simple statements changes, each gets a line of its own."""
        if not any(each in self._edits for each in original.body):
            return line
        lines = []
        for old, new in zip(original.body, line.body, strict=True):
            alone = new.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)
            own = self._statements(old, "replace") or [cst.SimpleStatementLine([alone])]
            if old is original.body[0]:
                own[0] = own[0].with_changes(leading_lines=getattr(line, "leading_lines", ()))
            if old is original.body[-1]:
                own[-1] = own[-1].with_changes(trailing_whitespace=line.trailing_whitespace)
            lines += self._around(old, own)
        is_suite = isinstance(line, cst.SimpleStatementSuite)
        return cst.IndentedBlock(lines) if is_suite else cst.FlattenSentinel(lines)
