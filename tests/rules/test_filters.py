"""`scipy.ndimage` and `scipy.signal`."""

from itertools import product

import numpy as np
import pytest
import scipy.signal

from ndport.translator.frontend.library.filters import convolution
from tests.rules.batch import assert_expressions, jitted
from tests.rules.interpreted import assert_interpreted, interpreted
from tests.support import refusal

RNG = np.random.default_rng(2)
A, W, X = RNG.normal(size=(9, 11)), RNG.normal(size=(3, 4)), RNG.normal(size=40)
GREY = RNG.integers(0, 256, A.shape).astype(np.uint8)


@pytest.mark.slow
def test_image_filters():
    expressions = """
        nd.convolve(a, w); nd.correlate(a, w, mode='mirror', origin=(1, -1))
        nd.convolve1d(a, x, 0, mode='wrap'); nd.gaussian_filter1d(x, s, order=1, mode='nearest')
        nd.sobel(g, 0); nd.laplace(a, mode='constant', cval=s); nd.uniform_filter(g, 4)
        nd.maximum_filter(a, 3); nd.minimum_filter(g, footprint=w > 0)
        nd.median_filter(a, 4); nd.median_filter(x, 25)
        nd.binary_dilation(a > 1, w > 0, 2); nd.label(a > 0)[0]; nd.distance_transform_edt(a < 1)
        nd.sum_labels(a, g % 5, [1, 3]); nd.shift(a, (s, -2), mode='reflect')
        nd.map_coordinates(a, 9 * w[:2], order=1); nd.maximum(a, g % 5, [1, 7])
        nd.variance(a, g % 5); len([box for box in nd.find_objects(g) if box is not None])
        """
    assert_expressions(expressions.replace("nd.", "scipy.ndimage."), a=A, w=W, x=X, g=GREY, s=1.3)


def test_no_integer_result_is_left_to_rounding(tmp_path):
    source = "from scipy import ndimage\ndef kernel(g, w):\n    g[:] = ndimage."
    (problem,) = refusal(source + "gaussian_filter(g, 2)", g=GREY, w=W)
    assert "integer result" in problem.text
    with pytest.raises(NotImplementedError, match="sum exactly"):
        jitted(["scipy.ndimage.convolve(g, w)"], tmp_path, g=GREY, w=W)


@pytest.mark.slow
def test_convolutions_and_recursive_filters():
    expressions = """
        sg.convolve(x, w[0], 'same'); sg.correlate2d(a, w, 'same', 'wrap'); sg.fftconvolve(x, w[0])
        sg.lfilter(w[0], [2, s, 0.1], x, zi=w[1, 1:])[1]; sg.filtfilt(*sg.butter(2, s), x)
        sg.sosfiltfilt(sg.cheby1(3, 1, [s, 0.6], 'band', output='sos'), x)
        sg.firwin(11, s, window=('kaiser', 5)); sg.savgol_filter(x, 7, 2, 1); sg.detrend(a, 0)
        sg.welch(x, nperseg=16)[1]; sg.hilbert(x); sg.find_peaks(x, 0, distance=3, prominence=s)[0]
        sg.peak_widths(x, sg.argrelmax(x)[0])[0]
        """
    assert_expressions(expressions.replace("sg.", "scipy.signal."), a=A, w=W, x=X, s=0.3)


def test_a_nan_raises_where_scipy_would_convolve_by_another_method():
    assert_interpreted("sg.convolve(h, a[:2, :2], 'same')")
    source = "import scipy.signal as sg\ndef kernel(a, w):\n    return sg.convolve(a, w)"
    image, weights = np.full((20, 20), np.nan), np.ones((6, 6))
    assert scipy.signal.choose_conv_method(image, weights) == "fft"
    with pytest.raises(AssertionError, match="pass `method`"):
        interpreted(source, {"a": image, "w": weights})


def test_scipys_choice_of_a_method_is_known():
    lengths = [(1, (3, 500, 4000, 30000)), (2, (2, 5, 12, 90))]
    for (rank, some), mode in product(lengths, ("full", "same", "valid")):
        for a, b in product([np.empty((length,) * rank) for length in some], repeat=2):
            n, k = len(a), len(b)
            count = {"full": n + k - 1, "same": n, "valid": abs(n - k) + 1}[mode] ** rank
            theirs = scipy.signal.choose_conv_method(a, b, mode)
            assert convolution._scipy_transforms(a, b, mode, count) == (theirs == "fft")
