"""Kernels of loops, branches, helpers and views, written one statement at a time.

Each statement is tried at every setting, and kept if it has one right answer at all of them.
"""

from tests.fuzz import reference
from tests.fuzz.kernels import SCALARS, SYMBOLS, Kernel, scalar
from tests.fuzz.writing.data import extremes, fill
from tests.fuzz.writing.scope import I64
from tests.fuzz.writing.statements import Statements, indented

_LINES = 14  # longer kernels cost more than they find
_LENGTHS = [1] * 22 + [2] * 6 + [3, 3, 4, 6]  # in statements


def settings(rng, longest=35):
    """An ordinary preset, then settings that no preset declares."""
    least = {symbol: rng.choice([0, 0, 1, 1, 2]) for symbol in SYMBOLS}
    preset = dict(zip(SYMBOLS, rng.sample(range(4, 8), 3), strict=True))
    tiny = {symbol: least[symbol] + rng.choice([0, 0, 1, 3]) for symbol in SYMBOLS}
    mixed = {symbol: rng.choice([least[symbol], 2, 3, 4]) for symbol in SYMBOLS}
    # Long enough for vector loops and tiles to run and to leave a remainder.
    large = {symbol: rng.choice([3, 4, 8, 9]) for symbol in SYMBOLS}
    large[rng.choice(SYMBOLS[:2])] = min(rng.choice([9, 16, 17, 35]), longest)
    return tuple(
        {
            **sizes,
            "k": rng.choice([1, 2] if sizes is preset else [-2, -1, 0, 1, 2, 3]),
            "stride": rng.choice([1, 1, 2, 3]),
            "big": 1 if sizes is preset else int(rng.choice(extremes(I64))),
            "vast": 2 if sizes is preset else int(rng.choice(extremes(I64))),
            "small": 3 if sizes is preset else rng.randint(-3, 70),
            "alpha": rng.choice([0.5, -1.5, 2.0, 0.0]),
            "beta": rng.choice([0.5, -2.0, 3.0]),
            "flag": rng.random() < 0.5,
        }
        for sizes in (preset, tiny, mixed, large)
    )


class _Trial:
    """The statements so far, run at one setting."""

    def __init__(self, seed, setting, may_raise):
        self.seed, self.setting, self.may_raise = seed, setting, may_raise
        self.restart()

    def restart(self):
        self.names, self.has_raised = None, False

    def run(self, accepted, code, arrays):
        if self.has_raised:
            return
        pending = [code] if self.names else [*accepted, code]
        names = self.names or {
            **reference.namespace(),
            **{name: scalar(name, self.setting) for name in SCALARS if name in self.setting},
        }
        for step in pending:
            for name in step.co_names:
                if name in arrays and name not in names:
                    names[name] = fill(self.seed, name, arrays[name], self.setting)
        self.names = names
        try:
            with reference.strictly():
                for step in pending:
                    exec(step, names)
        except reference.ERRORS as error:
            if not self.may_raise:
                raise reference.Invalid("it raises") from error
            self.has_raised = True


def draft(seed, rng):
    writer, points = Statements(rng), settings(rng)
    # The likeliest to fail go first.
    trials = [_Trial(seed, points[n], writer.risky and n > 0) for n in (1, 2, 0, 3)]
    accepted, body = [], []
    wanted = rng.choice(_LENGTHS)
    while len(accepted) < wanted and len(body) + len(writer.helpers) < _LINES:
        saved = (
            list(writer.locals),
            list(writer.integers),
            list(writer.helpers),
            list(writer.arguments),
        )
        unread = [variable for variable in writer.locals if not variable.read]
        lines = writer.statement()
        started = []
        try:
            if len(lines) + len(writer.helpers) - len(saved[2]) > _LINES:
                raise reference.Invalid("too long")
            code = reference.instrument("\n".join(writer.helpers[len(saved[2]) :] + lines))
            for trial in trials:
                started.append(trial)
                trial.run(accepted, code, writer.arrays)
        except reference.Invalid:
            writer.locals, writer.integers, writer.helpers, writer.arguments = saved
            for variable in unread:
                variable.read = False
            for trial in started:
                trial.restart()
        else:
            accepted.append(code)
            body += lines
    shown = [
        variable
        for variable in writer.locals + writer.arguments
        if not variable.read or (variable in writer.locals and writer.chance(0.25))
    ]
    if (shown or writer.integers) and writer.chance(0.5):
        body.append(f"return ({', '.join([*(v.name for v in shown), *writer.integers])},)")
    else:
        body += [line for variable in shown for line in writer.publish(variable)]
        body += [
            f"{writer.argument(I64, (writer.dim(1),), 'out').name}[0] = {n}"
            for n in writer.integers
        ]
    code = "\n".join([*writer.helpers, "def kernel():", *indented(body)])
    caller = writer.pick("manifest", "manifest", "guided", "guided", "unguided")
    return Kernel(seed, code, writer.arrays, points, caller)
