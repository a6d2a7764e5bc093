"""Translates, builds and runs a batch of kernels, and says how each differs from NumPy."""

import gc
import re
import signal
import tempfile
import traceback
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import numpy as np

from ndport.runtime.isolation import Died, isolated, time_limit
from ndport.runtime.native import Interface, NativeKernel
from ndport.runtime.toolchains import LANGUAGES
from ndport.translator.diagnostics import Refusal
from ndport.translator.options import TARGETS, Options
from ndport.translator.passes import tuning
from ndport.translator.translation import translate
from tests.fuzz.building import SANITIZERS, build
from tests.fuzz.reference import ROUGH

# Thresholds at which tiny arrays already get threads, packing and several tiles.
EAGER = {
    "thread_work": 0,
    "thread_work_beside_blas": 0,
    "small_product": 0,
    "window_points": 8,
    "block_inner": 4,
    "skewed_points": 0,
    "skewed_rows": 2,
    "transposed_tile": 3,
    "worth_splitting": 0,
}
_GUARD, _GARBAGE = 256, 0xA5


@dataclass(frozen=True)
class Variant:
    """One way to translate and compile."""

    options: Options
    flags: tuple[str, ...] = ("-O0",)
    eager: bool = False
    together: bool = True  # only a source compiled alone shows that it lacks an include
    sanitize: bool = False

    def __str__(self):
        notes = ["optimised" if self.options.optimise else "unoptimised"]
        notes += [
            f"--{flag}" for flag in ("openmp", "blas", "checked") if getattr(self.options, flag)
        ]
        notes += ["with eager thresholds"] * self.eager
        return f"{' '.join(notes)}, built with {' '.join(self.flags)}"


@dataclass(frozen=True)
class Finding:
    kind: str  # refused, translator-crash, build-failed, crashed or mismatch
    cause: str  # the same for findings that are probably one fault
    detail: str
    variant: Variant
    target: str | None = None


def variants(number, targets=TARGETS, sanitize=False):
    """The two builds of a numbered batch. Most are cheap to compile."""
    tuned, verified = number % 3 == 1, number % 4 == 0
    options = Options(targets, openmp=tuned, blas=tuned and number % 2 == 1, verify_ir=verified)
    flags = (
        ("-O3", "-march=native") if number % 32 == 4 else ("-O1",) if number % 16 == 2 else ("-O0",)
    )
    plain = Options(targets, optimise=False, checked=number % 5 == 3, verify_ir=verified)
    return (
        Variant(plain, sanitize=sanitize),
        Variant(options, flags, number % 3 != 0, together=number % 64 != 9, sanitize=sanitize),
    )


def _general(text):
    """A message without the numbers and names that belong to one kernel."""
    particular = r"(?<![a-z])-?\d+|\b(?:[axsin]|out|total|joined|helper|trips)\d+|'[^']*'"
    return re.sub(particular, "_", text)[:110]


@contextmanager
def _patience(cpu_seconds):
    def give_up(*_):
        raise TimeoutError("the translation takes too long")

    gc.disable()  # late in a long run, one full collection takes longer than the limit
    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        gc.enable()


def translated(kernel, name, folder, variant):
    path = Path(folder, f"{name}_numpy.py")
    path.write_text(kernel.source)
    with mock.patch.dict(vars(tuning.DEFAULT), EAGER if variant.eager else {}), _patience(10):
        return translate(kernel.signature(name, path), variant.options)


def examine(cases, variant):
    """For each (kernel, reference) pair, its first finding or None."""
    findings, interfaces, translations = {}, {}, {}
    with tempfile.TemporaryDirectory(prefix="ndport-fuzz-") as folder:
        for number, (kernel, _) in enumerate(cases):
            try:
                translation = translated(kernel, f"case{number}", folder, variant)
            except Refusal as refusal:
                first = next(d for d in refusal.diagnostics if d.severity == "error")
                cause = f"{first.code}: {_general(first.text)}"
                findings[number] = Finding("refused", cause, str(first), variant)
            except Exception as error:
                findings[number] = _translator_crash(error, variant)
            else:
                translations[number] = translation
                interfaces[number] = Interface(translation.signature, translation.files)
        for target in variant.options.targets:
            live = {number: face for number, face in interfaces.items() if number not in findings}
            extension = LANGUAGES[target].extension
            sources = {
                f.symbol: translations[n].files[f.symbol + extension] for n, f in live.items()
            }
            link = sorted({flag for face in live.values() for flag in face.link})
            flags = variant.flags + SANITIZERS * variant.sanitize
            library, complaints = build(folder, target, sources, flags, link, variant.together)
            narrow = replace(variant, options=replace(variant.options, targets=(target,)))
            for number, face in list(live.items()):
                if complaint := complaints.get(face.symbol):
                    cause = _general(re.split("[Ee]rror: ", complaint)[-1].partition("\n")[0])
                    findings[number] = Finding("build-failed", cause, complaint, narrow, target)
                    del live[number]
            for number, (kind, cause, detail) in _run_all(cases, live, library, variant).items():
                findings[number] = Finding(kind, cause, detail, narrow, target)
    return [findings.get(number) for number in range(len(cases))]


def _translator_crash(error, variant):
    frames = traceback.extract_tb(error.__traceback__)
    place = f"{Path(frames[-1].filename).name}:{frames[-1].name}"
    cause = f"{type(error).__name__} in {place}: {_general(str(error).partition(' (from')[0])}"
    detail = "".join([*traceback.format_list(frames[-4:]), *traceback.format_exception_only(error)])
    return Finding("translator-crash", cause.partition("\n")[0], detail, variant)


def _run_all(cases, interfaces, library, variant):
    """Runs in one child, and in ever smaller groups if that dies."""

    def run():
        results = {n: _run(*cases[n], face, library, variant) for n, face in interfaces.items()}
        return {number: result for number, result in results.items() if result}

    try:
        return isolated(run)[0] if interfaces else {}
    except Died as death:
        numbers = list(interfaces)
        if len(numbers) == 1:
            return {
                numbers[0]: ("crashed", _general(str(death)), f"{death}\n{death.output[:1500]}")
            }
        first, second = ({n: interfaces[n] for n in numbers[half::2]} for half in (0, 1))
        return _run_all(cases, first, library, variant) | _run_all(cases, second, library, variant)


class _Memory:
    """Blocks between guard bytes. A sanitizer has its own guards, which catch reads too."""

    def __init__(self, sanitize):
        self.margin = 0 if sanitize else _GUARD
        self.guards = []

    def block(self, size):
        whole = np.full(size + 2 * self.margin, _GARBAGE, np.uint8)
        self.guards += [whole[: self.margin], whole[self.margin + size :]]
        return whole[self.margin : self.margin + size]

    def copy(self, array):
        copy = self.block(array.nbytes).view(array.dtype).reshape(array.shape)
        copy[...] = array
        return copy

    def is_intact(self):
        return (np.concatenate(self.guards) == _GARBAGE).all()


def _run(kernel, reference, interface, library, variant):
    native, (results, tolerance) = NativeKernel(interface, library), reference
    for number, (setting, expected) in enumerate(zip(kernel.settings, results, strict=True)):
        memory, values = _Memory(variant.sanitize), kernel.inputs(setting)
        arrays = {name: memory.copy(values[name]) for name in values if name in kernel.arrays}
        where = f"at { ({name: setting[name] for name in values if name not in arrays}) }"
        values |= arrays
        size = native.workspace_size(values)
        if not 0 <= size < 2**28:
            return "mismatch", "workspace size", f"{size} bytes of workspace {where}"
        workspace = memory.block(size)
        with time_limit(5):
            status = native.try_call(values, workspace if (number + kernel.seed) % 3 else None)
        if status:
            error = interface.describe_error(status)
            return "mismatch", f"fails: {_general(error.partition(': ')[2])}", f"{error} {where}"
        if not memory.is_intact():
            return "mismatch", "writes out of bounds", where
        for name, got in arrays.items():
            if not agrees(got, expected[name], tolerance if name.startswith(ROUGH) else 0):
                theirs, ours = expected[name].ravel()[:16], got.ravel()[:16]
                return "mismatch", "values", f"{name} {where}\nNumPy: {theirs}\nours:  {ours}"
    return None


def agrees(got, expected, tolerance):
    """Zeros of either sign are equal: the order of a sum or of a maximum decides between them."""
    if tolerance:
        return np.allclose(got, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    return np.array_equal(got, expected, equal_nan=got.dtype.kind == "f")
