"""Final names for symbols whose own names are only hints."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

from ndport.translator.ir.expressions import INT, Buffer, Neighbour, Var
from ndport.translator.ir.statements import Alloc, Block, Body, For, Let, Procedure, Statement
from ndport.translator.ir.traverse import bodies, walk

_COUNTERS = ("i", "j", "k", "l", "m", "n")
_LONGEST = 56  # leaves room for a number within Fortran's 63 characters

# For each name of a scope: its key, its family, and how far that family was numbered before.
_Undo: TypeAlias = list[tuple[str, Hashable, int]]


@dataclass(frozen=True)
class Rules:
    """What a language demands of names."""

    reserved: frozenset[str]  # for no symbol
    reserved_globally: frozenset[str]  # for no procedure or table
    key: Callable[[str], str] = str  # names with equal keys clash
    block_scopes: bool = True  # else a name has one type throughout a procedure


@cache
def identifier(hint: str) -> str:
    """The nearest name that all targets accept, or "" if the hint says nothing."""
    text = "".join(map(_spelling, unicodedata.normalize("NFKD", hint)))
    text = re.sub("__+", "_", text).lstrip("_")
    if text[:1].isdigit():
        text = "v" + text
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 9].rstrip('_')}_{text[-8:]}"


def _spelling(character: str) -> str:
    if character.isascii():
        return character if character.isalnum() else "_"
    if unicodedata.combining(character):
        return ""
    match unicodedata.name(character, "").replace("LAMDA", "LAMBDA").split():
        case ["GREEK" | "LATIN", "SMALL", "LETTER", *_, letter]:
            return letter.lower().replace("-", "")
        case ["GREEK", "CAPITAL", "LETTER", *_, letter]:
            return letter.title()
    return f"u{ord(character):04x}"


def declared(statement: Statement) -> Var | Buffer | None:
    match statement:
        case Let(var) | For(var):
            return var
        case Alloc(buffer):
            return buffer
    return None


def parameters(procedure: Procedure) -> tuple[Var | Buffer, ...]:
    return (*procedure.buffers, *procedure.scalars, *procedure.results)


def hints(procedure: Procedure) -> set[str]:
    """The names that the symbols of a procedure ask for."""
    local = filter(None, map(declared, walk(procedure.body)))
    return {identifier(symbol.name) for symbol in itertools.chain(parameters(procedure), local)}


class Namespace:
    """Hands out names that differ from each other, from reserved ones and from the user's."""

    def __init__(self, rules: Rules, taken: Iterable[str], wanted: Iterable[str]) -> None:
        self._rules = rules
        self._visible = set(map(rules.key, taken))
        self._wanted = set(map(rules.key, wanted))
        self._types: dict[str, Hashable] = {}  # of every name so far, visible or not
        self._tried: dict[Hashable, int] = {}
        self._integers: set[str] = set()  # counters' names that the user gives to nothing else
        self.of: dict[Var | Buffer, str] = {}

    def fresh(self, *choices: str) -> str:
        """A name of our own, which gives way to the user's and stays taken."""
        numbered = (f"{choices[0]}_{n}" for n in self._numbers(choices))
        for name in itertools.chain(choices, numbered):
            key = self._rules.key(name)
            if self._is_free(key) and key not in self._wanted and key not in self._types:
                self._visible.add(key)
                break
        return name

    def fresh_global(self, hint: str, fallback: str) -> str:
        name = identifier(hint) or fallback
        if self._rules.key(name) in self._rules.reserved_globally:
            return self.fresh(f"{name}_{fallback}")
        return self.fresh(name, f"{name}_{fallback}") if hint else self.fresh(name)

    def assign(self, procedure: Procedure, others: Iterable[Buffer] = ()) -> None:
        """Name all symbols of a procedure. Those in disjoint scopes may share a name."""
        symbols = list(filter(None, map(declared, walk(procedure.body))))
        self._integers = set(_COUNTERS) - {
            name.lower()
            for symbol in symbols
            if (name := identifier(symbol.name)) not in _COUNTERS
            or not isinstance(symbol, Var)
            or symbol.dtype != INT
        }
        for symbol in (*parameters(procedure), *others):
            self._declare(symbol, [])
        self._body(procedure.body, [])

    def _body(self, body: Body, undo: _Undo) -> None:
        for statement in body:
            if isinstance(statement, Block):  # often printed without a scope of its own
                self._body(statement.body, undo)
                continue
            symbol = declared(statement)
            if symbol and not isinstance(statement, For):
                self._declare(symbol, undo)
            for inner in bodies(statement):
                scope: _Undo = []
                if isinstance(statement, For):
                    self._declare(statement.var, scope, statement)
                self._body(inner, scope)
                for key, family, tried in reversed(scope):
                    self._visible.remove(key)
                    self._tried[family] = tried

    def _declare(self, symbol: Var | Buffer, undo: _Undo, loop: For | None = None) -> None:
        hint = identifier(symbol.name)
        if isinstance(symbol, Neighbour) and symbol.of in self.of:
            hint = f"{self.of[symbol.of]}_{hint}"
        shares = self._rules.block_scopes or isinstance(symbol, Var)
        kind = None if self._rules.block_scopes else symbol.dtype.str if shares else symbol
        stem = hint or ("i" if loop else "tmp" if isinstance(symbol, Buffer) else "t")
        family = (stem, kind if shares else None)
        tried = self._tried.get(family, 1)
        if hint:
            choices = (
                [hint, hint + "_"] if self._rules.key(hint) in self._rules.reserved else [hint]
            )
        else:
            choices = list(_COUNTERS) if loop else [stem]
        allowed = {hint}
        if loop and not hint:  # the user's `i` elsewhere does not keep us from using it here
            inside = filter(None, map(declared, walk(loop.body)))
            allowed = self._integers - {identifier(other.name) for other in inside}
        joint = "_" if hint and not hint.endswith("_") else ""
        numbered = (f"{stem}{joint}{n}" for n in self._numbers(family))
        for name in itertools.chain(choices, numbered):
            key = self._rules.key(name)
            if (
                self._is_free(key)
                and (name in allowed or key not in self._wanted)
                and self._types.setdefault(key, (name, kind)) == (name, kind)
            ):
                break
        self.of[symbol] = name
        self._visible.add(key)
        if shares:
            undo.append((key, family, tried))

    def _numbers(self, family: Hashable) -> Iterator[int]:
        for number in itertools.count(self._tried.get(family, 1) + 1):
            self._tried[family] = number
            yield number

    def _is_free(self, key: str) -> bool:
        return key not in self._visible and key not in self._rules.reserved
