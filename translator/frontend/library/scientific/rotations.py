"""`scipy.spatial.transform.Rotation`, as unit quaternions whose scalar part comes last."""

import numpy as np

from ndport.translator.frontend.library.intrinsics import Array, implements, refuse, require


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

    def as_quat(self, *, scalar_first: bool = False) -> Array:
        return np.roll(self._q, 1, -1) if scalar_first else self._q.copy()

    def as_rotvec(self, degrees: bool = False) -> Array:
        (x, y, z, w), sine = _parts(self._q), _length(self._q[..., :3])
        leading = np.where(w != 0, w, np.where(x != 0, x, np.where(y != 0, y, z)))
        angle = 2 * np.arctan2(sine, np.abs(self._q[..., 3:]))
        scale = np.where(sine == 0, 2.0, angle / sine) * np.where(leading < 0, -1.0, 1.0)[..., None]
        return np.rad2deg(scale * self._q[..., :3]) if degrees else scale * self._q[..., :3]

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
    """Capitals name the axes of the body, and small letters those of space."""
    axes = ["xyz".find(letter) for letter in seq.lower()]
    is_valid = 1 <= len(axes) <= 3 and min(axes) >= 0 and (seq.islower() or seq.isupper())
    differ = all(axes[k - 1] != axes[k] for k in range(1, len(axes)))
    require(is_valid and differ, "ValueError", "these are no axes of Euler angles")
    turns = _rows(np.atleast_1d(angles), len(axes))
    halves, q = (np.deg2rad(turns) if degrees else turns) / 2, None
    for k, axis in enumerate(axes):
        turn = np.zeros((*halves.shape[:-1], 4))
        turn[..., axis], turn[..., 3] = np.sin(halves[..., k]), np.cos(halves[..., k])
        q = turn if q is None else _product(q, turn) if seq.isupper() else _product(turn, q)
    return Rotation(q)
