"""Blocks and exits, said with `break`, `continue`, `return` and, where those fail, a flag."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ndport.translator.ir import ops
from ndport.translator.ir.expressions import FALSE, TRUE, Var
from ndport.translator.ir.statements import (
    Assign,
    Block,
    Body,
    Exit,
    For,
    If,
    Label,
    Let,
    Statement,
    While,
)
from ndport.translator.ir.traverse import map_bodies, walk


@dataclass(frozen=True)
class Jump(Statement):
    """`break`, `continue` or `return`."""

    word: str


@dataclass(frozen=True)
class _End:
    """What it means to run off the end of a body."""

    labels: tuple[Label, ...] = ()  # these blocks end too
    word: str | None = None  # this jump goes to the same place


class _OutOfReach(Exception):
    """No jump leaves the block with this label."""


def with_jumps(body: Body, new_flag: Callable[[Label], Var]) -> Body:
    """A procedure's body with no `Exit`. Its blocks only hold their comments."""

    def sequence(body: Body, end: _End, words: Mapping[Label, str]) -> Body:
        ends = [_End()] * (len(body) - 1) + [end]
        return tuple(one(each, its, words) for each, its in zip(body, ends, strict=False))

    def one(statement: Statement, end: _End, words: Mapping[Label, str]) -> Statement:
        match statement:
            case Exit(label) if label in end.labels:
                return Block(label, (), comments=statement.comments)
            case Exit(label) if label in words:
                return Jump(words[label], comments=statement.comments)
            case Exit(label):
                raise _OutOfReach(label)
            case For() | While():
                words = {label: word for label, word in words.items() if word == "return"}
                words |= dict.fromkeys(end.labels, "break")
                end = _End(word="continue")
            case Block(label, inner):
                end = replace(end, labels=(*end.labels, label))
                words = {**words, label: end.word} if end.word else words
                try:
                    return replace(statement, body=sequence(inner, end, words))
                except _OutOfReach as stuck:
                    if stuck.args[0] is not label:
                        raise
                flag = new_flag(label)
                statement = replace(statement, body=(Let(flag, FALSE), *_flag(inner, label, flag)))
        return map_bodies(statement, lambda inner: sequence(inner, end, words))

    return sequence(body, _End(word="return"), {})


def _flag(body: Body, label: Label, flag: Var, loop: Label | None = None) -> Body:
    """Sets the flag in place of each exit, and breaks out of loops one by one or skips the rest."""
    leave = (Exit(loop),) if loop else ()
    result: list[Statement] = []
    for at, statement in enumerate(body):
        if not any(isinstance(s, Exit) and s.label is label for s in walk((statement,))):
            result.append(statement)
            continue
        if isinstance(statement, Exit):
            return (*result, Assign(flag, TRUE, comments=statement.comments), *leave)
        if isinstance(statement, For | While):
            own = Label("")
            inner = replace(statement, body=_flag(statement.body, label, flag, own))
            result += [Block(own, (inner,)), *([If(flag, leave)] if loop else [])]
        else:
            result.append(map_bodies(statement, lambda part: _flag(part, label, flag, loop)))
        if not loop and (rest := body[at + 1 :]):
            return (*result, If(ops.negate(flag), _flag(rest, label, flag)))
    return tuple(result)
