"""Puts the parts of a plan together, as the struct `Plan`."""

from array import array
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from ndport.runtime.python.calling.marshalling.argument_layout import ArgumentLayout
from ndport.runtime.python.calling.marshalling.copy_safety import LayoutUse
from ndport.runtime.python.calling.marshalling.return_values import TupleTypes
from ndport.runtime.python.calling.plans.arguments import ArgumentRows, Conversions, Intake
from ndport.runtime.python.calling.plans.results import ResultRows
from ndport.runtime.python.calling.plans.sizes import SizeSteps
from ndport.runtime.python.calling.plans.tables import NO_INDEX, Tables
from ndport.runtime.python.calling.plans.variables import lifted_row, watch_rows
from ndport.translator import result_forms as forms

Plan: TypeAlias = tuple[bytes, list[Any]]  # the struct, and all that it points to


@dataclass(frozen=True)
class Outcomes:
    """What a plan does with each way in which the kernel can end."""

    tuple_types: TupleTypes
    fail: Callable[[int], Any]  # is given a status
    guards: Collection[int] = ()  # the statuses that mean MISS
    capacity: int = 0  # to start with, for results whose size the data decides


@dataclass(frozen=True)
class Planner:
    """Writes plans for one loaded kernel."""

    layout: ArgumentLayout
    use: LayoutUse
    addresses: Sequence[int]  # of the kernel's two functions, then of their trampolines
    pool: list[Any]  # the workspaces that no call is using
    is_on_cpu: bool

    def whole_call(self, intake: Intake, outcomes: Outcomes) -> Plan:
        """From the caller's own arguments to what the function returns."""
        return self._plan(intake, self.layout.returns, outcomes)

    def bare_call(self) -> Plan:
        """For the general path: from the layout's given arguments to the outputs or a status."""
        layout = self.layout
        every = (forms.Fresh(x.name, tuple(range(len(x.shape or ())))) for x in layout.outputs)
        cases = (forms.Container("tuple", (), tuple(every)),)
        returns = replace(layout.returns, cases=cases, case=None, capacity=None)
        # `np.longlong` is another type than `np.int64`, of an equal dtype.
        aliases: Conversions = {
            kind: np.dtype(np.dtype(kind).name).type for kind in (np.longlong, np.ulonglong)
        }
        intake = Intake(layout.given, conversions={each.name: aliases for each in layout.given})
        return self._plan(intake, returns, Outcomes({}, int))

    def _plan(self, intake: Intake, returns: forms.Returns, outcomes: Outcomes) -> Plan:
        tables, layout = Tables(), self.layout
        sizes = SizeSteps(layout, intake.unset)
        arguments = ArgumentRows(tables, intake, layout, sizes.positions, self.use)
        results = ResultRows(tables, layout, returns, sizes, outcomes.tuple_types)
        if returns.capacity:
            sizes.pass_on(returns.capacity, layout.cells[returns.capacity])
        constants = intake.constants or ()
        hosts = returns.interrupt, returns.depth
        words = (
            len(intake.patterns) - len(intake.lifted),
            *tables.counted(lifted_row(tables, each) for each in intake.lifted),
            tables.rows(arguments.patterns),
            *tables.counted(watch_rows(tables, intake.watches)),
            0 if intake.constants is None else len(constants) + len(intake.shared),
            tables.object(constants),
            intake.most_copied,
            *tables.counted(arguments.inputs),
            sizes.count,
            *tables.counted(sizes.steps),
            *tables.counted(results.outputs),
            len(results.memos),
            tables.words(results.result),
            sizes.positions[returns.capacity] if returns.capacity else NO_INDEX,
            tables.words([outcomes.capacity]),
            len(layout.cells),
            *(layout.cells[name] if name else NO_INDEX for name in hosts),
            returns.level_bytes,
            # Code that needs no test for Ctrl-C only makes single passes over arrays.
            self.is_on_cpu and not any(hosts),
            *tables.counted((status,) for status in outcomes.guards),
            tables.object(outcomes.fail),
            tables.object(self.pool),
            *self.addresses,
        )
        return array("q", words).tobytes(), tables.kept
