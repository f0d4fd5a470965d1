import pytest

from maunder.errors import FitError
from maunder.kp.compartment import _maximum as maximum
from maunder.kp.compartment._exact import OutOfReach, exact_loglik
from tests.kp.compartment.cases import BEST, BUSY, GUESS, RATES, point, record


def test_the_reference_maximum_is_reached_from_afar(window):
    top = maximum.maximise(point([0.03, 0.03, 0.03, 0.5, 0.25, 0.3], 0.06), window)
    assert top.loglik == pytest.approx(-523.105, abs=0.002)
    assert [top.params[name] for name in RATES] == pytest.approx(
        [BEST[name] for name in RATES], rel=0.01
    )


def test_a_maximum_counts_only_if_no_climb_was_higher_when_it_went_out_of_reach(monkeypatch):
    def maximise(start, frame):
        if start != BUSY:
            raise OutOfReach(GUESS, 128)
        return maximum.Maximum(BUSY, height)

    monkeypatch.setattr(maximum, "maximise", maximise)
    height = exact_loglik(GUESS, record()) + 1
    assert maximum.highest_maximum([BUSY], record()).params == BUSY
    height -= 2
    with pytest.raises(FitError, match="out of reach"):
        maximum.highest_maximum([BUSY], record())
