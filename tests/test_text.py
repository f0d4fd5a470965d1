import math

from maunder._text import with_error


def test_an_estimate_shows_its_error_or_that_it_has_none():
    shown = [with_error(-3.456, se) for se in (0.124, 0, math.inf, math.nan)]
    assert shown == ["-3.46 ± 0.12", "-3.46", "-3.46 (error unknown)", "-3.46 (error unknown)"]
