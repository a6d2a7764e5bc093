from ndport.translator.frontend.core.hopes import Hopes
from ndport.translator.ir import sizes
from ndport.translator.ir.expressions import INT, Var
from ndport.translator.ir.facts import Facts, compare


def test_of_an_argument_without_a_value_it_is_guessed_only_that_it_is_large():
    rows, parts = Var("rows", INT), Var("parts", INT)
    hopes = Hopes({"S": {}}, unvalued=frozenset({rows, parts}))
    assert Facts().sufficient(compare("ge", rows, sizes.mul(rows, parts)), hopes.hold) is None
    assert Facts().sufficient(compare("ge", rows, 3), hopes.hold)


def test_no_size_without_a_value_is_guessed_to_be_vast():
    rows = Var("rows", INT)
    hopes = Hopes({"S": {}}, unvalued=frozenset({rows}))
    assert [hopes.hold(compare("ge", rows, least)) for least in (2, 2**31)] == [True, False]
