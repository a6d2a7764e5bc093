"""Writes a kernel one statement at a time, keeping those that are exact at every setting."""

from random import Random

from tests.fuzz import reference
from tests.fuzz.kernels import SCALARS, SYMBOLS, Kernel, fill, scalar
from tests.fuzz.statements import Statements, indented

_LINES = 14  # longer kernels cost more than they find


def settings(rng):
    """An ordinary preset, then settings that no preset declares."""
    least = {symbol: rng.choice([0, 0, 1, 1, 2]) for symbol in SYMBOLS}
    preset = dict(zip(SYMBOLS, rng.sample(range(4, 8), 3), strict=True))
    tiny = {symbol: least[symbol] + rng.choice([0, 0, 1, 3]) for symbol in SYMBOLS}
    mixed = {symbol: rng.choice([least[symbol], 2, 3, 4]) for symbol in SYMBOLS}
    # Long enough for vector loops and tiles to run and to leave a remainder.
    large = {symbol: rng.choice([3, 4, 8, 9]) for symbol in SYMBOLS}
    large[rng.choice(SYMBOLS[:2])] = rng.choice([9, 16, 17, 35])
    return tuple(
        {
            **sizes,
            "k": rng.choice([1, 2] if sizes is preset else [-2, -1, 0, 1, 2, 3]),
            "stride": rng.choice([1, 1, 2, 3]),
            "alpha": rng.choice([0.5, -1.5, 2.0, 0.0]),
            "beta": rng.choice([0.5, -2.0, 3.0]),
            "flag": rng.random() < 0.5,
        }
        for sizes in (preset, tiny, mixed, large)
    )


class _Trial:
    """The statements so far, run at one setting."""

    def __init__(self, seed, setting):
        self.seed, self.setting = seed, setting
        self.names = None

    def run(self, accepted, code, arrays):
        pending = [code] if self.names else [*accepted, code]
        names = self.names or {
            **reference.namespace(),
            **{name: scalar(name, self.setting) for name in SCALARS},
        }
        for step in pending:
            for name in step.co_names:
                if name in arrays and name not in names:
                    names[name] = fill(self.seed, name, arrays[name], self.setting)
        self.names = names
        with reference.strictly():
            for step in pending:
                exec(step, names)


def generate(seed):
    """The kernel with this number, and what `reference.expected` says of it."""
    rng = Random(seed)
    while True:
        kernel = _draft(seed, rng)
        try:
            return kernel, reference.expected(kernel)
        except reference.Invalid:
            continue


def _draft(seed, rng):
    writer, points = Statements(rng), settings(rng)
    trials = [
        _Trial(seed, points[number]) for number in (1, 2, 0, 3)
    ]  # the likeliest to fail first
    accepted, body = [], []
    wanted = rng.randint(2, 6)
    while len(accepted) < wanted and len(body) + len(writer.helpers) < _LINES:
        saved = (
            list(writer.locals),
            list(writer.integers),
            list(writer.helpers),
            list(writer.arguments),
        )
        unread = [variable for variable in writer.locals if not variable.read]
        lines = writer.statement()
        code = reference.instrument("\n".join(writer.helpers[len(saved[2]) :] + lines))
        started = []
        try:
            if len(lines) + len(writer.helpers) - len(saved[2]) > _LINES:
                raise reference.Invalid("too long")
            for trial in trials:
                started.append(trial)
                trial.run(accepted, code, writer.arrays)
        except reference.Invalid:
            writer.locals, writer.integers, writer.helpers, writer.arguments = saved
            for variable in unread:
                variable.read = False
            for trial in started:
                trial.names = None
        else:
            accepted.append(code)
            body += lines
    for variable in writer.locals + writer.arguments:
        if not variable.read or (variable in writer.locals and writer.chance(0.25)):
            body += writer.publish(variable)
    body += [
        f"{writer.argument(writer.dtype('f'), (writer.dim(1),), 'out').name}[0] = {n}"
        for n in writer.integers
    ]
    code = "\n".join([*writer.helpers, "def kernel():", *indented(body)])
    return Kernel(seed, code, writer.arrays, points)
