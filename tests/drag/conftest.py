"""Stand-ins for the Kp and cycle forecasts, which need no fit, and drag forecasts upon them."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from maunder import cycle, data, drag, kp

ORIGIN = "2008-12-31"


def past_kp(frame, *, as_of, days, **_):
    """Stretches of the two years before, as a Kp forecast."""
    as_of = (data.moment(as_of) - pd.Timedelta(days=1)).date()
    known = frame.loc[: str(as_of)].filter(regex=r"kp_\d").dropna().to_numpy()[-730:]
    starts = np.random.default_rng(0).integers(len(known) - days, size=(2000, 1))
    paths = known[starts + np.arange(days)]
    pmf = (np.rint(3 * paths.max(axis=-1))[..., None] == np.arange(28)).mean(axis=0)
    dates = pd.date_range(str(as_of), periods=days + 1)[1:]
    groups = {
        "/": xr.Dataset(attrs=dict(as_of=str(as_of))),
        "days": xr.Dataset({"pmf": (("date", "kp"), pmf)}, {"date": dates}),
        "posterior_predictive": xr.Dataset(
            {"kp": (("chain", "draw", "time"), paths.reshape(1, 2000, -1))}
        ),
    }
    return xr.DataTree.from_dict(groups)


def repeated_cycles(sunspots, months):
    """Paths that repeat the sunspot numbers of 22 or 44 years before."""
    lags = np.resize([264, 528], (1000, 1)) + np.resize([-6, 0, 6], (1000, 1))
    return sunspots.interpolate().to_numpy()[np.arange(months) - lags]


def past_cycle(monthly, *, months, **_):
    sunspots = monthly["sunspots"].tz_localize(None).rename_axis("month")
    paths = repeated_cycles(sunspots, months)[None]
    groups = {
        "/": xr.Dataset(attrs=dict(as_of=f"{sunspots.index[-1]:%Y-%m}")),
        "observed_data": xr.Dataset({"monthly": sunspots}),
        "posterior_predictive": xr.Dataset({"monthly": (("chain", "draw", "month"), paths)}),
    }
    return xr.DataTree.from_dict(groups)


def past_paths(monthly, origins, months, **_):
    return (repeated_cycles(monthly["sunspots"][: f"{at:%Y-%m}"], months) for at in origins)


def stand_in(patch):
    patch.setattr(cycle, "forecast", past_cycle)
    patch.setattr(cycle, "past_paths", past_paths)
    patch.setattr(kp, "forecast", past_kp)


@pytest.fixture
def stand_ins(monkeypatch):
    stand_in(monkeypatch)


@pytest.fixture(scope="session")
def record():
    return data.daily()


@pytest.fixture(scope="session")
def forecast(record):
    with pytest.MonkeyPatch.context() as patch:
        stand_in(patch)
        return drag.forecast(record, as_of=ORIGIN, paths=100)


@pytest.fixture(scope="session")
def short(record):
    """Two paths of ten days, from data that end five days before them."""
    with pytest.MonkeyPatch.context() as patch:
        stand_in(patch)
        return drag.forecast(record[:"1975-06-10"], as_of="1975-06-15", days=10, paths=2)
