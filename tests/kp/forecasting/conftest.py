import pytest

from maunder import data, kp


@pytest.fixture(scope="session")
def record():
    """The record's first years: short enough to fit quickly, always in the same shapes."""
    return data.window(data.daily(), None, "1960-07-20")


@pytest.fixture(scope="session")
def outlook(record):
    return kp.forecast(record, as_of="1959-12-31", days=27)
