"""How the containers of each site are kept, as earlier attempts have shown that they must be.

A list, a dict or an object starts as a value of the translator. Where that cannot serve, the site
that made it gets a plan and the function is evaluated again, so that it has its new form from birth
and no alias of the old one is left.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ndport.translator.frontend.core.values import (
    Arena,
    Class,
    Dict,
    List,
    ListStorage,
    Site,
    Value,
)
from ndport.translator.ir.expressions import Buffer
from ndport.translator.syntax import nodes as py

NO_ITEM = object()  # an example that no memory can hold
_MOST_LENGTHS = 2
_MOST_LESSONS = 12  # for one list or attribute


@dataclass
class Plans:
    """Each method that changes a plan gives whether it did."""

    is_open: bool = False  # a function is being evaluated that can be evaluated again
    growable: set[Site] = field(default_factory=set)  # lists that have memory from the start
    inner: set[Site] = field(default_factory=set)  # lists of a hash table, a set or a recursion
    hashed: set[Site] = field(default_factory=set)  # dicts that are hash tables
    arenas: dict[Site, Arena] = field(default_factory=dict)  # lists and objects that are boxed
    examples: dict[Site, list[Value]] = field(default_factory=dict)  # of items that came late
    # Recursive functions that become loops: their names for themselves, and the varying parameters.
    stacked: dict[py.FunctionDef, tuple[set[str], set[str]]] = field(default_factory=dict)
    stacks_early: bool = True  # rather than only when inlining has failed
    makes_strings: bool = True  # of the run's own, rather than a case for each known one
    tuple_sums: set[Site] = field(default_factory=set)  # in run-time loops
    long_tuples: set[Site] = field(default_factory=set)  # those that have no fixed length
    string_sums: dict[Site, set[str]] = field(default_factory=dict)  # their results so far
    long_strings: set[Site] = field(default_factory=set)  # those that keep growing
    unrolled: set[Site] = field(default_factory=set)  # that have had the loops around them unrolled
    looped: set[Site] = field(default_factory=set)  # those for which that was in vain
    depths: dict[Site, int] = field(default_factory=dict)  # of the tuple that each made last
    trees: dict[Site, set[int]] = field(default_factory=dict)  # with the positions of subtrees
    # For each statement, the lists that it has needed memory for, with their items.
    placed: dict[Site, dict[Site, list[Value]]] = field(default_factory=dict)
    resumable: set[Site] = field(default_factory=set)  # iterators that keep their position
    _taught: Counter[int] = field(default_factory=Counter)
    # Of this attempt:
    owner: tuple[Site, ...] = ()  # the site of the `defaultdict` whose factory is running
    sites: dict[Buffer, Site] = field(default_factory=dict)  # of lists that were made whole
    escaped: set[Site] = field(default_factory=set)  # of lists that a join has copied
    slices: set[Site] = field(default_factory=set)  # of lists that borrow another's rows
    frozen: set[ListStorage | Arena] = field(default_factory=set)
    freezing: set[ListStorage | Arena] = field(default_factory=set)  # once their holder is built
    assigned: dict[tuple[Arena, str], None] = field(default_factory=dict)  # attributes, in order
    changed: set[ListStorage | Arena] = field(default_factory=set)
    copied: dict[int, List | Dict] = field(default_factory=dict)  # into a run-time container, by id
    newborn: set[Value] = field(default_factory=set)  # the rows of objects that the kernel has made

    def grow(self, sites: Iterable[Site], examples: Iterable[Value] = ()) -> bool:
        new = set(sites) - self.growable
        self.growable |= new
        for site in new:
            self.examples.setdefault(site, []).extend(examples)
        return bool(new)

    def box(self, sites: Iterable[Site], arenas: Iterable[Arena] = ()) -> bool:
        """Put all in one arena."""
        sites = set(sites)
        known = {x.root for x in (*arenas, *map(self.arenas.get, sites)) if x}
        # In the order of their plans, so that the output does not depend on addresses.
        cls = next((site for site in sites if isinstance(site, Class)), None)
        first, *others = [x for x in self.every_arena() if x in known] or [Arena(cls)]
        for other in others:
            other.merged = first
            for name, examples in other.examples.items():
                first.examples.setdefault(name, []).extend(examples)
        new = sites - self.arenas.keys()
        self.arenas |= dict.fromkeys(new, first)
        return bool(new or others)

    def share(self, container: List | Dict) -> bool:
        """Give a container the form in which all that hold it see its changes."""
        if container.is_frozen:
            return False
        is_object = any(isinstance(site, Class) for site in container.sites)
        if isinstance(container, List) or is_object:
            return self.box(container.sites)
        return self.hash(container)

    def hash(self, mapping: Dict) -> bool:
        new = mapping.sites - self.hashed
        self.hashed |= new
        return bool(new)

    def resume(self, site: Site) -> bool:
        is_new = site is not None and site not in self.resumable
        self.resumable.add(site)
        return is_new

    def stop_unrolling(self, site: Site) -> bool:
        """Loops were unrolled for this site's sake, in vain."""
        was_unrolled = site in self.unrolled - self.looped
        self.looped |= self.unrolled & {site}
        return was_unrolled

    def lengthen_tuples(self, values: Iterable[Value]) -> bool:
        """If these are tuples of many lengths, some sum of tuples keeps growing."""
        lengths = {len(each) for each in values if type(each) is tuple}
        if len(lengths) <= _MOST_LENGTHS or self.tuple_sums <= self.long_tuples:
            return False
        self.long_tuples |= self.tuple_sums
        self.forget_examples()
        return True

    def forget_examples(self) -> None:
        self.examples.clear()
        self.placed.clear()
        for arena in self.every_arena():
            arena.examples.clear()

    def learn(self, lessons: list[Value] | None, examples: Iterable[Value]) -> bool:
        self._taught[id(lessons)] += 1
        if lessons is None or self._taught[id(lessons)] > _MOST_LESSONS:
            return False
        lessons.extend(examples)
        return True

    def teach(self, arena: Arena, name: str, example: Value) -> bool:
        lessons = arena.examples.setdefault(name, [])
        has_no_layout = bool(lessons) and name not in arena.stores
        return not has_no_layout and self.learn(lessons, [example])

    def arena_at(self, sites: Iterable[Site]) -> Arena | None:
        return next((self.arenas[site].root for site in sites if site in self.arenas), None)

    def number_of(self, arena: Arena) -> int:
        return self.every_arena().index(arena.root)

    def every_arena(self) -> list[Arena]:
        return list(dict.fromkeys(arena.root for arena in self.arenas.values()))
