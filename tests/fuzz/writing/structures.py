"""Kernels of objects, containers, generators and random draws, under run-time control flow.

In the tables, INT, REAL, TEST, INTS and REALS stand for expressions, BLOCK for statements, and a
name such as `ints` for one of the two variables of that kind (`ints_` is the other). Floats are
only added and scaled by powers of two, so every sum is exact.
"""

import re

import numpy as np

from tests.fuzz.kernels import Array, Kernel
from tests.fuzz.writing import programs
from tests.fuzz.writing.statements import indented
from tests.fuzz.writing.templates import choose

ARRAYS = {
    "a1": Array(np.dtype("f8"), ("N",)),
    "a2": Array(np.dtype("f8"), ("M",)),
    "i1": Array(np.dtype("i8"), ("N",)),
}

# Each may use those before it.
DEFINITIONS = {
    "Body": """
class Body:
    drag = 0.5
    def __init__(self, mass, age=0):
        self.mass, self.age = mass, age
        self.trail = np.zeros(3)
    @property
    def energy(self):
        return self.mass * self.drag + self.age
    @energy.setter
    def energy(self, value):
        self.mass = value - self.age
    def push(self, force):
        self.age += 1
        self.trail[self.age % 3] += force
        if force > 0:
            self.mass += force
        return self
    def __call__(self, x):
        return x + self.mass
    def __lt__(self, rival):
        return self.mass < rival.mass""",
    "Heavy": """
class Heavy(Body):
    drag = 2.0
    def push(self, force):
        self.mass -= 1.0
        return super().push(-force)""",
    "Cell": """
@dataclasses.dataclass(order=True)
class Cell:
    level: float
    hits: int = 0
    def __add__(self, rival):
        return Cell(self.level + rival.level, self.hits + rival.hits)""",
    "Log": """
@dataclasses.dataclass
class Log:
    last: float
    seen: list = dataclasses.field(default_factory=list)
    def note(self, x):
        self.seen.append(x - self.last)
        self.last = x
    def __len__(self):
        return len(self.seen)""",
    "Point": """
class Point(typing.NamedTuple):
    x: float
    tag: int = 1
    @property
    def twice(self):
        return 2 * self.x""",
    "evens": """
def evens(items):
    for item in items:
        if item % 2 == 0:
            yield item""",
    "sums": """
def sums(items, limit):
    so_far = 0.0
    yield so_far
    for item in items:
        so_far += item
        if so_far > limit:
            return
        yield so_far""",
    "walk": """
def walk(at):
    while True:
        yield at
        at = (3 * at + 1) % 11""",
    "keep": """
def keep(items, item):
    if item in items:
        return False
    items.append(item)
    return True""",
}

# kind -> its first value, and the numbers that show its last
VARIABLES = {
    "n": ("<0|1|k|N>", "n"),
    "x": ("<0.0|0.0|0|alpha>", "x"),
    "u": ("<np.zeros(3)|np.arange(3.0)>", "u"),
    "ints": ("<[]|[]|[1, 2, 2]|i1.tolist()|list(range(N))|[0] * M>", "ints"),
    "reals": ("<[]|[0.5]|a1.tolist()|list(a2)|[alpha] * 3>", "reals"),
    "heap": ("<[]|[(0.0, 0)]>", "heap"),
    "rows": ("<[]|[[1], []]|[[] for _ in range(M)]|[[0] * 2] * 2>", "[(len(r), r) for r in rows]"),
    "arrays": ("<[]|[np.ones(3)]>", "[r.sum() + r[0] for r in arrays]"),
    "table": ("<{}|{1: 0.5, 2: 1.5}|dict(enumerate(a2))>", "list(table.items())"),
    "groups": ("collections.defaultdict(list)", "[(j, len(r), sum(r)) for j, r in groups.items()]"),
    "tally": ("collections.Counter(<|i1.tolist()>)", "list(tally.items())"),
    "seen": ("<set()|{1, 2}|set(i1.tolist())>", "sorted(seen)"),
    "queue": ("collections.deque(<|[1, 2]|maxlen=3|range(M), 2>)", "list(queue)"),
    "body": ("<Body|Body|Heavy>(<1.0|alpha><|, k>)", "(body.mass, body.age, body.trail)"),
    "bodies": ("<[]|[Body(0.5), Body(1.0)]|[Body(float(r)) for r in a2]>",
               "[(r.mass, r.age, r.trail.sum()) for r in bodies]"),
    "cell": ("Cell(<0.5|alpha, k>)", "(cell.level, cell.hits)"),
    "cells": ("<[]|[Cell(float(r)) for r in a2]>", "[(r.level, r.hits) for r in cells]"),
    "log": ("Log(0.0)", "(log.last, log.seen)"),
    "point": ("Point(<0.5|alpha, k>)", "tuple(point)"),
    "rng": ("np.random.<default_rng|RandomState>(<7|stride>)", "int(rng.random() * 2**30)"),
}  # fmt: skip

# fmt: off
EXPRESSIONS = {
    "INT": [
        "<0|1|2|-1|k|N|n|n>", "(INT <+|-> INT)", "(INT * INT % 5)", "(INT if TEST else INT)",
        "<min|max>(INT, INT)", "len(<ints|reals|heap|table|seen|queue|log|rows|groups|bodies>)",
        "sum(INTS)", "<min|max>(INTS, default=INT)", "ints.count(INT)", "tally[INT]",
        "(ints[<0|-1|INT % len(ints)>] if ints else 0)", "(ints.pop(<|0>) if ints else -1)",
        "(queue<.pop()|.popleft()|[0]|[-1]> if queue else 0)", "<body.age|cell.hits|point.tag>",
        "next(<evens|iter>(INTS), -1)", "bisect.bisect_<left|right>(sorted(ints), INT)",
        "int(rng.<poisson(2)|choice(5)|geometric(0.4)|choice([3, 1, 4], p=[0.5, 0.25, 0.25])>)",
        "int(rng.permutation(4)[1])", "<ints[INT]|ints.index(INT)|ints.pop()|queue.popleft()>",
    ],
    "REAL": [
        "<0.5|-1.0|alpha|x|x>", "(REAL <+|-> REAL)", "(REAL * <2|-1>)", "float(INT)",
        "(REAL if TEST else REAL)", "<min|max>(REAL, REAL)", "sum(REALS, 0.0)",
        "max(REALS, default=0.0)", "table.<get|pop|setdefault>(INT, REAL)", "u<[INT % 3]|.sum()>",
        "<body.mass|body.energy|body(REAL)|body.push(REAL).mass|body.trail[1]>",
        "<cell.level|(cell + cell_).level|point.x|point.twice|point[0]|log.last|table[INT]>",
        "(heapq.heappop(heap)[0] if heap else 0.0)", "(reals[-1] if reals else 0.5)",
        "(<min(bodies)|bodies[-1]|bodies[0]>.energy if bodies else 0.0)",
        "(int(rng.<random|normal|exponential|standard_normal|uniform>() * 8) / 4)",
        "functools.reduce(lambda p, q: <q - p|max(p, q)>, REALS, 0.0)",
    ],
    "TEST": [
        "flag", "INT <LT|GE|==|!=> INT", "REAL <LT|GT> REAL", "(TEST <and|or> TEST)", "(not TEST)",
        "INT <in|not in> <ints|seen|table|queue|groups|tally>", "bool(<ints|queue|seen|log|heap>)",
        "<any|all>(r GT INT for r in INTS)", "ints <==|LT|is> ints_", "seen <LE|==> seen_",
        "cell <==|LT> cell_", "body <is|LT> body_", "point <==|LT> point_", "keep(ints, INT)",
        "isinstance(body, Heavy)", "rng.random() LT 0.5",
    ],
    "INTS": [
        "<ints|ints|range(N)|range(INT % 4)|i1.tolist()>", "ints[<1:|::-1|:INT|::2>]",
        "<sorted(seen)|list(queue)|list(table)|list(tally.values())|[INT, INT]>", "evens(INTS)",
        "itertools.islice(walk(INT), <3|M>)", "<sorted|list>(INTS)", "reversed(list(INTS))",
        "sorted(INTS, key=lambda r: <r % 3|-abs(r)><|, reverse=True>)",
        "[r + INT for r in INTS<| if r % 2>]", "(r % 3 for r in INTS)",
        "itertools.<chain(INTS, INTS)|accumulate(INTS)|takewhile(lambda r: r LT 4, INTS)>",
        "(r for row in rows for r in row)", "heapq.n<largest|smallest>(2, INTS)",
        "[key for key, _ in tally.most_common(2)]", "sorted(seen <&|-|^|OR> seen_)",
    ],
    "REALS": [
        "<reals|reals|a1|a2.tolist()|log.seen>", "list(table.values())", "sums(REALS, REAL)",
        "(r.<mass|energy> for r in bodies)", "[r.level for r in <cells|sorted(cells)>]",
        "map(<body|abs|lambda r: r + 1>, REALS)", "(q - p for p, q in itertools.pairwise(REALS))",
        "[p + q for p, q in zip(reals, INTS)]", "filter(lambda r: r GT 0, REALS)",
    ],
}
STATEMENTS = [
    "n <=|+=|-=> INT", "x <=|+=> REAL", "u[INT % 3] <=|+=> REAL", "u <+= REAL|= u_ + REAL|= u_>",
    "ints.<append(INT)|append(INT)|insert(INT, INT)|extend(list(INTS))|reverse()|sort()|clear()>",
    "ints = <list(INTS)|ints_|ints_[:]|ints + [INT]|ints_ if TEST else ints>", "ints += [INT]",
    "ints, ints_ = ints_, ints", "ints[<:1|1:|INT:INT>] = [INT]", "del ints[<:1|INT:>]",
    "if ints:\n    ints[INT % len(ints)] <=|+=> INT", "bisect.insort(ints, INT)",
    "reals.<append(REAL)|append(REAL)|extend(list(REALS))|sort(<|key=abs|reverse=True>)>",
    "heapq.heappush(heap, (REAL, INT))", "x, n = heapq.heappushpop(heap, (REAL, INT))",
    "rows.append(<[INT]|[]|list(INTS)|ints>)", "if rows:\n    rows[INT % len(rows)].append(INT)",
    "if rows:\n    ints = rows<.pop()|[0]|[-1][:]>",
    "arrays.append(<u.copy()|u + REAL|u|body.trail.copy()>)",
    "if arrays:\n    <u = arrays.pop()|arrays[-1][0] += 1|arrays[0] = arrays[-1] * 2>",
    "table[INT] = REAL", "table[n] = table.get(n, 0.0) + REAL", "table.<update(table_)|clear()>",
    "if n in table:\n    <del table[n]|table[n] += REAL>", "table = {r: REAL for r in INTS}",
    "if table:\n    n, x = table.popitem()", "table = <table_|dict(table_)>",
    "groups[INT].append(REAL)", "tally[INT] <+=|-=> 1", "tally.update(INTS)",
    "seen.<add(INT)|add(INT)|discard(INT)|update(list(INTS))|remove(INT)>",
    "seen <=|&=|-=|^=> <seen_|set(INTS)>",
    "queue.<append(INT)|appendleft(INT)|rotate(INT)|extend(list(INTS))|extendleft([1, 2])>",
    "body.<push(REAL)|mass += REAL|energy = REAL|energy += 1|age = INT|trail += REAL>",
    "body = <body_|Body(REAL)|copy.copy(body_)|copy.deepcopy(body_)|body_ if TEST else body>",
    "body, body_ = body_, body", "<body.trail = u|u = body.trail|body.trail = body.trail[::-1]>",
    "bodies.append(<Body(REAL)|Body(REAL, INT)|Heavy(REAL)|body>)",
    "bodies.<sort()|sort(key=lambda r: r.age)|reverse()>",
    "for each in bodies:\n    each.push(REAL)", "bodies = [r for r in bodies if r.mass GT REAL]",
    "if bodies:\n    <body = bodies[-1]|bodies[INT % len(bodies)].mass += 1|bodies.pop(0)>",
    "cell = <cell + cell_|Cell(REAL, INT)|cell_|dataclasses.replace(cell, hits=INT)>",
    "cell.<level += REAL|hits += 1>", "cells.append(<cell|Cell(REAL, INT)|cell + cell_>)",
    "for each in cells:\n    each.hits += INT", "log.note(REAL)", "log.seen = <reals|log.seen[1:]>",
    "point = <Point(REAL, INT)|point._replace(x=REAL)|point_|max(point, point_)>", "x, n = point",
    "rng.shuffle(u)", "u = np.floor(rng.<normal|random|exponential>(size=3) * 4)",
    "if N:\n    a1[INT % N] = REAL",
]
COMPOUND = [
    "if TEST:\nBLOCK", "if TEST:\nBLOCK\nelse:\nBLOCK", "for WHOLE in range(<N|M|2>):\nBLOCK",
    "for WHOLE in <INTS|list(INTS)>:\nBLOCK", "for PART in <REALS|list(REALS)>:\nBLOCK",
    "for WHOLE, PART in <enumerate(REALS)|list(table.items())|zip(INTS, a1)>:\nBLOCK",
    "for WHOLE in range(N):\nBLOCK\n    if TEST:\n        <break|continue>\nBLOCK",
    "for WHOLE in INTS:\n    if TEST:\n        break\nelse:\nBLOCK",
    "while queue and n LT 6:\n    n += 1\n    WHOLE = queue.popleft()\nBLOCK",
    "while heap and n LT 6:\n    n += 1\n    PART, WHOLE = heapq.heappop(heap)\nBLOCK",
]
# fmt: on

_KINDS = re.compile(rf"(?<![.\w])({'|'.join(VARIABLES)})(_?)\b")
_HOLES = re.compile(rf"\b({'|'.join(EXPRESSIONS)})\b")
_ALWAYS = ("n", "x")


class _Writer:
    def __init__(self, rng):
        self.rng, self.loops = rng, 0
        # With few kinds, the statements meet in the same variables.
        self.kinds = {*_ALWAYS, *rng.sample(list(VARIABLES), rng.choice([1, 2, 3]))}
        self.counters = {"INT": [], "REAL": []}

    def pick(self, templates):
        """One that needs no other kinds, with its variables named."""
        while True:
            text = choose(self.rng.choice(templates), self.rng)
            kinds = {kind for kind, _ in _KINDS.findall(text)}
            if kinds <= self.kinds and (kinds.difference(_ALWAYS) or self.rng.random() < 0.3):
                first = self.rng.random() < 0.75
                return _KINDS.sub(lambda m, own=first: m[1] + "12"[own == bool(m[2])], text)

    def filled(self, text, depth):
        return _HOLES.sub(lambda hole: self.expression(hole[1], depth), text)

    def expression(self, kind, depth):
        if self.counters.get(kind) and self.rng.random() < 0.4:
            return self.rng.choice(self.counters[kind])
        is_leaf = depth <= 0 or self.rng.random() < 0.3
        return self.filled(self.pick(EXPRESSIONS[kind][: 1 if is_leaf else None]), depth - 1)

    def block(self, count, depth):
        return [line for _ in range(count) for line in self.statement(depth)]

    def statement(self, depth):
        if not depth or self.rng.random() < 0.5:
            return self.filled(self.pick(STATEMENTS), self.rng.choice([0, 1, 1, 2])).split("\n")
        text, outer, lines = self.filled(self.pick(COMPOUND), 1), dict(self.counters), []
        self.loops += 1
        for word, kind, name in ("WHOLE", "INT", "j"), ("PART", "REAL", "y"):
            if word in text:
                text = text.replace(word, f"{name}{self.loops}")
                is_bound = "else:" not in text
                self.counters[kind] = outer[kind] + [f"{name}{self.loops}"] * is_bound
        for line in text.split("\n"):
            is_block = line == "BLOCK"
            lines += (
                indented(self.block(self.rng.choice([1, 1, 2]), depth - 1)) if is_block else [line]
            )
        self.counters = outer
        return lines


def draft(seed, rng):
    body = _Writer(rng).block(rng.choice([1, 2, 2, 3]), 2)
    used = re.findall(rf"\b({'|'.join(VARIABLES)})([12])\b", "\n".join(body))
    starts, ends = [], []
    for kind, number in sorted(set(used)):
        first, shown = VARIABLES[kind]
        starts.append(f"{kind}{number} = {choose(first, rng)}")
        ends.append(f"result{len(ends)} = {_KINDS.sub(kind + number, shown)}")
    results = "".join(f"result{number}, " for number in range(len(ends)))
    code = "\n".join(["def kernel():", *indented([*starts, *body, *ends, f"return ({results})"])])
    for name, definition in reversed(DEFINITIONS.items()):
        if re.search(rf"\b{name}\b", code):
            code = f"{definition.lstrip()}\n{code}"
    settings, caller = programs.settings(rng, longest=9), rng.choice(["guided", "unguided"])
    return Kernel(seed, code, ARRAYS, settings, caller, on_grid=False)
