"""Kernels that reach each form of the CUDA target. A parameter's name decides its shape."""

import re
import textwrap

from tests.folders import write_kernel

SHAPES = {"x": "(N,)", "v": "(M,)", "a": "(M, N)", "q": "(M, M)", "t": "(P, M, N)"}
SHAPES |= {"k": "(N, P, P)"}
# L is never run. It is the largest, so it steers the choices.
PRESETS = """\
parameters:
  S: {N: 70, M: 37, P: 3}
  M: {N: 1500, M: 130, P: 5}
  L: {N: 4096, M: 2048, P: 8}
"""

PLAIN = {
    "scans": """
        def scans(x, a, x1, x2, a1, v1):
            x1[:] = np.cumsum(x) + np.maximum.accumulate(x)
            kept = a[a > 0.5]
            rows, columns = np.nonzero(a < -0.9)
            v1[0] = np.sum(kept * np.arange(kept.size)) + np.sum(rows * columns)
            a1[:] = np.cumsum(a, axis=0) - np.cumsum(a, axis=1)
            found = 0
            for i in range(x.shape[0]):
                if x[i] > 0.0:
                    x2[found] = x[i]
                    found += 1
            v1[1] = found
            for i in range(1, x.shape[0]):
                x1[i] += x1[i - 1]
    """,
    "shorts": """
        def shorts(x, t, x1, v1, t1):
            a = np.where(x < 0, -32768, x * 32767).astype(np.int16)
            v1[0], v1[1], v1[2] = np.abs(a).sum(), (-a).sum(), (a // -1).sum()
            x1[:] = (a * -1 >> 1) + (a.astype(np.uint16) * 65535 - 7) // 3
            levels = (t * 120 + 128).astype(np.uint8)
            flags = t > 0.5
            for turn in range(t.shape[0] % 2 + 1):
                levels[flags] *= 3
                flags ^= levels > levels[0, 1, turn]
                v1[3 + turn] = np.count_nonzero(flags & (levels > 9))
            t1[:] = levels * flags
    """,
    "lengths": """
        def lengths(x, x1, x2):
            greatest = np.where(x < 0, -1.7976931348623157e308, x)
            x1[:] = np.hypot(greatest, x) / np.abs(greatest)
            x2[:] = np.abs(x + 1j * greatest) / np.abs(greatest)
    """,
    "collisions": """
        def collisions(x, a, v1, v2, v3, q1):
            m = v1.shape[0]
            at = (np.abs(x) * 1000).astype(np.int64) % m
            np.add.at(v1, at, x)
            v2[at] = x
            np.maximum.at(v3, at, x)
            q1[at] = a[:, :].T
            counts = np.bincount(at, minlength=m)
            waves = np.zeros(m, np.complex128)
            for i in range(x.shape[0]):
                waves[at[i]] -= x[i] * (1 + 2j)
            v1 += counts * waves.imag
    """,
    "reductions": """
        def reductions(a, t, x1, v1, a1):
            x1[:] = a.sum(axis=0) + t.max(axis=(0, 1)) + np.fmax.reduce(a[:20], axis=0)
            v1[:] = a.argmin(axis=1) + (a > 0.99).any(axis=1) + t.mean(axis=(0, 2))
            v1[0] = np.abs(np.sum(a * 1j)) + (a > 0).astype(np.uint8).max() + np.argmax(t)
            weights = np.exp(a - a.max(axis=1, keepdims=True))
            a1[:] = weights / weights.sum(axis=1, keepdims=True)
    """,
    "records": """
        def records(a, x, v1, x1):
            high, low, change, last = -1.0, 1.0, 0.0, -1
            zeros = np.where(x > 0.9, np.nan, np.where(x > 0.0, 0.0, -0.0))
            for i in range(x.shape[0]):
                if zeros[i] > high:
                    high = zeros[i]
                low = min(low, -zeros[i])
            for i in range(a.shape[0]):
                for j in range(a.shape[1]):
                    change = max(change, abs(a[i, j]))
            for i in range(x.shape[0]):
                if x[i] > 0.0:
                    last += 1
                    x1[last] = x[i]
            v1[:4] = np.copysign(1.0, high), np.copysign(1.0, low), change, last
            for i in range(2**63 - 1 - x.shape[0], 2**63 - 1):
                v1[4 + i % 7] += 1.0
    """,
    "temporaries": """
        def temporaries(t, t1, a, v1):
            p, m, n = t.shape
            for b in range(p):
                for i in range(m):
                    carry = np.empty(n)
                    carry[0] = t[b, i, 0]
                    for k in range(1, n):
                        carry[k] = 0.5 * carry[k - 1] + t[b, i, k]
                    for k in range(n - 1, -1, -1):
                        t1[b, i, k] = carry[n - 1 - k]
            for i in range(m):
                head = np.sin(a[i, : i + 1])
                v1[i] = np.sum(head * head[::-1])
    """,
    "sweeps": """
        def sweeps(q, v, v1, a1):
            m = v.shape[0]
            for i in range(m):
                v1[i] = (v[i] - q[i, :i] @ v1[:i]) / (m + q[i, i])
                if v1[i] > 1e6:
                    raise ValueError("diverged")
            steps = 0
            while np.abs(a1).max() > 0.1:
                a1[1:-1, 2::3] *= 0.5
                a1 *= 0.7
                steps += 1
                if a1[0, 0] * steps > 100.0:
                    break
            v1[0] = steps
    """,
    "serial": """
        WEIGHTS = np.array([0.5, 0.25, 0.125])

        def depth(x, low, high):
            if high - low < 16:
                return x[low]
            middle = (low + high) // 2
            return depth(x, low, middle) - 0.5 * depth(x, middle, high)

        def serial(x, x1, v1):
            last = 0.0
            for i in range(x.shape[0]):
                last = WEIGHTS[i % 3] * last + x[i]
                if last > 1.2:
                    break
                x1[i] = last
            peaks = []
            for i in range(1, 40):
                if x[i] > x[i - 1]:
                    peaks.append(x[i])
            for k in range(v1.shape[0] % 3 + 1):
                v1 += WEIGHTS[k] * (last + len(peaks) + depth(x, 0, x.shape[0]))
    """,
    "sorts": """
        def sorts(x, a, x1, x2, a1, v1):
            keys = np.where(x > 0.8, np.nan, np.round(x, 1))
            x1[:] = np.argsort(keys, kind="stable")
            a1[:] = np.sort(a, axis=0) - np.median(a, axis=0)
            x2[:] = np.interp(x, np.sort(a[0]), a[1]) + np.isin(keys, keys[:9])
            v1[:] = np.partition(a, 3)[:, 3] + np.quantile(a, 0.3, axis=1)
            v1[:9] += np.histogram(x, 9, (-1.0, 1.0))[0]
            long = np.where(a > 0.9, -np.nan, np.round(a, 2)).reshape(1, -1) * np.array([[1], [-1]])
            v1[9:11] = np.argsort(long, kind="stable") @ np.cos(np.arange(a.size))
            small = (a * 200).astype(np.int64).astype(np.int8).ravel()
            v1[12] = np.sort(long[0])[9] + np.sort((a * 300 + 300).astype(int), axis=None)[999]
            v1[11] = np.sort(small) @ np.sin(np.arange(a.size)) + np.sort(small[:50])[3]
    """,
    "steps": """
        def steps(x, v, x1, x2, v1):
            u = np.concatenate((x, x, x, x, x, x, x, x))
            at = (np.abs(x) * 1000).astype(np.int64) % v.size
            for step in range(v.size % 3 + 3):
                u = u + 0.25 * (np.roll(u, 1) - u) / np.abs(u).max()
                if step == 1:
                    continue
                u -= 0.01 * np.cumsum(np.concatenate((u, u)))[u.size :] / u.size
                x1[:] = 0.5 * x1 + v[at] * u[: x.size] + v[at - v.size]
                u[0] = u[-1] * x1[3]
            count = 0
            while np.sum(x2 * x2) > 1.0 and count < 300:
                x2[1:] = 0.498 * (x2[1:] + x2[:-1])
                count += 1
            v1[:2] = count, u.sum()
    """,
    "crowds": """
        def crowds(a, x, v1, a1, v2):
            bins = (np.abs(a) * 1e4).astype(np.int64).ravel()
            v1[:7] = np.bincount(bins % 7, weights=a.ravel(), minlength=7)
            np.add.at(v2, bins % 30, 1.5)
            v1[7:10] = np.histogram(a, 3, (-1.0, 1.0))[0]
            v1[10] = np.bincount(bins, minlength=10001) @ np.sqrt(np.arange(10001))
            v1[11] = np.repeat(x, bins[: x.size] % 4) @ np.arange(np.sum(bins[: x.size] % 4))
            guess, active = np.abs(x) + 1.0, np.arange(x.size)
            while active.size:
                change = (guess[active] - (x[active] + 2.0) / guess[active]) / 2
                guess[active] -= change
                active = active[np.flatnonzero(np.abs(change) > 1e-3)]
            a1[0] = guess + np.convolve(x, a[1, :9], "same")
    """,
    "stencils": """
        def stencils(a, q, a1, a2, q1, v1):
            mu = np.exp(-a) * np.log(2 + a)
            a1[:] = np.roll(mu, 2, 0) - np.roll(mu, -1, 1) * mu
            f = np.tanh(a)
            a1[1:-1, 2:] += f[2:, 1:-1] + f[:-2, 2:] + f[1:-1, 2:] + f[1:-1, :-2] - f[:-2, :-2]
            a2[:] = -a
            a2[1:-2, 1:] = a1[3:, :-1] - a1[:-3, 1:]
            q1[:] = q.T - 0.5 * q
            centred = a2 - a2.mean()
            v1[:] = (centred / np.sum(centred * centred))[:, 1] + centred.sum(axis=1)
    """,
    "selections": """
        def selections(x, v, x1, v1):
            points = np.stack((x, x * x, np.abs(x)), axis=1)
            v1[:3] = np.average(points, axis=0, weights=x + 2) + points.max(axis=0)
            gaps = points[:, None] - points
            x1[:] = (gaps * np.cos(gaps).sum(axis=2, keepdims=True)).sum(axis=1) @ v[:3]
            for turn in range(v.size % 3 + 2):
                busy = np.sin(x1) > 0.2
                left, right = x[busy], x1[busy]
                busy[turn] ^= True
                v1[3 + turn] = left[::-1] @ right + np.cumsum(x[busy]).sum()
                x1 += 1.0
    """,
    "draws": """
        def draws(a1, x1, v1):
            rng = np.random.default_rng(7)
            a1[:] = rng.normal(1.0, 2.0, a1.shape)
            v1[:] = rng.integers(0, 9, v1.size)
            a1 += rng.gamma(2.0, size=a1.shape) + rng.integers(-5, 2**31, a1.shape)
            a1 += rng.uniform(a1, 2.0**32)
            x1[:] = rng.poisson(np.abs(a1[0] / 2**30))
    """,
    "tables": """
        def tables(a, k, a1, k1):
            for i in range(1, a.shape[0]):
                for j in range(1, a.shape[1] - 1):
                    a1[i, j] = a[i, j] + 0.3 * (a1[i - 1, j + 1] + a1[i, j - 1] - a1[i - 1, j])
            k1[:] = np.linalg.solve(k + 9 * np.eye(k.shape[1]), k)
    """,
}

# The emulator has cuFFT too.
SPECTRA = """
    def spectra(t, a, t1, a1, x1):
        t1[:] = np.fft.ifft2(np.fft.fftn(t, axes=(2, 0), norm="ortho"), axes=(0, 2)).real
        half = np.fft.rfft2(a) * (1 + 2j)
        a1[:] = np.fft.irfft2(half, a.shape)
        x1[:9] = np.fft.hfft(half[1], 9) + np.fft.fft(a[2], 9, norm="forward").imag
"""

# These need cuBLAS and cuSOLVER.
WITH_LIBRARIES = {
    "spectra": SPECTRA,
    "products": """
        def products(a, q, t, x, v1, x1, a1, t1, q1):
            a1[:] = q.T @ a + 2.0 * a1
            v1[:] = a @ x
            x1[:] = a.T @ v1
            t1[:] = q @ t
            inner = min(v1.size - 37, 8)  # an empty sum at S
            t1[0] = q[:, :inner] @ a[:inner]
            q1[:] = ((a * 1j) @ (a + 1j).conj().T).real
    """,
    "solves": """
        def solves(q, a, v, a1, v1, q1):
            matrix = q @ q.T + q.shape[0] * np.eye(q.shape[0])
            a1[:] = np.linalg.solve(matrix + q, a)
            v1[:] = np.linalg.solve(matrix + 1j * q, v).imag
            q1[:] = np.linalg.cholesky(matrix)
    """,
    "spectrum": """
        def spectrum(q, v1):
            v1[:] = np.linalg.eigvalsh(q @ q.T) + np.linalg.eigvalsh(q * (1 + 1j), "U")
    """,
    "factors": """
        def factors(q, a, a1, q1, v1):
            u, v1[:], vh = np.linalg.svd(a, full_matrices=False)
            a1[:] = (u * v1) @ vh
            q1[:] = np.linalg.qr(q)[1]
    """,
    "unsymmetric": """
        def unsymmetric(q, v1):
            v1[:] = np.sort(np.linalg.eigvals(np.linalg.inv(q + len(q) * np.eye(len(q)))).real)
    """,
    "modes": """
        def modes(q, q1):
            q1[:] = np.linalg.eigh(q + q.T + np.diag(9.0 * np.arange(len(q))))[1]
    """,
}


def write(parent, name, source):
    """The manifest's path. Names that end in a digit are outputs."""
    source = textwrap.dedent(source)
    parameters = re.search(rf"def {name}\((.*)\):", source)[1].split(", ")
    arrays = "".join(f"    {each}: {SHAPES[each[0]]}\n" for each in parameters)
    outputs = ", ".join(each for each in parameters if each[-1].isdigit())
    manifest = f"{PRESETS}init:\n  arrays:\n{arrays}output_args: [{outputs}]\n"
    return write_kernel(parent, name, f"import numpy as np\n{source}", manifest)


def write_all(parent, kernels):
    return [write(parent, name, source) for name, source in kernels.items()]
