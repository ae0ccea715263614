import pytest

from reportgen import Equation


@pytest.mark.parametrize(
    ("text", "fitted"),
    [
        ("1.3 + 13.44*x^0.696", (0.696,)),
        ("2.5*x^2 + 0.3*z/(1 + z) + x^0.5 + z^(1/3) + log(x + 0.001)", ()),
        ("0.4*sin(2*pi*t/365) + 1.2*exp(t/3600) + 3.1/(t + 273.15)", ()),
        ("2^(-t/142) + x/(25 + x)", (142,)),
        ("1.5*(x > 2.7) + floor(x/3.3) + where(x < 1.7, 0.8*x, 2.2)", (0.8, 2.2)),
        ("1.5*max(x - 2.7, 0)", (2.7,)),
        ("4.1/(3.7 + x) + 1.2*z/(3.7 + x)", (3.7,)),
    ],
)
def test_which_constants_count_as_fitted(text, fitted):
    assert Equation.parse(text).fitting.constants == fitted
