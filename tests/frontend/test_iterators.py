"""An iterator reads each item when Python does, so it sees what earlier trips have changed."""

import itertools
import textwrap

import numpy as np
import pytest

from ndport.translator.frontend.kernel import evaluate_kernel
from tests.fuzz.interpreter import Interpreter
from tests.support import PLAIN, kernel_signature

ARRAY, ROWS, LIST, LONG_LIST = "a", "a.reshape(-1, 1)", "[a[0], a[1], a[2], a[3]]", "a.tolist()"
LOOP = """
    import itertools as it
    import numpy as np

    def digest(x):
        if isinstance(x, tuple):
            return sum([digest(y) * (at + 2) for at, y in enumerate(x)])
        return np.sum(x)

    def kernel(a, out):
        s, count = {source}, 0
        for item in {iterator}:
            out[count] = digest(item)
            count += 1
            for at in range(4):
                s[at] += 10.0
    """


def interpreted(source, **inputs):
    """The error of the translated kernel, which changes its inputs."""
    with kernel_signature(source, **inputs) as signature:
        program, _ = evaluate_kernel(signature, PLAIN)
    return Interpreter(program).run(signature.presets["S"] | inputs)


def assert_as_python(source, **inputs):
    theirs, module = {name: np.copy(x)[()] for name, x in inputs.items()}, {}
    exec(textwrap.dedent(source), module)
    module["kernel"](**theirs)
    assert interpreted(source, **inputs) is None
    np.testing.assert_equal(inputs, theirs)


@pytest.mark.parametrize(
    "iterator, sources",
    [
        ("it.pairwise(s)", [ARRAY, ROWS, LIST, LONG_LIST]),
        ("it.accumulate(s)", [ARRAY, ROWS, LIST, LONG_LIST]),
        ("it.accumulate(s, initial=0.5)", [ARRAY]),
        ("it.pairwise(x * 2 for x in s)", [ARRAY]),
        ("it.chain(s[:1], s)", [ARRAY, LIST]),
        ("it.zip_longest(s, range(2), fillvalue=0)", [ARRAY, LONG_LIST]),
        ("it.zip_longest(filter(None, s[:2]), s, fillvalue=0)", [ARRAY]),
        ("it.islice(it.cycle(s), 9)", [ARRAY, LIST]),
        ("it.product(s, range(2))", [ARRAY, LIST, LONG_LIST]),
        ("zip(it.count(), s)", [ARRAY, LIST]),
        ("zip(filter(None, s), enumerate(s), strict=True)", [ARRAY]),
        ("zip((x * 3 for x in s), (x * 2 for x in s))", [ARRAY, LIST, LONG_LIST]),
        ("zip(it.pairwise(s), it.accumulate(s), it.pairwise(s))", [ARRAY, LONG_LIST]),
        ("enumerate(x for x in s if x > 0)", [ARRAY]),
        ("map(np.add, s, (x * 2 for x in s))", [ARRAY]),
        ("(y for y in (x * 2 for x in s))", [ARRAY]),
    ],
)
def test_an_iterator_sees_changes_as_python_does(iterator, sources):
    for source in sources:
        text = LOOP.format(source=source, iterator=iterator)
        assert_as_python(text, a=np.arange(1.0, 5), out=np.zeros(9))


def test_the_values_of_a_dict_are_read_beside_a_generator():
    source = """
        def kernel(a, out):
            table = {int(x): x for x in a}
            for at, value in zip(filter(None, range(9)), table.values()):
                out[at] = value
                table[3] += 10.0
        """
    assert_as_python(source, a=np.arange(1.0, 5), out=np.zeros(9))


def test_groupby_fails_where_it_has_read_ahead_of_a_change():
    text = LOOP.format(source=ARRAY, iterator="(key for key, _ in it.groupby(s))")
    assert interpreted(text, a=np.arange(4.0), out=np.zeros(9)).exception == "NotImplementedError"


def test_a_group_that_was_read_may_be_overwritten():
    source = """
        import itertools

        def kernel(a):
            at = 0
            for _, group in itertools.groupby(a):
                length = len(list(group))
                a[at : at + length] = length
                at += length
        """
    assert_as_python(source, a=np.array([7, 7, 2, 5, 5, 5]))


def test_a_sliced_range_has_pythons_bounds():
    source = """
        def kernel(out, keys, n):
            for at, (start, stop, step) in enumerate(keys):
                whole = range(2, n, 3)
                parts = whole[start:stop:step], whole[::step], whole[start:], range(9)[1:8:3]
                for which, part in enumerate(parts):
                    out[at, which] = part.start, part.stop, part.step, len(part)
        """
    keys = np.array(list(itertools.product((-9, -2, 0, 3, 9), (-9, -1, 1, 9), (-2, 1, 3))))
    for n in (0, 16):
        assert_as_python(source, out=np.zeros((len(keys), 4, 4), int), keys=keys, n=n)
