import pytest

from maunder import data


@pytest.fixture(scope="session")
def window(samples):
    """The days of the 2004 analysis, whose likelihoods are known."""
    frame = data.daily([samples / "kp_2004.csv"], need=("kp_max", "sunspots"))
    return data.window(frame, "2004-07-01", "2004-12-30")
