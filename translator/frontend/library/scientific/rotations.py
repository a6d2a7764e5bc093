"""`scipy.spatial.transform.Rotation`, as unit quaternions whose scalar part comes last."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import (
    Array,
    implements,
    procedure,
    refuse,
    require,
)

_LOCKED = 1e-7  # how near to gimbal lock SciPy gives up the third angle


def _rows(a: Array, width: int) -> Array:
    a = np.asarray(a, np.float64)
    if a.ndim > 2:
        refuse("rotations along several axes", "reshape them to rows")
    require(a.ndim > 0 and a.shape[-1] == width, "ValueError", "the last axis has the wrong length")
    return a


def _length(a: Array) -> Array:
    return np.sqrt(np.sum(a * a, -1, keepdims=True))


def _parts(q: Array) -> Array:
    return q[..., 0], q[..., 1], q[..., 2], q[..., 3]


def _product(p: Array, q: Array) -> Array:
    (a, b, c, s), (x, y, z, w) = _parts(p), _parts(q)
    vector = [s * x + w * a + b * z - c * y, s * y + w * b + c * x - a * z]
    return np.stack([*vector, s * z + w * c + a * y - b * x, s * w - a * x - b * y - c * z], -1)


def _canonical(q: Array) -> Array:
    """Of q and -q, the one that starts with a positive number, read from the scalar part on."""
    x, y, z, w = _parts(q)
    leading = np.where(w != 0, w, np.where(x != 0, x, np.where(y != 0, y, z)))
    return q * np.where(leading < 0, -1.0, 1.0)[..., None]


def _axes(seq: str, fewest: int) -> list[int]:
    """Capitals name the axes of the body, and small letters those of space."""
    axes = ["xyz".find(letter) for letter in seq.lower()]
    is_valid = fewest <= len(axes) <= 3 and min(axes) >= 0 and (seq.islower() or seq.isupper())
    differ = all(axes[k - 1] != axes[k] for k in range(1, len(axes)))
    require(is_valid and differ, "ValueError", "these are no axes of Euler angles")
    return axes


class Rotation:
    def __init__(self, q: Array) -> None:
        self._q, self.single = q, q.ndim == 1

    def __len__(self) -> int:
        require(not self.single, "TypeError", "a single rotation has no len()")
        return len(self._q)

    def __getitem__(self, key: Array) -> "Rotation":
        require(not self.single, "TypeError", "a single rotation cannot be indexed")
        return Rotation(self._q[key, :].copy())

    def __mul__(self, other: "Rotation") -> "Rotation":
        return from_quat(_product(self._q, other._q))

    def inv(self) -> "Rotation":
        return Rotation(self._q * np.array([-1.0, -1.0, -1.0, 1.0]))

    def magnitude(self) -> Array:
        return 2 * np.arctan2(_length(self._q[..., :3])[..., 0], np.abs(self._q[..., 3]))

    def as_quat(self, canonical: bool = False, *, scalar_first: bool = False) -> Array:
        q = _canonical(self._q) if canonical else self._q.copy()
        return np.roll(q, 1, -1) if scalar_first else q

    def as_rotvec(self, degrees: bool = False) -> Array:
        q, sine = _canonical(self._q), _length(self._q[..., :3])
        scale = np.where(sine == 0, 2.0, 2 * np.arctan2(sine, q[..., 3:]) / sine)
        return np.rad2deg(scale * q[..., :3]) if degrees else scale * q[..., :3]

    def as_mrp(self) -> Array:
        w = self._q[..., 3:]
        return np.where(w < 0, -1.0, 1.0) * self._q[..., :3] / (1 + np.abs(w))

    def as_euler(
        self, seq: str, degrees: bool = False, *, suppress_warnings: bool = False
    ) -> Array:
        """Bernardes and Viollet's method, which turns about the axes of space."""
        i, j, k = _axes(seq, 3) if seq.islower() else _axes(seq, 3)[::-1]
        q, sign = self._q, 1.0 if (j - i) % 3 == 1 else -1.0
        a, b, c, d = q[..., 3], q[..., i], q[..., j], sign * q[..., 3 - i - j]
        if i != k:
            a, b, c, d = a - c, b + d, c + a, d - b
        tilt = 2 * np.arctan2(np.hypot(c, d), np.hypot(a, b))
        mean, half_gap = np.arctan2(b, a), np.arctan2(d, c)
        is_flat, is_over = tilt <= _LOCKED, np.pi - tilt <= _LOCKED
        spare = 1.0 if seq.islower() else -1.0  # in a lock, the angle that is written last is 0
        mean, half_gap = (
            np.where(is_over, -spare * half_gap, mean),
            np.where(is_flat, -spare * mean, half_gap),
        )
        first, last = mean - half_gap, mean + half_gap
        turns = [first, tilt, last] if i == k else [first, tilt - np.pi / 2, sign * last]
        angles = np.stack(turns if seq.islower() else turns[::-1], -1)
        angles = np.where(np.abs(angles) > np.pi, angles - np.copysign(2 * np.pi, angles), angles)
        return np.rad2deg(angles) if degrees else angles

    def as_matrix(self) -> Array:
        (x, y, z, w), m = _parts(self._q), np.empty((*self._q.shape[:-1], 3, 3))
        for i, (a, b, c) in enumerate(((x, y, z), (y, z, x), (z, x, y))):
            m[..., i, i] = a * a - b * b - c * c + w * w
            m[..., i, (i + 1) % 3] = 2 * (a * b - c * w)
            m[..., (i + 1) % 3, i] = 2 * (a * b + c * w)
        return m

    def apply(self, vectors: Array, inverse: bool = False) -> Array:
        m, v = self.as_matrix(), _rows(vectors, 3)
        return np.sum((m.mT if inverse else m) * v[..., None, :], -1)


@implements("scipy.spatial.transform.Rotation.from_quat")
def from_quat(quat: Array, *, scalar_first: bool = False) -> Rotation:
    q = np.roll(_rows(quat, 4), -1, -1) if scalar_first else _rows(quat, 4)
    require(np.all(_length(q) > 0), "ValueError", "a quaternion is zero")
    return Rotation(q / _length(q))


@implements("scipy.spatial.transform.Rotation.identity")
def identity() -> Rotation:
    return Rotation(np.array([0.0, 0.0, 0.0, 1.0]))


@implements("scipy.spatial.transform.Rotation.from_rotvec")
def from_rotvec(rotvec: Array, degrees: bool = False) -> Rotation:
    v = np.deg2rad(_rows(rotvec, 3)) if degrees else _rows(rotvec, 3)
    angle = _length(v)
    scale = np.where(angle == 0, 0.5, np.sin(angle / 2) / angle)
    return Rotation(np.concatenate((scale * v, np.cos(angle / 2)), -1))


@implements("scipy.spatial.transform.Rotation.from_euler")
def from_euler(seq: str, angles: Array, degrees: bool = False) -> Rotation:
    axes = _axes(seq, 1)
    turns = _rows(np.atleast_1d(angles), len(axes))
    halves, q = (np.deg2rad(turns) if degrees else turns) / 2, None
    for k, axis in enumerate(axes):
        turn = np.zeros((*halves.shape[:-1], 4))
        turn[..., axis], turn[..., 3] = np.sin(halves[..., k]), np.cos(halves[..., k])
        q = turn if q is None else _product(q, turn) if seq.isupper() else _product(turn, q)
    return Rotation(q)


@implements("scipy.spatial.transform.Rotation.from_mrp")
def from_mrp(mrp: Array) -> Rotation:
    v = _rows(mrp, 3)
    square = np.sum(v * v, -1, keepdims=True)
    return Rotation(np.concatenate((2 * v, 1 - square), -1) / (1 + square))


@implements("scipy.spatial.transform.Rotation.concatenate")
def concatenate(rotations: Array) -> Rotation:
    if isinstance(rotations, Rotation):
        return Rotation(rotations._q.copy())
    return Rotation(np.concatenate([np.atleast_2d(each._q) for each in rotations]))


def _cofactors(m: Array, into: Array) -> Array:
    """Returns the determinant."""
    for i in range(3):
        for j in range(3):
            a, b, c, d = (i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3
            into[i, j] = m[a, c] * m[b, d] - m[a, d] * m[b, c]
    return np.sum(m[0] * into[0])


@procedure
def orthogonalise(matrices: Array) -> None:
    """Newton's iteration for the polar factor, unless SciPy takes a matrix for orthogonal."""
    other = np.empty((3, 3))
    for m in matrices:
        volume = _cofactors(m, other)
        require(not volume <= 0, "ValueError", "a rotation matrix has no positive determinant")
        is_sound = volume > 1e-6 * np.max(np.abs(m)) ** 3
        require(is_sound, "NotImplementedError", "a rotation matrix is nearly singular")
        if np.allclose(np.sum(m[:, None] * m, -1), np.eye(3), atol=1e-12):
            continue
        for _ in range(10):
            volume = _cofactors(m, other)
            size = np.cbrt(volume)
            m[...] = (m / size + other * (size / volume)) / 2


@implements("scipy.spatial.transform.Rotation.from_matrix")
def from_matrix(matrix: Array, *, assume_valid: bool = False) -> Rotation:
    """Markley's method, which starts from the largest part of the quaternion."""
    given = np.asarray(matrix, np.float64)
    if given.ndim > 3:
        refuse("rotations along several axes", "reshape them to a row of matrices")
    require(given.shape[-2:] == (3, 3), "ValueError", "a rotation matrix must be 3 by 3")
    matrices = given.copy() if given.ndim == 3 else given[None].copy()
    if not assume_valid:
        orthogonalise(matrices)
    q = np.empty((len(matrices), 4))
    for n, m in enumerate(matrices):
        trace, i = m[0, 0] + m[1, 1] + m[2, 2], np.argmax(np.diagonal(m))
        j, k = (i + 1) % 3, (i + 2) % 3
        if trace > m[i, i]:
            q[n] = m[2, 1] - m[1, 2], m[0, 2] - m[2, 0], m[1, 0] - m[0, 1], 1 + trace
        else:
            q[n, i], q[n, 3] = 1 - trace + 2 * m[i, i], m[k, j] - m[j, k]
            q[n, j], q[n, k] = m[j, i] + m[i, j], m[k, i] + m[i, k]
    return from_quat(q if given.ndim == 3 else q[0])


class Slerp:
    def __init__(self, times: Array, rotations: Rotation) -> None:
        is_row = not rotations.single and len(rotations._q) > 1
        require(is_row, "ValueError", "Slerp needs at least two rotations")
        fits = times.ndim == 1 and len(times) == len(rotations)
        require(fits, "ValueError", "each rotation needs one time")
        self.times, self.timedelta = times, np.diff(times)
        require(not np.any(self.timedelta <= 0), "ValueError", "the times must rise")
        self.rotations = rotations[:-1]
        self.rotvecs = (self.rotations.inv() * rotations[1:]).as_rotvec()

    def __call__(self, times: Array) -> Rotation:
        t = np.atleast_1d(_times(times))
        require(t.ndim == 1, "ValueError", "the times must be a vector")
        is_inside = np.all((t >= self.times[0]) & (t <= self.times[-1]))
        require(is_inside, "ValueError", "a time is outside those of the rotations")
        at = np.maximum(np.searchsorted(self.times, t) - 1, 0)
        share = (t - self.times[at]) / self.timedelta[at]
        turned = self.rotations[at] * from_rotvec(self.rotvecs[at] * share[:, None])
        return turned[0] if np.ndim(times) == 0 else turned


def _times(times: Array) -> Array:
    if np.asarray(times).dtype.char in "efFD":
        refuse("Slerp at such times", "pass float64")
    return np.array(times, np.float64)


@implements("scipy.spatial.transform.Slerp")
def slerp(times: Array, rotations: Rotation) -> Slerp:
    return Slerp(_times(times), rotations)
