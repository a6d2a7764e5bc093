"""`scipy.ndimage` and `scipy.signal`."""

import numpy as np
import pytest

from tests.rules.batch import assert_expressions, jitted
from tests.support import refusal

RNG = np.random.default_rng(2)
A, W, X = RNG.normal(size=(9, 11)), RNG.normal(size=(3, 4)), RNG.normal(size=40)
GREY = RNG.integers(0, 256, A.shape).astype(np.uint8)


def test_image_filters():
    expressions = """
        nd.convolve(a, w); nd.correlate(a, w, mode='mirror', origin=(1, -1))
        nd.convolve1d(a, x, 0, mode='wrap'); nd.gaussian_filter1d(x, s, order=1, mode='nearest')
        nd.sobel(g, 0); nd.laplace(a, mode='constant', cval=s); nd.uniform_filter(g, 4)
        nd.maximum_filter(a, 3); nd.minimum_filter(g, footprint=w > 0)
        nd.median_filter(a, 4); nd.median_filter(x, 25)
        nd.binary_dilation(a > 1, w > 0, 2); nd.label(a > 0)[0]; nd.distance_transform_edt(a < 1)
        nd.sum_labels(a, g % 5, [1, 3])
        """
    assert_expressions(expressions.replace("nd.", "scipy.ndimage."), a=A, w=W, x=X, g=GREY, s=1.3)


def test_no_integer_result_is_left_to_rounding(tmp_path):
    source = "from scipy import ndimage\ndef kernel(g, w):\n    g[:] = ndimage."
    (problem,) = refusal(source + "gaussian_filter(g, 2)", g=GREY, w=W)
    assert "integer result" in problem.text
    with pytest.raises(ValueError, match="sum exactly"):
        jitted(["scipy.ndimage.convolve(g, w)"], tmp_path, g=GREY, w=W)
