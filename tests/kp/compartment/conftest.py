import pytest

from maunder import data
from tests.kp.compartment.cases import late_2004


@pytest.fixture(scope="session")
def window(samples):
    """The days of the 2004 analysis, whose likelihoods are known."""
    return late_2004(data.daily([samples / "kp_2004.csv"], need=("kp_max", "sunspots")))
