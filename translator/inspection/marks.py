"""Instruments a program: marks tell a clock when a nest is entered and left.

    for i:  # L8                mark(1)
        for j: ...  # L7        for i:
        for j: ...  # L8   ->       mark(2); for j: ...; mark(-2)
                                    for j: ...
                                mark(-1)

A mark is a call in the convention of BLAS, which every printer knows. Marks take time, so a
statement that runs too often gets none, and counts towards the nest around it.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ndport.translator.inspection.tally import Tally
from ndport.translator.ir import ops, traverse
from ndport.translator.ir.device import Kernel
from ndport.translator.ir.statements import (
    Block,
    Body,
    Call,
    For,
    LibraryCall,
    Procedure,
    Program,
    Statement,
)
from ndport.translator.recursion_limit import deep_recursion
from ndport.translator.targets.common.statements import collapsed
from ndport.translator.targets.cuda.printer import MARK


@deep_recursion()
def with_marks(tally: Tally, most_runs: float) -> tuple[Program, list[str]]:
    """The instrumented program, and the nest of each mark's number. 0 is for all the rest."""
    marker = _Marker(tally, most_runs)
    procedures = tuple(map(marker.procedure, tally.program.procedures))
    return replace(tally.program, procedures=procedures), marker.nests


class _Marker:
    def __init__(self, tally: Tally, most_runs: float) -> None:
        self.tally, self.most_runs = tally, most_runs
        self.nests = [tally.name_nest(())]
        entry = traverse.walk(tally.program.entry.body)
        self.versions = {call.procedure for call in entry if isinstance(call, Call)}

    def procedure(self, procedure: Procedure) -> Procedure:
        """A routine that all comes from one line is timed at each of the lines that call it."""
        lines = {place.line for each in traverse.walk(procedure.body) for place in each.origins}
        if isinstance(procedure, Kernel) or (
            len(lines) < 2 and procedure.name not in self.versions
        ):
            return procedure
        return replace(procedure, body=self.body(procedure.body, self.nests[0]))

    def body(self, body: Body, around: str) -> Body:
        return tuple(new for statement in body for new in self._marked(statement, around))

    def _marked(self, statement: Statement, around: str) -> Body:
        subject = statement
        while isinstance(subject, Block) and subject.body:  # so that `break` passes the mark too
            subject = subject.body[-1]
        nest = self.tally.nest_of(subject, around)
        runs = sum(visits.runs for visits in self.tally.visits[id(subject)].values())
        if nest == around or runs > self.most_runs:
            return (self._inside(statement, around),)
        number = len(self.nests)
        self.nests.append(nest)
        return _mark(number), self._inside(statement, nest), _mark(-number)

    def _inside(self, statement: Statement, around: str) -> Statement:
        if isinstance(statement, For) and statement.schedule.simd:
            return statement
        if isinstance(statement, For) and len(loops := collapsed(statement)) > 1:
            body = self.body(loops[-1].body, around)  # nothing may stand between these loops
            for loop in reversed(loops):
                body = (replace(loop, body=body),)
            return body[0]
        return traverse.map_bodies(statement, partial(self.body, around=around))


def _mark(number: int) -> Statement:
    return LibraryCall(MARK, (ops.const(number, np.dtype(np.int32)),))
