"""Kernels that call one function of the library, and return all that it gives."""

import re
from dataclasses import dataclass, replace

from tests.fuzz.kernels import Kernel
from tests.fuzz.reference import ROUGH
from tests.fuzz.writing import programs
from tests.fuzz.writing.expressions import Expressions
from tests.fuzz.writing.scope import BOOL, I64, Dim, spelled
from tests.fuzz.writing.statements import indented
from tests.fuzz.writing.templates import choose


@dataclass(frozen=True)
class Call:
    """Capitals stand for operands, and R for the result of several lines.

    X, Y: arrays of one random shape   AXIS: one of their axes     MASK: booleans of that shape
    U, V: vectors of length N          W: one of length M          I, J: N indices, near 0
    A, B: N x M matrices               Q: an N x N one             C: a block of N x M x K
    S, P: sparse N x M matrices        E: an element               T: a dtype
    REGULAR, DEFINITE: well-conditioned N x N matrices, the second Hermitian
    TALL: a well-conditioned (N + M) x N matrix                    L: a small integer
    """

    text: str
    kinds: str
    rounds: bool


CALLS = []


def calls(kinds, *texts, rounds=False, weight=16):
    """What takes long to translate gets a low weight."""
    CALLS.extend([Call(text, kinds, rounds) for text in texts] * weight)


_ALONG = "<|, axis=AXIS|, axis=AXIS|, axis=AXIS, keepdims=True>"

# fmt: off
calls(
    "biufc",
    f"np.<sum|prod|any|all|count_nonzero|nansum|nanprod>(X{_ALONG})",
    "np.<sum|prod|any|all>(X, axis=AXIS, where=MASK)", "np.<sum|prod>(X, axis=AXIS, initial=2)",
    "np.<cumsum|cumprod|nancumsum|nancumprod>(X<|, axis=AXIS>)",
    "np.<add|multiply>.<reduce|accumulate>(X, axis=AXIS)", "np.<add|multiply>.outer(U, W)",
    "np.add.reduceat(<U|A>, I)", "np.append(X, Y<|, axis=AXIS>)",
    "np.<concatenate|stack>((X, Y<|, X>), axis=AXIS)", "np.<h|v|d|column_>stack((X, Y))",
    "np.concatenate((U, W, A), axis=None)", "np.block(<[[Q, A], [A.T, A.T @ B]]|[U, W]>)",
    "np.<r_[U, W]|r_[U, 1, 0:L]|c_[U, V]|c_[A, U]>", "np.<argwhere|flatnonzero|nonzero>(X)",
    "np.array_equal(X, <X|Y|W>)", "np.<array_split|split>(X, <2|3|[1, 3]|[L]>, axis=AXIS)",
    "np.<hsplit|vsplit>(A, <2|[1]>)", "np.atleast_<1|2|3>d(<X|E>)",
    "np.broadcast_to(<U|W|E>, (<2|M|K>, N))", "np.broadcast_arrays(U[:, None], W)",
    "np.choose(I, <[U, V]|[U, V, U]>, mode='<raise|wrap|clip>')", "np.compress(U != 0, A, axis=0)",
    "np.extract(MASK, X)", "np.delete(<U|A>, <L|I|slice(1, None, 2)>, axis=0)",
    "np.insert(U, <L, E|L, W>)", "np.<diag|diagflat>(<U|A>, L)",
    "np.<diagonal|trace>(<A|C>, L<|, 1, 0|, -1, 0>)", "np.<tril|triu>(<A|C>, L)",
    "np.diff(X, <1|2|0>, axis=AXIS<|, prepend=E|, append=Y>)", "np.expand_dims(X, <0|-1|1>)",
    "np.<flip(X)|flip(X, AXIS)|fliplr(A)|flipud(X)|rot90(A, L)|rot90(C, 3, (1, 2))>",
    "np.<moveaxis|swapaxes|rollaxis>(C, <0|1|-1>, <0|1|2>)", "np.roll(X, L<|, AXIS>)",
    "np.roll(A, (L, 1), (0, 1))",
    "np.pad(X, <1|2|(0, 3)|L>, '<constant|edge|wrap|reflect|symmetric>')",
    "np.pad(A, ((1, 0), (0, L)), constant_values=<1|(1, 0)>)", "np.repeat(X, L<|, axis=AXIS>)",
    "np.repeat(<U|A>, I, axis=0)", "np.tile(X, <L|(2, L)|(1, 2, 1)>)", "np.resize(X, <L|(N, 2)>)",
    "X.<ravel|flatten>('<C|F|K|A>')", "np.reshape(X, <-1|(-1, 2)|(N, -1)|(L, -1)><|, order='F'>)",
    "np.squeeze(X[..., None], -1)", "np.take(X, <I|[L]><|, axis=AXIS>, mode='<raise|wrap|clip>')",
    "np.take(X, L<|, axis=0>)",
    "np.take_along_axis(A, I[:, None], axis=<0|1>)", "np.select([MASK, Y != 0], [X, Y], E)",
    "np.where(MASK<|, X, Y|, X, 0|, E, Y>)", "np.trim_zeros(U<|, 'f'|, 'b'>)",
    "np.meshgrid(U, W<|, indexing='ij'|, sparse=True>)", "np.kron(<U|A>, <W|Q>)",
    "np.lib.stride_tricks.sliding_window_view(X, L, axis=AXIS)",
    "np.<full_like(X, 1)|zeros_like(X, T)|ones_like(X, shape=(L, 2))|full((L, N), E)>",
    "np.<dot|inner|vdot|outer|vecdot|matmul>(U, <V|V|W>)", "np.<dot|matmul>(<A.T|Q|U>, <B|U>)",
    "np.<matvec(A, W)|vecmat(U, A)|inner(A, B)|tensordot(A, C, 2)|tensordot(A, B, (0, 0))>",
    "np.einsum(<'ij,ij', A, B|'ii', Q|'ijk,ij', C, A|'i,ij,j', U, A, W|'...j,j', A, W|'ji', A>)",
    "A[<I|I, J|I[:, None], J|:, I|L|L, I|I, L:|U != 0|L:, ::-1|None, I|..., L>]",
    "C[<I, :, J|:, I, J|L, :, I|A != 0|I, ..., L|U != 0, L>]", "U[<L:L|L::-1|:L:2|L:L:-2|::L>]",
    "X.<flat[L]|flat[I]|item(L)|size|shape|nbytes|T.copy()>",
    "R = A.copy()\nR[<I|I, J|:, I|U != 0|L|L:>] <=|+=> <E|W|U>",
    "R = X.copy()\nnp.<put(R, I, W)|putmask(R, MASK, Y)|place(R, MASK, W)>",
    "R = X.copy()\nnp.copyto(R, Y, where=MASK)",
    "R = A.copy()\nnp.<fill_diagonal(R, E)|put_along_axis(R, I[:, None], E, 1)>",
    "R = A.copy()\nnp.add.at(R, (I, J), U)",
    "np.apply_along_axis(<np.sum|np.cumsum|lambda row: row[::-1]>, AXIS, X)",
    "[x for x in U if x != 0]", "<sum|any|all>(x * y for x, y in zip(U, W))",
    "R = W[:<0|1|>]\nfor x in U:\n    R = np.<append(R, x)|concatenate((R, W[W != x]))>",
    "R = W.copy()\nfor x in U:\n    if x != 0:\n        R = <np.append(R, R[-1:])|R[:-1]|R[1:]>",
    "R = A[:<0|1>]\nfor row in B:\n    if row.<any|all>():\n        R = np.vstack((R, row))",
    "m = <MASK|X != Y>\nR = np.stack((X[m], <Y|X|(X + Y)>[m], Y[<m|m|m[::-1]>]))",
    "m = U != <0|V>\nR = np.stack((U, V, U), 1)[m]<|.T|[:, 0] + V[m]>",
    "R = []\nfor row in A:\n    if row.any():\n        R.append(row)\nR = np.array(R)",
    "m = np.stack((U, V), 1)\nR = np.where(m != 0, np.stack((V, U), 1)[:, ::<-1|1>], <0|m>)",
    "R = []\nfor x in U:\n    R.append(x)\n    if x == 0:\n        R.pop(<|0>)",
)
calls(
    "biuf",
    f"np.<max|min|argmax|argmin|nanmax|nanmin|nanargmax|nanargmin|ptp>(X{_ALONG})",
    "np.<max|min>(X, axis=AXIS, initial=1, where=MASK)", "np.clip(X, <Y|0|None>, <E|2>)",
    "np.<maximum|minimum>.reduceat(U, I)", "np.ediff1d(X<|, to_end=U|, to_begin=U>)",
    "<max|min>(<U|[E, E, E]|U, key=abs|range(N), key=lambda i: U[i]>)",
    "np.<isclose|allclose>(X, Y<|, atol=0.75|, equal_nan=True>)",
)
calls(
    "biuf",
    "np.sort(X, axis=<AXIS|None>)", "np.argsort(X, axis=AXIS, kind='stable')",
    "np.<lexsort((U, V))|partition(U, 2)[2]>", "np.<intersect1d|union1d|setdiff1d|isin>(X, W)",
    "np.unique(X<|, return_counts=True|, return_index=True, return_inverse=True>)",
    "np.searchsorted(np.sort(W), X, '<left|right>')",
    "np.digitize(X, np.sort(W[W == W])<|[::-1]><|, True>)",
    "sorted(np.nan_to_num(U, posinf=9, neginf=-9).tolist()<|, reverse=True>)",
    weight=4,
)
calls(
    "ifc",
    "np.<convolve|correlate>(U, W, '<full|same|valid>')", "np.poly<add|sub|mul>(U, W)",
    "np.<polyder(U)|polyder(U, 2)|polyval(W[:3], X)|vander(U, L)|vander(U, 3, True)>",
    "np.cross(<A[:, :3], B[:, :3]|U[:3], W[:3]>)", "np.linalg.matrix_power(Q, <0|1|2|3>)",
    "np.linalg.multi_dot([A.T, Q, <B|U>])", "np.piecewise(U, [V != 0], [lambda x: -x, 1])",
)
calls(
    "i",
    "np.bincount(<I|abs(I)><|, minlength=L|, weights=U / 2>)",
    "np.arange(<L|L, N|L, N, L|N, L, -2>)",
    "np.<eye|tri>(<N|L>, <M|L>, L, T)", "np.<tril|triu>_indices(N, L<|, M>)", "np.diag_indices(L)",
    "np.indices((N, L))", "np.<mgrid|ogrid>[<0:N, 1:L|L:N:2, :M>]", "np.unravel_index(I, (M, K))",
    "np.ravel_multi_index((I, J), (M, K), mode='<raise|wrap|clip>')",
    "np.packbits(MASK<|, axis=AXIS>, bitorder='<big|little>')",
    "np.unpackbits(X.astype(np.uint8)<|, axis=AXIS>)", "np.<zeros|ones>((L, N), T)",
    "np.fromfunction(lambda i, j: i * 2 - j, (N, L)<|, dtype=int>)",
    "np.fromiter((i * L for i in range(N)), np.int64<|, L>)",
    "[i * j for i, j in <itertools.product(range(N), range(L))|itertools.pairwise((E, E, E))>]",
    "functools.reduce(operator.<add|mul|xor>, [E, E]<|, 1>)", "list(range(L, N, L))",
)
calls(
    "biuf",
    f"np.<mean|var|std|nanmean|nanvar|nanstd|average>(X{_ALONG})",
    "np.<var|std>(X, axis=AXIS, ddof=<1|L>)", "np.average(X, axis=AXIS, weights=abs(Y * 1.0))",
    rounds=True,
)
calls(
    "if",
    "np.histogram(X, <4|[-2, 0, 1, 4]|2>, range=(-4, 4)<|, weights=Y>)",
    "np.histogram2d(U, V, 2, [[-4, 4], [-2, 2]])", "np.interp(X, np.arange(M) - 1.0, W<|, -9, 9>)",
    "np.gradient(X<|, 2.0>, axis=AXIS<|, edge_order=2>)",
    "np.trapezoid(X<|, Y|, dx=0.5>, axis=AXIS)",
    "np.cov(<A|U, V|A, rowvar=False|A, bias=True>)", "np.<sinc(X)|unwrap(X * 2)|polyint(U)>",
    "np.<linspace(alpha, 3, L)|linspace(U, V, 3)|linspace(0, 1, N, False)|logspace(0, 1, L)>",
    "np.<hanning|hamming|blackman|bartlett>(<N|L>)", "np.fft.<|r>fftfreq(<N|L>, 0.5)",
    "math.<dist([E, E], [E, E])|fsum(U)|prod(U[:3])|hypot(E, E, E)>",
    "scipy.special.<xlogy(X, abs(Y))|xlog1py(X, abs(Y))|log_expit(X)|logit(X / 4)|gammaln(X)>",
    rounds=True,
)
calls(
    "if",
    f"np.<|nan>median(X{_ALONG})", "np.<|nan>quantile(X, <0.25|[0, 0.5, 1]|alpha><|, axis=AXIS>)",
    "np.percentile(U, <25|50|75>, method='<lower|higher|nearest>')",
    rounds=True, weight=4,
)
calls(
    "fc",
    f"np.linalg.norm(X{_ALONG})", "np.linalg.norm(<U|A>, <1|np.inf|-np.inf>)",
    "np.linalg.vector_norm(X, ord=<0|1|3>)", "np.fft.<|i>fftshift(X<|, AXIS>)",
    "np.<exp|sin|cos|sinh|cosh|tanh>(X)", "X / (abs(Y) + 1j)", "np.<sqrt|log>(X + 4)",
    "<X ** 3|(X + 4) ** -2|(X + 4) ** (Y / 2)|np.sign(X)|np.var(X)>",
    "cmath.<exp|sqrt|log|sin|cosh|phase|polar>(E + 4)",
    rounds=True,
)
calls(
    "ifc",
    "<np|scipy>.fft.<|i>fft(X<|, n=L|, n=6>, axis=AXIS<|, norm='ortho'|, norm='forward'>)",
    "np.fft.<rfft(X.real|ihfft(X.real|irfft(X|hfft(X><|, n=5|, n=L>, axis=AXIS)",
    "np.fft.<fft2(A)|ifftn(A)|rfft2(A.real)|irfft2(A)|fft2(A, (3, 4))>",
    rounds=True, weight=1,
)
calls(
    "fc",
    "<np|scipy>.linalg.<solve(REGULAR, U)|solve(REGULAR * alpha, A)|inv(REGULAR * alpha)>",
    "np.linalg.<det|slogdet>(REGULAR<| * (alpha != 0)>)", "np.linalg.matrix_power(REGULAR, L)",
    "<np|scipy>.linalg.cholesky(DEFINITE * alpha)",
    "scipy.linalg.cho_solve(scipy.linalg.cho_factor(DEFINITE<|, lower=True>), <U|A>)",
    "scipy.linalg.solve_triangular(REGULAR, <U|A><|, lower=True|, trans=1|, unit_diagonal=True>)",
    rounds=True, weight=4,
)
calls(
    "fc",
    "np.linalg.<eigvalsh(DEFINITE)|svdvals(A)|pinv(TALL)|cond(REGULAR)|norm(A, 2)>",
    "<abs(np.linalg.qr(TALL)[<0|1>])|np.linalg.lstsq(TALL, np.append(U, W))[0]>",
    "<R, q = np.linalg.eigh(DEFINITE)\nR = q * R @ q.conj().T"
    "|R, s, q = np.linalg.svd(A, full_matrices=False)\nR = R * s @ q>",
    rounds=True, weight=3,
)
calls(
    "ifc",
    "<S @ W|U @ S|S.T @ U|S @ B.T|Q @ S|S.dot(W)>",
    "S.<sum()|toarray()|nnz>",
    "(<S + P|S - P|S * 2|-S|S.T|S.tocsc()|S.tocsr()|S.conj()>).toarray()",
    "S.<diagonal|trace>(L)",
    "scipy.sparse.csgraph.dijkstra(scipy.sparse.csr_array(Q != 0) * 0.5, <True|False>)",
    "(<S.multiply(P)|S @ P.T + S @ S.T|abs(S)>).toarray()",
    "scipy.sparse.<triu(S, L)|kron(S, P, 'csr')|vstack((S, P))>.toarray()",
    "scipy.sparse.<csr|csc>_array(S)<.sum(<0|1>)|[I % N].toarray()|[1:, :k].toarray()>",
    "scipy.sparse.<csr|csc|coo>_array((U, (I, J)), shape=(M, K))<.toarray()| @ C[0].T>",
)
calls(
    "biuf",
    "np.insert(U, I % (N + 1), <V|E>)", "np.insert(A, I % (N + 1) - N, E, axis=0)",
    "np.diff(X, k, axis=AXIS)",
    "X.copy().view(np.<uint8|int16|int32|uint64>)", "scipy.linalg.<toeplitz|hankel>(U, W)",
    "scipy.linalg.<circulant(U)|block_diag(A, Q)>",
    weight=4,
)
_MODE = "mode='<reflect|mirror|nearest|wrap|constant>'"
_IMAGE = "np.pad(A, (0, 1))"  # never empty
calls(
    "f",
    f"scipy.ndimage.<convolve|correlate>({_IMAGE}, np.pad(Q, (1, 0)), {_MODE})",
    f"scipy.ndimage.<gaussian_filter|uniform_filter>({_IMAGE}, <1|2|3>, {_MODE})",
    f"scipy.ndimage.<sobel|prewitt|laplace>({_IMAGE}, {_MODE})",
    f"scipy.ndimage.<minimum|maximum|median>_filter({_IMAGE}, <2|3|(1, 4)>, {_MODE})",
    f"scipy.ndimage.<binary_erosion(MASK)|binary_dilation(MASK)|label({_IMAGE} != 0)[0]>",
    f"scipy.signal.<convolve|correlate><|2d>({_IMAGE}, np.pad(Q, (1, 0)), '<full|same|valid>')",
    "scipy.signal.lfilter(np.append(W, 1), [2, <0.5|0.5, 0.25, 0.25>], U)",
    "scipy.spatial.distance.<cdist(A, B, |pdist(A, >'<euclidean|cityblock|chebyshev>')",
    "scipy.integrate.<simpson|cumulative_trapezoid>(np.pad(X, (0, 1)), dx=0.5, axis=AXIS)",
    "scipy.fft.<|i><dct|dst>(X, <2|3|4>, axis=AXIS<|, norm='ortho'>)",
    f"scipy.ndimage.<grey_opening|white_tophat>({_IMAGE}, <2|3>, {_MODE})",
    "scipy.signal.<upfirdn(np.append(W, 1), |resample_poly(>np.append(U, 1), <1|2|3>, <1|2|5>)",
    "scipy.linalg.solve_<continuous_lyapunov(REGULAR|discrete_lyapunov(REGULAR / 4>, Q)",
    "scipy.linalg.<expm(Q / 8)|lu_solve(scipy.linalg.lu_factor(REGULAR), <U|A>)>",
    "scipy.linalg.solve_banded((1, 1), np.stack((U / 64, V / 64 + 1, V / 64)), <U|A>)",
    "scipy.linalg.solve_banded((2, 0), np.stack((U / 64 + 1, V / 64, U / 64)), <U|A>)",
    rounds=True, weight=1,
)
# fmt: on

_SHAPES = {"U": "N", "V": "N", "W": "M", "A": "NM", "B": "NM", "Q": "NN", "C": "NMK", "E": ""}
_WORDS = r"(?<!['.\w])(?:[XYUVWABQCEIJSPTLR]|AXIS|MASK|REGULAR|DEFINITE|TALL)\b"


class _Writer(Expressions):
    def __init__(self, rng, call):
        super().__init__(rng)
        self.kind = self.dtype(call.kinds)
        self.mixes = self.chance(0.2) and "linalg" not in call.text
        self.kinds = call.kinds
        self.rank = self.pick(1, 1, 2, 2, 3)
        self.result = ROUGH if call.rounds else "result"
        self.has_small_indices = False
        self.with_vector = re.search(r"S @ W|U @ S", call.text)
        self.risky = False  # its indices are the call's own
        # Rounding hides in a sum of large integers, and a solver need not hand NaN on.
        # Where the order of products is open, so is what they make of an infinity.
        if (
            call.rounds
            or self.mixes
            or re.search("multi_dot|einsum|matrix_power|coo_array", call.text)
        ):
            self.wildness = 0

    def array(self, symbols, dtype=None):
        dtype = dtype or (self.dtype(self.kinds) if self.mixes else self.kind)
        shape = tuple(map(Dim, symbols))
        if self.chance(0.5 if shape else 0):
            return self.argument(dtype, shape).name
        return self.view(dtype, shape) if self.chance(0.8) else f"(-{self.view(dtype, shape)})"

    def word(self, word):
        identity = f"np.eye(N, dtype={spelled(self.kind)})"
        match word:
            case "X" | "Y" | "MASK":
                return self.array("NMK"[: self.rank], BOOL if word == "MASK" else None)
            case "AXIS":
                return str(self.rng.randrange(-self.rank, self.rank))
            case "I" | "J":
                indices = self.argument(I64, (Dim("N"),)).name
                if self.has_small_indices:
                    self.arrays[indices] = replace(self.arrays[indices], values="tame")
                return self.pick(indices, f"({indices} // 3)", f"({indices} % 2)")
            case "S" | "P":
                name = self.argument(self.kind, (Dim("N"), Dim("M")), "sparse").name
                # SciPy's COO matrix of one row, times a vector, is by mistake a number.
                layout = self.pick("csr", "csr", "csc", "csr" if self.with_vector else "coo")
                self.arrays[name] = replace(self.arrays[name], values="tame", format=layout)
                self.wildness = 0  # a product with a zero that is not stored is no NaN
                return name
            case "T":
                return spelled(self.dtype())
            case "L":
                return self.pick("k", "k", "0", "1", "2", "-1", "3")
            case "R":
                return self.result
            case "REGULAR":  # no row of the random part sums to more than 0.6
                return f"({self.array('NN')} / 64 + {identity})"
            case "DEFINITE":
                square = self.array("NN")
                return f"(({square} + {square}.conj().T) / 128 + {identity})"
            case "TALL":
                return f"np.vstack(({self.word('REGULAR')}, {self.array('MN')} / 8))"
        return self.array(_SHAPES[word])


def draft(seed, rng):
    call = rng.choice(CALLS)
    writer, topic = _Writer(rng, call), choose(call.text, rng)
    # NumPy crashes when a sum of huge counts overflows, and wraps an index one length at a time.
    writer.has_small_indices = re.search("repeat|bincount|mode='wrap'", topic)
    text = re.sub(_WORDS, lambda found: writer.word(found.group()), topic)
    lines = text.split("\n") if "\n" in text else [f"{writer.result} = {text}"]
    code = "\n".join(["def kernel():", *indented([*lines, f"return ({writer.result},)"])])
    settings = programs.settings(rng, longest=9)
    caller, topic = writer.pick("guided", "unguided"), topic.replace("\n", "; ")
    return Kernel(seed, code, writer.arrays, settings, caller, topic=topic)
