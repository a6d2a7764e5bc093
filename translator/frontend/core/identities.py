"""Numbers that tell which copies of a list, a dict or an object stand for the same one.

Joins and run-time containers copy those that never change. If a caller in Python gets such copies,
the kernel is evaluated again, and each then carries the number that its original got when it was
made. The caller builds one object for each number. See `objects/aliasing.py`.
"""

from collections import defaultdict
from dataclasses import dataclass, field

from ndport.translator.frontend.core.values import Dict, List, Site, Value
from ndport.translator.ir import statements as ir
from ndport.translator.ir.expressions import Buffer, Var


@dataclass
class Identities:
    """One made outside all loops has a negative constant, and any other the counter's value."""

    are_carried: bool = False
    constants: int = 0  # how many have been given out
    globals: dict[Value, tuple[str, List | Dict]] = field(default_factory=dict)  # with labels
    # Of this attempt:
    counter: Var | None = None
    births: dict[Value, list[ir.Statement]] = field(default_factory=dict)  # not yet computed there
    used: set[Value] = field(default_factory=set)  # those that some copy carries
    # A list that was made whole has no number. For each copy of its buffer, the originals.
    sources: dict[Buffer, set[Buffer]] = field(default_factory=lambda: defaultdict(set))
    repeating: set[Buffer] = field(default_factory=set)  # whose rows may stand for one list
    escaped: dict[Buffer, frozenset[Site]] = field(default_factory=dict)  # memory that joins copy

    def start_attempt(self, counter: Var | None) -> None:
        self.counter = counter
        for findings in (self.births, self.used, self.sources, self.repeating, self.escaped):
            findings.clear()

    def origins(self, buffer: Buffer) -> set[Buffer]:
        """Itself, and all of which it may be a copy."""
        found, waiting = {buffer}, [buffer]
        while waiting:
            waiting += (new := self.sources.get(waiting.pop(), set()) - found)
            found |= new
        return found
