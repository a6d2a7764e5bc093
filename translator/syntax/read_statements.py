"""libcst's statements as our nodes, each with the comments that belong to it."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import libcst as cst

from ndport.translator.syntax import nodes as py
from ndport.translator.syntax.read_expressions import ExpressionReader, identifier, spelling
from ndport.translator.syntax.read_patterns import read_pattern

_JUMPS: dict[type, type[py.Stmt]] = {
    cst.Pass: py.Pass,
    cst.Break: py.Break,
    cst.Continue: py.Continue,
}
_OTHERS: dict[type, str] = {
    cst.TryStar: "try",
    cst.TypeAlias: "type",
}


def read(text: str) -> tuple[py.Module, cst.Module, dict[py.Node, cst.CSTNode]]:
    """Our tree, libcst's, and libcst's node for each of ours that can be rewritten."""
    original, reader = cst.parse_module(text), _StatementReader(py.Text(text))
    with warnings.catch_warnings(action="ignore"):  # of unknown escapes in strings
        return reader.module(original), original, reader.originals


class _StatementReader(ExpressionReader):
    def __init__(self, source: py.Text) -> None:
        super().__init__(source)
        self._code_end = 0  # of the last simple statement, before its comment

    def module(self, node: cst.Module) -> py.Module:
        body = self._lines(node.body)
        self._take_comments(node.footer if body else (*node.header, *node.footer))
        loose = self.claim_comments()
        return py.Module(body, comments=loose, span=self.span(0))

    def _take_comments(self, lines: Iterable[cst.EmptyLine | cst.TrailingWhitespace]) -> None:
        for line in lines:
            if line.comment:
                self.take(line.comment.value)

    def _lines(self, lines: Sequence[cst.BaseStatement]) -> py.Body:
        return tuple(each for line in lines for each in self._line(line))

    def _line(self, line: cst.CSTNode) -> Iterator[py.Stmt]:
        if not isinstance(line, cst.SimpleStatementLine | cst.SimpleStatementSuite):
            yield self.made(self._compound(line), line)
            return
        for small in line.body:
            statement = self._simple(small)
            self._code_end = self.end
            if small is line.body[-1]:
                self._take_comments([line.trailing_whitespace])
            if comments := self.claim_comments():
                statement = replace(statement, comments=comments)
            yield self.made(statement, small)

    def _block(self, block: cst.BaseSuite) -> py.Body:
        """The comments of an `else` line, which nothing has claimed, go to its first statement."""
        self.take(":")
        return self._statements(block)

    def _statements(self, block: cst.BaseSuite) -> py.Body:
        if not isinstance(block, cst.IndentedBlock):
            return tuple(self._line(block))
        *body, last = self._lines(block.body)
        self._take_comments(block.footer)
        if below := self.claim_comments():
            last = self.made(replace(last, comments_below=below), self.originals.pop(last))
        return *body, last

    def _first_block(self, block: cst.BaseSuite) -> tuple[tuple[py.Comment, ...], py.Body]:
        """A compound statement's own comments, and its first block."""
        self.take(":")
        if isinstance(block, cst.IndentedBlock):
            self._take_comments([block.header])
        return self.claim_comments(), self._statements(block)

    def _clause(self, clause: cst.Else | cst.Finally | None) -> py.Body:
        return self._block(clause.body) if clause else ()

    def _since(self, start: int) -> py.Span:
        return py.Span(self.source, start, self._code_end)

    def _simple(self, node: cst.BaseSmallStatement) -> py.Stmt:
        span = self.span
        match node:
            case cst.Assign():
                targets = [self.first(each.target, is_target=True) for each in node.targets]
                value = self.expression(node.value)
                return py.Assign(tuple(x for x, _ in targets), value, span=span(targets[0][1]))
            case cst.AugAssign():
                target, start = self.first(node.target, is_target=True)
                self.take(sign := spelling(node.operator))
                return py.AugAssign(
                    target, sign[:-1], self.expression(node.value), span=span(start)
                )
            case cst.AnnAssign():
                target, start = self.first(node.target, is_target=True)
                self.skip(node.annotation)
                return py.AnnAssign(target, self.optional(node.value), span=span(start))
            case cst.Expr():
                value, start = self.first(node.value)
                return py.ExprStmt(value, span=span(start))
            case cst.Return():
                start = self.take("return")
                return py.Return(self.optional(node.value), span=span(start))
            case cst.Raise():
                start, error = self.take("raise"), self.optional(node.exc)
                cause = self.optional(node.cause and node.cause.item)
                return py.Raise(error, cause, span=span(start))
            case cst.Assert():
                start, test = self.take("assert"), self.expression(node.test)
                return py.Assert(test, self.optional(node.msg), span=span(start))
            case cst.Del():
                start = self.take("del")
                return py.Delete(self.expression(node.target, is_target=True), span=span(start))
            case cst.Pass() | cst.Break() | cst.Continue():
                return _JUMPS[type(node)](span=span(self.take(type(node).__name__.lower())))
            case cst.Global() | cst.Nonlocal():
                start = self.take(type(node).__name__.lower())
                self.skip(node)
                kind = py.Global if isinstance(node, cst.Global) else py.Nonlocal
                return kind(tuple(identifier(each.name) for each in node.names), span=span(start))
            case cst.Import():
                start = self.take("import")
                return py.Import(tuple(map(self._alias, node.names)), span=span(start))
            case cst.ImportFrom():
                start, module = (
                    self.take("from"),
                    self._dotted(node.module) if node.module else None,
                )
                if isinstance(node.names, cst.ImportStar):
                    names: tuple[py.Alias, ...] = (py.Alias("*", None, span=span(self.take("*"))),)
                else:
                    names = tuple(map(self._alias, node.names))
                if node.rpar:
                    self.take(")")
                return py.ImportFrom(module, names, len(node.relative), span=span(start))
        start = self.take(_OTHERS[type(node)])
        return py.OtherStmt(_OTHERS[type(node)], None, self.parts(node), span=span(start))

    def _dotted(self, node: cst.Name | cst.Attribute) -> str:
        chain = reversed(list(py.walk(self.expression(node))))
        return ".".join(getattr(each, "id", None) or getattr(each, "attr", "") for each in chain)

    def _alias(self, node: cst.ImportAlias) -> py.Alias:
        name, start = self._dotted(node.name), self._start
        alias: Any = node.asname and node.asname.name
        return py.Alias(name, alias and self._dotted(alias), span=self.span(start))

    def _compound(self, node: cst.CSTNode) -> py.Stmt:
        if getattr(node, "asynchronous", None) or type(node) in _OTHERS:
            return self._other(node)
        match node:
            case cst.If():
                return self._if(node, "if")
            case cst.For():
                start, target = self.take("for"), self.expression(node.target, is_target=True)
                iterable = self.expression(node.iter)
                (comments, body), orelse = self._first_block(node.body), self._clause(node.orelse)
                return py.For(
                    target, iterable, body, orelse, comments=comments, span=self._since(start)
                )
            case cst.While():
                start, test = self.take("while"), self.expression(node.test)
                (comments, body), orelse = self._first_block(node.body), self._clause(node.orelse)
                return py.While(test, body, orelse, comments=comments, span=self._since(start))
            case cst.With():
                start = self.take("with")
                if isinstance(node.lpar, cst.LeftParen):
                    self.take("(")
                items = tuple(map(self._with_item, node.items))
                comments, body = self._first_block(node.body)
                return py.With(items, body, comments=comments, span=self._since(start))
            case cst.Try():
                start, (comments, body) = self.take("try"), self._first_block(node.body)
                handlers = tuple(map(self._handler, node.handlers))
                clauses = self._clause(node.orelse), self._clause(node.finalbody)
                return py.Try(body, handlers, *clauses, comments=comments, span=self._since(start))
            case cst.Match():
                start, subject = self.take("match"), self.expression(node.subject)
                self.take(":")
                self._take_comments([node.whitespace_after_colon])
                comments, cases = self.claim_comments(), tuple(map(self._case, node.cases))
                return py.Match(subject, cases, comments=comments, span=self._since(start))
            case cst.ClassDef():
                return self._class(node)
        assert isinstance(node, cst.FunctionDef)
        decorators = tuple(self.expression(each.decorator) for each in node.decorators)
        start = self.take("def")
        self.take(node.name.value)
        self.skip(node.type_parameters)
        parameters = self.parameters(node.params)
        self.skip(node.returns)
        comments, body = self._first_block(node.body)
        name, span = identifier(node.name), self._since(start)
        return py.FunctionDef(name, parameters, body, decorators, comments=comments, span=span)

    def _class(self, node: cst.ClassDef) -> py.ClassDef:
        decorators = tuple(self.expression(each.decorator) for each in node.decorators)
        start = self.take("class")
        self.take(node.name.value)
        self.skip(node.type_parameters)
        has_brackets = isinstance(node.lpar, cst.LeftParen)
        given = self._arguments([*node.bases, *node.keywords]) if has_brackets else ((), ())
        comments, body = self._first_block(node.body)
        name, span = identifier(node.name), self._since(start)
        return py.ClassDef(name, *given, body, decorators, comments=comments, span=span)

    def _if(self, node: cst.If, keyword: str) -> py.If:
        start, test = self.take(keyword), self.expression(node.test)
        comments, body = self._first_block(node.body)
        if isinstance(node.orelse, cst.If):
            orelse: py.Body = (self._if(node.orelse, "elif"),)
        else:
            orelse = self._clause(node.orelse)
        return py.If(test, body, orelse, comments=comments, span=self._since(start))

    def _case(self, node: cst.MatchCase) -> py.Case:
        start, pattern = self.take("case"), read_pattern(self, node.pattern)
        guard = self.optional(node.guard)
        return py.Case(pattern, guard, self._block(node.body), span=self._since(start))

    def _with_item(self, node: cst.WithItem) -> py.WithItem:
        manager, start = self.first(node.item)
        target = self.optional(node.asname and node.asname.name, is_target=True)
        return py.WithItem(manager, target, span=self.span(start))

    def _handler(self, node: cst.ExceptHandler) -> py.Handler:
        start, caught = self.take("except"), self.optional(node.type)
        self.skip(node.name)
        return py.Handler(caught, self._block(node.body), span=self._since(start))

    def _other(self, node: Any) -> py.OtherStmt:
        keyword = _OTHERS.get(type(node), "async")
        decorators = [self.expression(each.decorator) for each in getattr(node, "decorators", ())]
        start = self.take(keyword)
        name = identifier(node.name) if hasattr(node, "name") else None
        parts = self.parts(node.with_changes(decorators=()) if decorators else node)
        return py.OtherStmt(keyword, name, (*decorators, *parts), span=self._since(start))

    def parts(self, node: cst.CSTNode) -> tuple[py.Node, ...]:
        return self._block(node) if isinstance(node, cst.BaseSuite) else super().parts(node)
