import numpy as np

from reportgen.sample import Sample
from reportgen.stats.jackknife import Jackknives


def test_a_lone_row_is_not_left_out():
    sample = Sample(np.array([3.0]), weights=np.array([2.0]))
    found = Jackknives(sample).estimate(lambda rows: sample.take(rows).mean(sample.target[rows]))
    assert (found.value, found.interval()) == (3, None)
