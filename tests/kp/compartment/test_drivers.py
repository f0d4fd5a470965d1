from functools import partial

import numpy as np
import pytest

from maunder import kp, notes
from maunder.errors import InputError
from maunder.kp.compartment._drivers import drivers
from maunder.kp.compartment._exact import exact_loglik
from maunder.kp.compartment._fitting import window_facts
from tests.kp.compartment.cases import BUSY, record


def test_a_missing_sunspot_number_is_the_last_known_one():
    gaps = [np.nan, 8, np.nan, np.nan, 9, 9, 3, 5, 5, 4, 7, np.nan]
    filled = [8, 8, 8, 8, 9, 9, 3, 5, 5, 4, 7, 7]
    assert exact_loglik(BUSY, record(sunspots=gaps)) == exact_loglik(BUSY, record(sunspots=filled))


def test_a_window_without_data_is_refused():
    with pytest.raises(InputError, match="no Kp from 2001-01-01"):
        exact_loglik(BUSY, record(thirds=[np.nan] * 12))
    with pytest.raises(InputError, match="sunspot number is missing"):
        exact_loglik(BUSY, record(sunspots=[np.nan] * 7 + [5] * 5))


@pytest.mark.parametrize("analysis", [kp.loglik, kp.fit, partial(exact_loglik, BUSY)])
@pytest.mark.parametrize("first", [0, 11, 22])
def test_a_gap_of_over_a_week_in_the_sunspots_is_refused_by_its_dates(analysis, first):
    frame = record([8] * 30, [5] * 30)
    frame.loc[frame.index[first : first + 8], "sunspots"] = np.nan
    dates = f"2001-01-{first + 1:02} to 2001-01-{first + 8:02}"
    with pytest.raises(InputError, match=f"8 days, {dates}"):
        analysis(frame)


def test_a_week_without_sunspots_is_bridged_with_a_note_and_so_is_more_after_the_last_kp():
    frame = record([8] * 24 + [np.nan] * 6, [5] * 11 + [np.nan] * 7 + [9] * 4 + [np.nan] * 8)
    assert drivers(frame).births.tolist() == [0] * 18 + [4] + [0] * 11
    facts = [note.facts for note in notes.from_attrs(window_facts(frame))]
    assert facts == [dict(column="kp_max", days=6), dict(column="sunspots", days=15)]
