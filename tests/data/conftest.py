import itertools

import pytest

from maunder import data


@pytest.fixture
def write(tmp_path):
    """Save text or bytes under a name that says nothing of its format."""
    numbers = itertools.count()

    def save(contents):
        path = tmp_path / f"file{next(numbers)}"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path

    return save


@pytest.fixture
def read(write):
    return lambda contents, **columns: data.read(write(contents), columns=data.Columns(**columns))


@pytest.fixture(scope="session")
def days():
    return data.daily()


@pytest.fixture(scope="session")
def months():
    return data.monthly()


@pytest.fixture(scope="session")
def gfz():
    """Rows of the daily record in GFZ's daily layout, all with one value of its flag D."""

    def lines(frame, flag=2):
        text = "# Kp, ap and Ap\n"
        for day, row in frame.fillna(-1).iterrows():
            count = (day.year - 1932) * 365 + day.day_of_year
            text += f"{day:%Y %m %d} {count:5d} {count + 0.5:7.1f} 2500  1"
            text += "".join(f" {row[f'kp_{i}']:6.3f}" for i in range(1, 9))
            text += "".join(f" {row[f'ap_{i}']:4.0f}" for i in range(1, 9))
            text += f"  {row.ap:4.0f} {row.sunspots:3.0f} {row.flux:8.1f} {row.flux_adjusted:8.1f}"
            text += f" {flag}\n"
        return text

    return lines


@pytest.fixture(scope="session")
def silso():
    """Rows of the monthly record in SILSO's .csv layout."""

    def lines(frame, flag=1):
        return "".join(
            f"{month:%Y;%m};{row.decimal_year:.3f};{row.sunspots:6.1f}; 10.0;  900;{flag}\n"
            for month, row in frame.fillna(-1).iterrows()
        )

    return lines
