from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from maunder.kp.compartment._exact import ExactLikelihood
from maunder.kp.compartment._forecast import forecast_pmf
from tests.kp.compartment.cases import BUSY, SUNSPOTS, THIRDS, record


def test_a_forecast_is_the_likelihood_of_a_later_day_over_the_births_to_come(x64):
    origin, lead = 2, 9  # births of 0, 3 and 0 so far; those of the next two days matter
    forecast = forecast_pmf(replace(ExactLikelihood.of(record()), size=32), BUSY, lead)[origin, -1]
    for k in (5, 13, 22):
        thirds = [*THIRDS[:3], *[np.nan] * (lead - 1), k]
        chances = []
        for first, second in product([0, 3, 0], repeat=2):
            sunspots = [*SUNSPOTS[:3], 6 + first, *[6 + first + second] * (lead - 1)]
            likelihood = replace(ExactLikelihood.of(record(thirds, sunspots)), size=32)
            chances.append(np.exp(likelihood.by_day(BUSY)[-1]))
        assert forecast[k] == pytest.approx(np.mean(chances), rel=1e-8)


def test_a_forecast_ignores_everything_after_its_origin(x64):
    changed = record()
    changed.iloc[6:] = [2.0, 12.0]
    before, after = (
        forecast_pmf(replace(ExactLikelihood.of(frame), size=32), BUSY, 9)
        for frame in (record(), changed)
    )
    np.testing.assert_array_equal(before[:6], after[:6])
    assert not np.allclose(before[6], after[6])
