"""The program that tests a library without Python, and the files that it reads.

A kernel's file is one line of text, and then raw numbers in the machine's byte order: each
argument that a caller passes, and for each number that the kernel leaves, its right value and its
tolerance. A right value is a 64-bit float or integer, and a complex number counts as two.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndport.translator.ir.expressions import DType
from ndport.translator.signature import Argument
from ndport.translator.targets.common import layout
from ndport.translator.targets.common.breaks import assigned, called
from ndport.translator.targets.common.names import identifier
from ndport.translator.targets.common.statements import Lines
from ndport.translator.targets.common.support import fill_template
from ndport.translator.targets.fortran.procedures import wrap
from ndport.translator.targets.library.fortran_procedures import (
    KIND_NAMES,
    PublicProcedure,
    declarations,
    kind_of,
    type_of,
)
from ndport.translator.targets.library.members import MARKER, Library, Member

PROGRAMS = {"c": "test/check.c", "cpp": "test/check.cpp", "fortran": "test/check.f90"}
DATA_FOLDER = "test/data"
_C_TYPES = {"bool": "bool", "float32": "float", "float64": "double"}


@dataclass(frozen=True)
class Case:
    """One call of a kernel."""

    values: Mapping[str, Any]  # of its arguments and sizes
    expected: Mapping[str, NDArray[Any]]  # for each array that it writes
    allowed: Mapping[str, NDArray[np.float64]]  # how far each element may be from that


def check_files(
    library: Library, cases: Sequence[Case], procedures: Sequence[PublicProcedure]
) -> dict[str, str | bytes]:
    pairs = list(zip(library.members, cases, strict=True))
    if library.target == "fortran":
        bodies = list(map(_fortran_check, procedures, cases))
    else:
        bodies = [_c_check(member, case) for member, case in pairs]
    program = fill_template(
        "library/check.f90.j2" if library.target == "fortran" else "library/check.c.j2",
        marker=MARKER,
        name=library.name,
        folder=DATA_FOLDER,
        kinds=KIND_NAMES,
        checks=dict(zip((member.stem for member in library.members), bodies, strict=True)),
    )
    data = {f"{DATA_FOLDER}/{member.stem}.bin": _record(member, case) for member, case in pairs}
    return {PROGRAMS[library.target]: program, **data}


def _written(member: Member) -> list[Argument]:
    return [x for x in (*member.given, *member.made) if x.is_pointer and not x.is_const]


def _parts(dtype: DType) -> DType:
    """The type that an element is compared as. Fortran has no unsigned integers."""
    return np.dtype(np.finfo(dtype).dtype if dtype.kind in "fc" else f"i{dtype.itemsize}")


def _record(member: Member, case: Case) -> bytes:
    parts = [f"# {MARKER}\n".encode()]
    parts += [np.asarray(case.values[each.name], each.dtype).tobytes() for each in member.given]
    for each in _written(member):
        want = np.array(case.expected[each.name], each.dtype).reshape(-1).view(_parts(each.dtype))
        pairs = np.empty(want.size, [("want", f"{want.dtype.kind}8"), ("allowed", "f8")])
        pairs["want"] = want
        pairs["allowed"] = np.repeat(case.allowed[each.name], 1 + (each.dtype.kind == "c"))
        parts.append(pairs.tobytes())
    return b"".join(parts)


def _shape(argument: Argument, case: Case) -> tuple[int, ...]:
    return tuple(np.shape({**case.values, **case.expected}[argument.name]))


def _variables(arguments: Sequence[Argument]) -> dict[str, str]:
    """The position keeps each apart from keywords, and from names that differ only in case."""
    return {x.name: f"{identifier(x.name) or 'argument'}_{n}" for n, x in enumerate(arguments, 1)}


def _label(argument: Argument) -> str:
    return f'"{identifier(argument.name)}"'


def _c_type(dtype: DType) -> str:
    return f"ndport_{dtype.name}" if dtype.kind == "c" else _C_TYPES.get(dtype.name, f"{dtype}_t")


def _c_check(member: Member, case: Case) -> Lines:
    arguments = [*member.given, *member.made]
    names, statements = _variables(arguments), []
    for each in arguments:
        kind, name = _c_type(each.dtype), names[each.name]
        maker = "blank" if each in member.made else "stored"
        memory = called(maker, str(prod(_shape(each, case))), f"sizeof *{name}")
        statements.append(assigned(f"{kind} *{name}", f"({kind} *){memory}"))
    actuals = [
        "*" * (not x.is_pointer) + names[x.name] if x.name in names else str(case.values[x.name])
        for x in member.signature.arguments
    ]
    statements.append(
        called("succeeds", called(f"{member.signature.base}_try", *actuals, "NULL", "0"))
    )
    for each in _written(member):
        part, count = _parts(each.dtype), prod(_shape(each, case))
        kind = f"'{each.dtype.kind if each.dtype.kind in 'fc' else 'i'}'"
        details = names[each.name], str(count), kind, str(part.itemsize)
        statements.append(called("compare", _label(each), *details))
    statements += [f"free({name})" for name in names.values()]
    return [line for each in statements for line in layout.wrap(each + ";", 4)]


def _fortran_check(procedure: PublicProcedure, case: Case) -> Lines:
    member = procedure.member
    arguments = [*member.given, *member.made]
    names = _variables(arguments)
    entities = [
        (type_of(each.dtype) + ", allocatable", called(names[each.name], *[":"] * rank))
        if (rank := procedure.rank(each))
        else (type_of(each.dtype), names[each.name])
        for each in arguments
    ]
    statements = [
        called("allocate ", called(names[each.name], *map(str, _shape(each, case)[::-1])))
        for each in arguments
        if procedure.rank(each)
    ]
    statements += [f"read (unit) {names[each.name]}" for each in member.given]
    alias = "kernel" + "_" * (procedure.module.lower() == "kernel")
    call = called(alias, *_fortran_actuals(procedure, case, names), "status")
    result = procedure.result and names[procedure.result.name]
    statements += [assigned(result, call) if result else f"call {call}", "call succeeds(status)"]
    for each in _written(member):
        name, kind = names[each.name], kind_of(_parts(each.dtype))
        routine, cast, wide = ("compare_integers", "int", "c_int64_t")
        if each.dtype.kind in "fc":
            routine, cast, wide = ("compare_reals", "real", "c_double")
        flat = called(cast, called("transfer", name, f"[{cast}(0, {kind})]"), wide)
        more = [str(1 + (each.dtype.kind == "c"))] * (cast == "real")
        statements.append(f"call {called(routine, _label(each), flat, *more)}")
    return [
        *wrap(f"use {procedure.module}, only: {alias} => {procedure.name}", 4),
        *declarations([*entities, ("integer", "status")]),
        "",
        *(line for each in statements for line in wrap(each, 4)),
    ]


def _fortran_actuals(
    procedure: PublicProcedure, case: Case, names: Mapping[str, str]
) -> Iterator[str]:
    for each in procedure.dummies:
        if each.name not in names:  # a matrix's shape
            yield str(list(case.values[each.name.removesuffix(" shape")].shape))
        elif each.dtype.kind == "b" and not each.is_pointer:
            yield f"logical({names[each.name]})"
        else:
            yield names[each.name]
