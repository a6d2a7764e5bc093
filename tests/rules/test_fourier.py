"""`numpy.fft`."""

import numpy as np
import pytest

from tests.rules.batch import assert_expressions
from tests.rules.interpreted import interpreted
from tests.support import ALL_TARGETS, TUNED, assert_matches, refusal

RNG = np.random.default_rng(5)


@pytest.mark.slow
def test_every_kind_of_length():
    source = """
        def kernel(x):
            z = x + 1j * x[::-1]
            return np.fft.fft(z), np.fft.ifft(z), np.fft.rfft(x), np.fft.irfft(z, x.size)
        """
    lengths = [*range(1, 18), 49, 61, 64, 67, 134, 244, 1024, 2310, 10007]
    also = [{"x": RNG.normal(size=n)} for n in lengths]
    assert_matches(source, targets=ALL_TARGETS, x=RNG.normal(size=60), also=also)


@pytest.mark.slow
def test_many_lines():
    source = """
        def kernel(x):
            return np.fft.fftn(x), np.fft.irfftn(np.fft.rfftn(x) * 1j, x.shape, (0, 1, 2))
        """
    shapes = [
        (1, 1, 1),
        (67, 2, 11),
        (3, 9, 134),
        (9, 1, 8400),
        (4200, 1, 9),
        (1, 122, 3),
        (15, 1, 4),
    ]
    also = [{"x": RNG.normal(size=shape)} for shape in shapes]
    assert_matches(source, options=TUNED, x=RNG.normal(size=(4, 5, 6)), also=also)


@pytest.mark.slow
def test_keywords():
    assert_expressions(
        """
        np.fft.fft(x, 7, 0); np.fft.ifft(x, 3, norm="ortho"); np.fft.fft2(x.T, norm="forward")
        np.fft.ifftn(x, (2, -1), (2, 0)); np.fft.fftn(x, axes=(1, 1)); np.fft.rfft(x, axis=1)
        np.fft.irfft2(x); np.fft.rfft2(x, (5, 3), (2, 0)); np.fft.hfft(x); np.fft.ihfft(x)
        np.fft.fft(x[:0]); np.fft.fft(x, out=np.zeros(x.shape, complex)); np.fft.fft(x > 0)
        np.fft.fftfreq(x.shape[1], 0.1); np.fft.fftfreq(6); np.fft.rfftfreq(5, d=2)
        np.fft.fftshift(x); np.fft.ifftshift(x, 1); scipy.fft.ifft2(x, workers=2)
        """,
        x=RNG.normal(size=(4, 5, 6)),
    )


@pytest.mark.slow
def test_single_precision_is_kept():
    assert_expressions(
        "np.fft.fft(x); np.fft.rfft(x); np.fft.irfft(x + 1j); np.fft.ifft(x, 4099)",
        x=RNG.normal(size=4096).astype(np.float32),
    )


def test_bad_arguments():
    source = "def kernel(x, n):\n    x[0] = np.fft.fft(x, n)[0].real"
    with pytest.raises(AssertionError, match="number of FFT data points"):
        interpreted(f"import numpy as np\n{source}", {"x": np.ones(4), "n": 0})
    (problem,) = refusal("def kernel(z):\n    return np.fft.rfft(z)", z=np.ones(4, complex))
    assert "real input" in problem.text
