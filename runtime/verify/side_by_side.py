"""Runs NumPy and every candidate on one set of inputs."""

import time
import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ndport.runtime.base.processes import time_limit
from ndport.runtime.base.results import Failure
from ndport.runtime.verify.candidates import Candidate, is_unmet_guard
from ndport.runtime.verify.draws import Draw
from ndport.runtime.verify.evidence import Evidence, evidence_of
from ndport.runtime.verify.inputs import shape_of
from ndport.runtime.verify.reference import expected_arrays
from ndport.runtime.verify.sensitivity import Sensitivity
from ndport.runtime.verify.user_code import Raised, prepare_imports
from ndport.translator.manifest.model import Manifest
from ndport.translator.signature import Signature

Reference: TypeAlias = Callable[[Signature, Mapping[str, Any]], dict[str, Any]]

# Whether these arise depends on the machine or on rounding.
_CHANCE_ERRORS = ("MemoryError", "RecursionError", "LinAlgError")
_SLOWDOWN, _LEAST_SECONDS = 5, 10


@dataclass(frozen=True)
class Outcome:
    """The results on one set of inputs. A target in neither mapping was not compared."""

    checksum: int = 0
    failures: dict[str, Failure] = field(default_factory=dict)  # by target
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by target
    seconds: float = 0.0  # that the initializer and the reference took
    is_finite: bool = True  # whether all of the reference's answer is


@dataclass(frozen=True)
class Comparison:
    """The candidates of one build at one preset, and the reference for them.

    Its methods run the user's code, so each call needs a process of its own.
    """

    manifest: Manifest
    signature: Signature
    preset: str
    candidates: Mapping[str, Candidate]
    record: Reference | None  # the answer of a recorded call, in place of NumPy's
    timeout: float | None
    is_checked: bool
    seen: Collection[int] = ()  # the checksums of earlier inputs

    def asked_for(self, draw: Draw) -> Outcome:
        """On inputs that the user chose. Raises `Failure` if the reference does not run."""
        start = time.monotonic()
        values = self._inputs(draw, self.timeout)
        if (checksum := _checksum(self.signature, values)) in self.seen:
            return Outcome(checksum)  # an initializer that takes no seed
        try:
            expected = self._expected(values, self.timeout)
        except Failure as failure:
            if failure.status != "reference-failed":
                raise
            ours = _error_of_generated_code(next(iter(self.candidates.values())), values)
            raise Failure(failure.status, failure.message + ours) from None
        return self._compared(checksum, values, expected, time.monotonic() - start)

    def further(self, draw: Draw, base: Outcome) -> Outcome:
        """On inputs of our own making. Nothing is compared unless the kernel takes them as well as
        it took those of `base`."""
        start, limit = time.monotonic(), self._limit_after(base.seconds)
        values = self._inputs(draw, limit)
        if (checksum := _checksum(self.signature, values)) in self.seen:
            return Outcome(checksum)
        try:
            expected = self._expected(values, limit)
        except Raised as raised:
            return Outcome(checksum, self._not_raising(values, raised))
        fits = all(
            expected[one.name].shape == shape_of(one.shape, values)
            for one in self.signature.arguments
            if one.shape is not None
        )
        if not fits or (base.is_finite and not _is_finite(expected)):
            return Outcome(checksum)
        found = self._compared(checksum, values, expected, time.monotonic() - start)
        if any(map(is_unmet_guard, found.failures.values())):
            blamed = {name: one for name, one in found.failures.items() if not is_unmet_guard(one)}
            return Outcome(checksum, blamed)
        return found

    def _limit_after(self, seconds: float) -> float:
        """For inputs on which the reference may never converge."""
        limit = max(_SLOWDOWN * seconds, _LEAST_SECONDS)
        return min(limit, self.timeout or limit)

    def _inputs(self, draw: Draw, limit: float | None) -> dict[str, Any]:
        prepare_imports(self.signature.source.parent, self.signature.precision)
        with time_limit(limit):
            return draw.inputs(self.manifest, self.signature, self.preset)

    def _expected(self, values: Mapping[str, Any], limit: float | None) -> dict[str, Any]:
        with time_limit(limit):
            return (self.record or expected_arrays)(self.signature, values)

    def _compared(
        self, checksum: int, values: Mapping[str, Any], expected: Mapping[str, Any], seconds: float
    ) -> Outcome:
        signature, outcome = (
            self.signature,
            Outcome(checksum, {}, {}, seconds, _is_finite(expected)),
        )
        measure = partial(Sensitivity, signature, values, expected)
        of_numpy = measure(partial(expected_arrays, signature), self._limit_after(seconds))
        source = "the recorded call" if self.record else "NumPy"
        for target, candidate in self.candidates.items():
            # A record cannot be run again, so there the code shows how far the answer moves.
            sensitivity = (
                measure(candidate.arrays_after, self.timeout, is_stand_in=True)
                if self.record
                else of_numpy
            )
            check = partial(candidate.check, values, expected, is_first=not self.seen)
            try:
                tolerance = sensitivity.judge(check)
            except Failure as failure:
                outcome.failures[target] = failure
            else:
                outcome.evidence[target] = evidence_of(
                    signature, values, expected, tolerance, source
                )
        return outcome

    def _not_raising(self, values: Mapping[str, Any], raised: Raised) -> dict[str, Failure]:
        """Any error agrees with NumPy's, since of two errors either may come first."""
        failures = {}
        for target, candidate in self.candidates.items():
            if self.is_checked and candidate.reports_errors and raised.name not in _CHANCE_ERRORS:
                try:
                    if candidate.error(values) is None:
                        message = f"{raised.message}; the generated code reports no error"
                        failures[target] = Failure("mismatch", message)
                except Failure as failure:
                    failures[target] = Failure(
                        failure.status, f"{raised.message}; {failure.message}"
                    )
        return failures


def _error_of_generated_code(candidate: Candidate, values: Mapping[str, Any]) -> str:
    """What the generated code does on inputs where NumPy has raised, if it reports an error."""
    try:
        error = candidate.error(values)
    except Failure:
        return ""
    return f"; the generated code fails too, with {error}" if error else ""


def _is_finite(arrays: Mapping[str, Any]) -> bool:
    return all(np.isfinite(array).all() for array in arrays.values())


def _checksum(signature: Signature, values: Mapping[str, Any]) -> int:
    checksum = 0
    for argument in signature.arguments:
        if argument.name in values:
            data = np.asarray(values[argument.name]).reshape(-1).view(np.uint8)
            checksum = zlib.crc32(data.data, checksum)
    return checksum
