import numpy as np
import pytest

from reportgen import Equation, InputError
from reportgen.models.equation.parser import parse_expression
from reportgen.models.links import SCALES, falls, link_from

FORMULAS = ["log2(y + 5/60)", "log(y, 3)", "(y^0.3 - 1) / 0.3", "(y^-0.5 - 1) / -0.5", "logit(y / 100)"]
FORMULAS += ["asin(sqrt(y))", "-1 / y", "log(101 - y)", "1 / sqrt(y)", "asinh(2*y)", "cbrt(y)", "atanh(y)"]


@pytest.mark.parametrize("text", FORMULAS)
def test_a_formula_is_turned_back(text):
    link, y = link_from(parse_expression(text)), np.array([0.1, 0.3, 0.6])
    sums, further = (Equation.parse(text).predict({"y": each}) for each in (y, y + 1e-7))
    assert SCALES[link].forward(y) == pytest.approx(sums)
    assert SCALES[link].backward(sums) == pytest.approx(y)
    assert SCALES[link].slope(sums) == pytest.approx(1e-7 / (further - sums), rel=1e-4)
    assert falls(link) == (sums[1] < sums[0])


def test_a_formula_that_has_a_name_goes_by_it():
    texts = ["log(y / (1 - y))", "log(1 + y)", "log(y + 1e-12)"]
    assert [link_from(parse_expression(text)) for text in texts] == ["logit", "log1p", texts[2]]


@pytest.mark.parametrize("text", ["sin(y)", "y * y", "y + log(y)", "0 * y", "y / n", "abs(y)"])
def test_one_with_no_way_back_is_refused(text):
    with pytest.raises(InputError):
        link_from(parse_expression(text))


def test_an_equations_left_side_may_be_one():
    assert Equation.parse("log2(y + 0.5) = x").predict({"x": [0, 3]}) == pytest.approx([0.5, 7.5])
    with pytest.raises(InputError, match="no value of y"):
        Equation.parse("y^-0.5 = x").predict({"x": [1, -3]})
