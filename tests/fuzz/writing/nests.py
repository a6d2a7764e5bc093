"""Time loops, contractions, scatters, scans and recurrences: what the scheduler rewrites.

Most work in integers that wrap around, so that any order of a sum gives the same bits, and any
value that is read too early or too late shows.
"""

import numpy as np

from tests.fuzz.kernels import Array, Kernel
from tests.fuzz.writing.statements import indented


class _Grids:
    """Statements on the grids `u`, `v` and `w`, which have one shape."""

    def __init__(self, rng):
        self.rng, self.rank = rng, rng.choice([1, 1, 2, 2, 2, 3])
        self.shape = ("N", "M", "K")[: self.rank]
        self.lead = (2,) if self.rank < 3 and rng.random() < 0.1 else ()
        self.coefficients = ["2", "3", "-1", "k"]

    def grid(self):
        return self.rng.choice("uuuvvw")

    def term(self, text):
        return self.rng.choice([text, f"{self.rng.choice(self.coefficients)} * {text}"])

    def sum(self, element):
        return " + ".join(self.term(element()) for _ in range(self.rng.randint(1, 3)))

    def key(self, parts):
        return ", ".join([":"] * len(self.lead) + list(parts))

    def box(self):
        """The slices of a box, and a function that gives them shifted."""
        margins = [[self.rng.choice([0, 1, 1, 1, 2]) for _ in range(2)] for _ in self.shape]

        def slices(shifts):
            pairs = zip(margins, shifts, strict=True)
            return self.key(f"{a + s or ''}:{s - b or ''}" for (a, b), s in pairs)

        return slices([0] * self.rank), lambda: slices(self.rng.randint(-a, b) for a, b in margins)

    def stencil(self):
        inside, near = self.box()
        value = self.sum(lambda: f"{self.grid()}[{near()}]")
        target, sign = f"{self.grid()}[{inside}]", self.rng.choice(["=", "=", "+=", "-="])
        if self.rng.random() < 0.3:
            return [f"part = {value} + 1", f"{target} {sign} part"]
        return [f"{target} {sign} {value} + 1"]

    def copied(self):
        (inside, near), name = self.box(), self.grid()
        copy = self.rng.choice([f"{name}.copy()", f"{name}.copy()", f"np.ones_like({name})"])
        value = self.sum(lambda: f"{self.rng.choice([name, 'old'])}[{near()}]")
        if self.rng.random() < 0.5:
            return [f"old = {copy}", f"{name}[{inside}] {self.rng.choice(['=', '+='])} {value} + 1"]
        value = value.replace("old", name)
        back = self.rng.choice([f"{name}[...] = old", f"{name} = old", f"{name} += old"])
        return [f"old = {copy}", f"old[{inside}] = {value} + 1", back]

    def periodic(self):
        def rolled():
            axis = len(self.lead) + self.rng.randrange(self.rank)
            return f"np.roll({self.grid()}, {self.rng.choice([1, 1, -1, -1, 2, -2])}, {axis})"

        return [f"{self.grid()}{self.rng.choice(['[...] =', ' +=', ' ='])} {self.sum(rolled)} + 1"]

    def padded(self):
        mode = self.rng.choice(["wrap", "edge", "constant"])
        widths = [(0, 0)] * len(self.lead) + [(1, 1)] * self.rank

        def near():
            return self.key(self.rng.choice([":-2", "1:-1", "2:"]) for _ in self.shape)

        value = self.sum(lambda: f"p[{near()}]")
        return [f"p = np.pad({self.grid()}, {widths}, '{mode}')", f"{self.grid()}[...] = {value}"]

    def edge(self):
        axis, name = self.rng.randrange(self.rank), self.grid()
        middle = f"{self.shape[axis]} // 2"
        pairs = [("0", "1"), ("-1", "-2"), ("0", "-2"), ("-1", "1"), ("0", "0"), (middle, middle)]
        to, source = (self.key([":"] * axis + [at]) for at in self.rng.choice(pairs))
        other = self.rng.choice([name, name, self.grid()])
        return [f"{name}[{to}] = {self.term(f'{other}[{source}]')}"]

    def loops(self):
        counters, wraps = "ijl"[: self.rank], self.rng.random() < 0.5
        target, source = self.rng.choice(["vu", "uv", "wu", "uu"])

        def index(name, size):
            if wraps:
                forms = [f"{name} - 1", f"({name} + 1) % {size}", f"max({name} - 1, 0)"]
                return self.rng.choice([name, *forms, f"min({name} + 2, {size} - 1)"])
            return self.rng.choice([name, f"{name} - 1", f"{name} + 1"])

        value = self.sum(lambda: f"{source}[{self.key(map(index, counters, self.shape))}]")
        lines = [f"{target}[{self.key(counters)}] = {value} + 1"]
        for name, size in reversed(list(zip(counters, self.shape, strict=True))):
            bounds = size if wraps else f"1, {size} - 1"
            lines = [f"for {name} in range({bounds}):", *indented(lines)]
        return lines

    def other(self):
        point = ", ".join(["0"] * len(self.lead) + [f"{size} // 3" for size in self.shape])
        return self.rng.choice(
            [
                ["u, v = v, u"],
                ["u, v = v, u"],
                ["u, v, w = v, w, u"],
                [f"{self.grid()}[...] = {self.grid()}"],
                [f"record[t] = {self.grid()}[{point}]"],
                [f"record[t] = {self.grid()}.max()"],
                ["clock = (3 * clock + t) % 7", f"{self.grid()}[{point}] += clock"],
                ["if t % 2:", *indented(self.stencil())],
                ["if (u - v).sum() % 5 == 0 and t > 0:", "    break"],
                ["if np.abs(u - w).max() % 11 == t:", "    u += 1", "    break"],
                ["total += (u * v).sum() % 9", "if total > 24:", "    break"],
                ["if t % 2:", "    total = v.min() + u.sum()", "record[t] = total"],
            ]
        )

    def lines(self):
        kinds = [self.stencil] * 4 + [self.copied, self.edge, self.other] * 2
        kinds += [self.periodic, self.periodic, self.padded, self.loops]
        is_timed = self.rng.random() < 0.85
        self.coefficients += ["t"] * is_timed
        kinds = kinds if is_timed else [each for each in kinds if each != self.other]
        step = [line for _ in range(self.rng.randint(1, 4)) for line in self.rng.choice(kinds)()]
        if not is_timed:
            return [*step, "out[...] = u + 2 * v + 3 * w"]
        if self.rng.random() < 0.2:
            loop = ["t = 0", "while t < small:", *indented([*step, "t += 1"])]
        else:
            loop = [f"for t in range({self.rng.choice(['', '1, '])}small):", *indented(step)]
        own = self.rng.choice([[], [], ["v = v.copy()"], ["u, v = u.copy(), v.copy()"]])
        used = self.rng.choice(["u", "u + 2 * v", "u + 2 * v + 3 * w"])
        return ["clock, total = 1, np.int64(0)", *own, *loop, f"out[...] = {used} + total"]


# X is an operation on two elements, and R a reduction. `a` is N by K, `b` K by M, `c` N by M, `d`
# M by N and `e` M by K. `x` and `bins` have N elements, and `y` has M.
_NESTS = """\
c[...] = (a[:, :, None] X b[None]).R(axis=1)
c[...] += (a[:, None] X e[None]).R(axis=2)
x[...] = ((a[:, None] - e[None]) ** 2).sum(axis=2).R(axis=1)
for l in range(K):; c += a[:, l, None] X b[l]
for i in range(N):; for j in range(M):;  c[i, j] = (a[i] X b[:, j]).R()
for i in range(N):; for j in range(M):;  for l in range(K):;   c[i, j] += a[i, l] X b[l, j]
for j in range(M):; for i in range(k, N):;  c[i, j] = c[i, j] X d[j, i]
c[1:] = c[1:] X d.T[:-1]
x[...] = (c X y).R(axis=1)
y[...] = (c X x[:, None]).R(axis=0)
y[...] = ((c * y).sum(axis=1)[:, None] X c).sum(axis=0)
y[0] = (x X x[::-1]).R() + c.R()
y[0] = np.triu(c X d.T).sum()
for i in range(N):; y[0] += (c[i, :i] X y[:i]).sum()
for i in range(N):; s = x[i]; for j in range(M):;  s = s X c[i, j];  c[i, j] = s; x[i] = s
for j in range(1, M):; c[:, j] = c[:, j] X c[:, j - 1]
for i in range(N):; row = a[i, :2] X 2; x[i] = row[0] - row.R()
for i in range(1, N):; for j in range(1, M):;  c[i, j] += c[i - 1, j] X c[i, j - 1]
for i in range(1, N):; for j in range(M - 2):;  c[i, j] = c[i - 1, j + 2] X c[i, j + 1] - x[i]
for i in range(2, N):; for j in range(1, M - 1):;  c[i, j] += c[i - 2, j + 1] X c[i, j - 1]
for i in range(N):; j = (bins[i] * 3 + i) % M; s = x[i] X 3; y[j] = s - y[j]
np.add.at(y, bins % M, x)
np.maximum.at(e, bins % M, a)
np.subtract.at(c, (bins % N, bins % M), x)
y[...] += np.bincount(bins % M, minlength=M)
for i in range(N):; for j in range(i):;  y[(bins[i] + j) % M] += x[j]; a[i] = 1
for i in range(N):; if x[i] > 0:;  y[bins[i]] += 1
at = np.flatnonzero(bins > 0);x[at] = x[at] X bins[at]
y[bins % M] = x
x[...] = np.cumsum(x X bins)
c[...] = np.cumsum(c).reshape(N, M)
kept = x[x > 0] X 2;x[: len(kept)] = kept
kept = a[bins > 0];a[: len(kept)] = kept[::-1]
kept = c[c > d.T];y[0] = (kept * np.arange(len(kept))).sum()
x[bins > 0] = x[bins > 0][::-1] X 1
n = 0;for i in range(N):; if bins[i] > 1:;  a[n] = x[i];  n += 1;y[0] = n
n = 0;for i in range(N):; n += bins[i]; x[i] = n
for i in range(N):; for j in range(M):;  if c[i, j] > x[i]:;   y[0] += d[j, i] X x[0]
for i in range(N):; s = 0; for j in range(M):;  if j != i and d[j, i] > 0:;   s += y[0];   c[i, j] = s * 0 + x[i]; x[i] = s
for j in range(M):; if y[j] > 0:;  y[j] = e[j, 0] X y[j]; elif d[j, 0] < 0:;  y[j] -= d[j, 0]
s = x[0];for i in range(N):; s = (s X x[i]) % 5; a[i, 0] = np.sqrt(abs(s) * 1.0) ** 3 > 2
s = 0.0;for i in range(1, N):; x[i] = x[i - 1] X 1; s += np.exp(x[i] % 2) > 2;y[0] = s
s, t = y[0], y[1];for v in x:; s = max(s, -v * 0); if v < t:;  t = v;y[:2] = np.copysign(1, s), t
for i in range(N):; for j in range(i):;  if x[j] < x[i] and bins[j] + 1 > bins[i]:;   bins[i] = bins[j] + 1;x += bins
n = k + bins.sum();for v in bins:; if n >= v:;  n = v;y[0] = n
s = 1.0;for i in range(N):; s = s % 3 + math.floor(math.exp(x[i] % 2)); x[i] = s
s = 0;for i in range(N):; for j in range(M):;  s = max(s, abs(c[i, j] - y[j]));x[0] = s
""".splitlines()  # noqa: E501
_SHAPES = {"a": "NK", "b": "KM", "c": "NM", "d": "MN", "e": "MK", "x": "N", "y": "M"}


def _nest(rng):
    text = rng.choice(_NESTS).replace(" X ", f" {rng.choice('+-*')} ")
    lines = text.replace(".R(", f".{rng.choice(['sum', 'sum', 'max', 'min'])}(").split(";")
    return ["    " * (len(line) - len(line.lstrip())) + line.lstrip() for line in lines]


def draft(seed, rng):
    dtype = np.dtype("i8")
    if rng.random() < 0.55:
        grids = _Grids(rng)
        lines, shape = grids.lines(), (*grids.lead, *grids.shape)
        arrays = dict.fromkeys(("u", "v", "w", "out"), Array(dtype, shape))
        arrays["record"] = Array(dtype, (8,))
    else:
        lines = [line for _ in range(rng.choice([1, 1, 2])) for line in _nest(rng)]
        dtype = np.dtype(rng.choice(["i8", "f8", "f8"]))
        arrays = {name: Array(dtype, tuple(shape)) for name, shape in _SHAPES.items()}
        arrays["bins"] = Array(np.dtype("i8"), ("N",))
    is_long = not any("for i" in line for line in lines)
    sizes = [(9, 5, 3), (rng.randint(30, 64) if is_long else 19, 4, 2)]
    sizes.append((rng.randint(2, 16), rng.randint(2, 7), rng.randint(2, 4)))
    sizes.append(tuple(rng.randint(0, 4) for _ in range(3)))
    settings = tuple(
        dict(zip("NMK", each, strict=True))
        | {"k": rng.randint(0, 2), "small": steps, "draw": steps}
        for each, steps in zip(sizes, (3, rng.randint(4, 8), rng.randint(0, 8), 2), strict=True)
    )
    code = "\n".join(["def kernel():", *indented(lines)])
    return Kernel(seed, code, arrays, settings, rng.choice(["manifest", "manifest", "guided"]))
