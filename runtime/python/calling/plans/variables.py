"""The part of a plan that reads the program's variables: the `Variable` structs."""

import sys
from collections.abc import Iterator
from types import CellType, FunctionType
from typing import Any

from ndport.runtime.python.calling.plans.tables import Row, Tables
from ndport.runtime.python.live.assumptions import Watches
from ndport.runtime.python.live.standalone import Reference

_ITEM, _ATTRIBUTE, _CELL, _CODE, _DEFAULTS, _KEYWORD_DEFAULTS, _CONTENTS, _TEST = range(8)
_FIELDS = {
    (CellType, "cell_contents"): _CELL,
    (FunctionType, "__code__"): _CODE,
    (FunctionType, "__defaults__"): _DEFAULTS,
    (FunctionType, "__kwdefaults__"): _KEYWORD_DEFAULTS,
}


def lifted_row(tables: Tables, reference: Reference) -> Row:
    owner, key = reference.owner, reference.key
    return _row(tables, _ITEM if reference.is_item else _attribute_kind(owner, key), owner, key)


def watch_rows(tables: Tables, watches: Watches) -> Iterator[Row]:
    for names, name, value in watches.items:
        yield _row(tables, _ITEM, names, name, value)
    for owner, name, value in watches.attributes:
        yield _row(tables, _attribute_kind(owner, name), owner, name, value)
    for container, parts in watches.contents:
        yield _row(tables, _CONTENTS, container, "", parts)
    for test in watches.tests:
        yield _row(tables, _TEST, test, "", True)


def _attribute_kind(owner: Any, name: str) -> int:
    return _FIELDS.get((type(owner), name), _ATTRIBUTE)


def _row(tables: Tables, kind: int, owner: Any, key: str, value: Any = None) -> Row:
    return kind, *map(tables.object, (owner, sys.intern(key), value))
