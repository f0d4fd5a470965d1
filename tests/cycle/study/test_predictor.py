import numpy as np
import pytest

from maunder.cycle._study import predictor

P = {"c": 11.0, "a1": 2.0, "a2": 1.3, "t0": 1923.5, "tmax": 1927.5, "t1": 1935.0}


def test_the_predictor_measures_its_drift_from_the_first_maximum():
    link = {"d0": -1.5, "d1": 0.5, "d2": -0.5, "d3": 0.2, "y1": 7.5, "y2": 0.5, "y3": 0.4}
    link = {name: np.array(value) for name, value in link.items()}
    following = predictor.next_cycle(P, link, first_tmax=1921.5)
    tmax = 1933.5 + 0.5 * 14.25 - 0.5 * 12**0.9
    expected = P | {"c": 14.25, "t0": 1933.5, "tmax": tmax, "t1": tmax + 5.7 + 0.2 * 12**0.3}
    assert following == pytest.approx(expected)

    # From an earlier maximum the drift, 0.5 * 36**0.9 years, would exceed the whole rise.
    following = predictor.next_cycle(P, link, first_tmax=1897.5)
    assert following["tmax"] == pytest.approx(1934.5)
    assert following["t1"] == pytest.approx(1934.5 + 5.7 + 0.2 * 36**0.3)
