from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astral import Observer
from astral.sun import elevation

from maunder.errors import InputError
from maunder.kp import aurora
from maunder.report._aurora import section

TROMSO, EDINBURGH, HOBART = (69.65, 18.96), (55.95, -3.19), (-42.88, 147.33)
MARQUETTE = (46.55, -87.40)


def times_from(day, days=2):
    return pd.date_range(day, periods=8 * days, freq="3h")


def first_night(day, place, kp=9.0):
    return aurora.nights(np.full((1, 16), kp), times_from(day), *place).iloc[0]


@pytest.mark.parametrize(
    ("place", "magnetic", "overhead", "horizon"),
    [
        (TROMSO, 67.2, 0, 0),
        ((61.22, -149.90), 61.1, 2.6, 0.4),
        (MARQUETTE, 55.8, 5.2, 3.0),
        (EDINBURGH, 53.1, 6.5, 4.3),
        (HOBART, -53.7, 6.2, 4.0),
    ],
)
def test_magnetic_latitude_and_the_kp_needed(place, magnetic, overhead, horizon):
    found = aurora.magnetic_latitude(*place)
    assert found == pytest.approx(magnetic, abs=0.1)
    needed = [aurora.kp_needed(found, view) for view in ("overhead", "horizon")]
    assert needed == pytest.approx([overhead, horizon], abs=0.1)


@pytest.mark.parametrize(("year", "magnetic"), [(1960, 59.06), (1990, 58.08), (2029, 55.58)])
def test_the_field_is_that_of_the_forecasts_year(year, magnetic):
    """Marquette's latitudes are aacgmv2's own."""
    paths, times = np.full((1, 16), 7 / 3), times_from(str(year))
    table = aurora.nights(paths, times, *MARQUETTE)
    assert table.attrs["magnetic_latitude"] == pytest.approx(magnetic, abs=0.1)
    on_map = aurora.chance_map(paths, times, *MARQUETTE)["p_horizon"].item()
    assert on_map == table["p_horizon"].iloc[0] == (year < 2000)


def test_no_chance_is_given_in_a_polar_cap():
    qaanaaq = 77.47, -69.23
    night = first_night("2025-12-21", qaanaaq)
    assert night["dark_hours"] > 20
    assert night[["p_horizon", "p_overhead"]].isna().all()
    winter = aurora.chance_map(np.ones((1, 16)), times_from("2025-12-21"), [62, 77.47], -69.23)
    np.testing.assert_array_equal(winter["p_horizon"], [[1], [np.nan]])


def test_the_grid_is_sane_at_the_equator_the_poles_and_the_date_line():
    latitudes, longitudes = np.arange(-90, 90.1, 0.5)[:, None], np.arange(-180, 361, 3)
    magnetic = aurora.magnetic_latitude(latitudes, longitudes)
    assert np.abs(magnetic).max() <= 90
    assert np.ptp(magnetic[[0, -1]], axis=1) == pytest.approx([0, 0], abs=0.02)
    assert aurora.kp_needed(magnetic[np.abs(latitudes[:, 0]) <= 25], "horizon").min() > 9
    east, west = (aurora.magnetic_latitude(latitudes, side * 179.99) for side in (1, -1))
    np.testing.assert_allclose(east, west, atol=0.05)


def test_the_suns_altitude_agrees_with_astral():
    random = np.random.default_rng(0)
    for seconds, north, east in random.uniform([-1.2e9, -89, -180], [3e9, 89, 180], (200, 3)):
        when = datetime.fromtimestamp(int(seconds), UTC)
        expected = elevation(Observer(north, east), when, with_refraction=False)
        found = aurora.sun_altitude(when.replace(tzinfo=None), north, east)
        assert found == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("longitude", [-180, -87.4, 0, 147.3, 180, 272.6])
@pytest.mark.parametrize("latitude", [-90, -80, -60, -43, 0, 46.5, 54, 69.65, 80, 90])
def test_dark_hours_at_the_solstice_follow_the_sunrise_equation(latitude, longitude):
    north, declination = np.radians([latitude, -23.436])
    cosine = np.sin(np.radians(-12)) - np.sin(north) * np.sin(declination)
    cosine /= np.cos(north) * np.cos(declination)
    expected = 24 - 24 / np.pi * np.arccos(np.clip(cosine, -1, 1))
    night = first_night("2025-12-21", (latitude, longitude))
    assert night["dark_hours"] == pytest.approx(expected, abs=0.04)


def test_there_is_no_chance_under_the_midnight_sun_or_in_the_tropics():
    for day, place in [("2025-06-21", TROMSO), ("2025-12-21", (-77.8, 166.7)), ("2025", (0, 0))]:
        assert first_night(day, place)[["p_horizon", "p_overhead"]].tolist() == [0, 0]
    assert first_night("2025-12-21", TROMSO, kp=0)["p_overhead"] == 1


@pytest.mark.parametrize(
    ("place", "dark_intervals"),
    # At the equinox the night lasts about ten hours, around local midnight.
    [(EDINBURGH, [6, 7, 8, 9]), (HOBART, [3, 4, 5, 6]), (MARQUETTE, [8, 9, 10, 11])],
)
def test_only_kp_in_the_nights_own_dark_hours_counts(place, dark_intervals):
    chances = [
        aurora.nights([path], times_from("2025-03-20"), *place)["p_overhead"].iloc[0]
        for path in 9 * np.eye(16)
    ]
    assert np.flatnonzero(chances).tolist() == dark_intervals


def test_the_chance_is_the_share_of_whole_paths():
    paths = np.repeat([[1.0], [4.0], [19 / 3], [20 / 3]], 24, axis=1)
    table = aurora.nights(paths, times_from("2025-01-10", 3).tz_localize("UTC"), *EDINBURGH)
    assert table.index.strftime("%F").tolist() == ["2025-01-10", "2025-01-11"]
    assert table["p_horizon"].tolist() == [0.5, 0.5]  # Kp 4.3 is needed, and 6.5 overhead
    assert table["p_overhead"].tolist() == [0.25, 0.25]


@pytest.mark.parametrize(
    ("now", "first", "start", "chance"),
    # Marquette's night of the 9th ends after 12:00 UTC on the 10th; its midnight is at 05:50.
    [
        ("01:00", "2025-01-09", "01:00", 1),
        ("07:30", "2025-01-09", "07:30", 1),
        ("09:00", "2025-01-09", "09:00", 0),
        ("13:00", "2025-01-10", "23:36", 0),
    ],
)
def test_the_night_in_progress_comes_first_with_its_remaining_hours(now, first, start, chance):
    path = np.zeros((1, 16))
    path[0, 2] = 9  # from 06 to 09 UTC
    now = pd.Timestamp(f"2025-01-10 {now}", tz="UTC")
    night = aurora.nights(path, times_from("2025-01-10"), *MARQUETTE, now=now).iloc[0]
    assert (f"{night.name:%F}", night["p_overhead"]) == (first, chance)
    assert abs(night["dark_start"] - pd.Timestamp(f"2025-01-10 {start}Z")) <= pd.Timedelta("2min")


@pytest.mark.parametrize(
    ("paths", "place", "message"),
    [
        (np.zeros((1, 16)), (91, 0), "latitude"),
        (np.zeros((1, 16)), (np.nan, 0), "latitude"),
        (np.zeros((1, 16)), (60, -181), "longitude"),
        (np.zeros((16, 1)), TROMSO, "shape"),
        (np.full((1, 16), np.nan), TROMSO, "gaps"),
    ],
)
def test_mistakes_are_named(paths, place, message):
    with pytest.raises(InputError, match=message):
        aurora.nights(paths, times_from("2025"), *place)


def test_the_map_and_the_report_agree_with_the_nights():
    levels = np.arange(28) / 3
    paths, times = np.repeat(levels[:, None], 32, axis=1), times_from("2025-06-21", 4)
    for place in (TROMSO, HOBART, MARQUETTE):
        chance = aurora.chance_map(paths, times, [place[0]], [place[1]])["p_horizon"].item()
        assert chance == pytest.approx(aurora.nights(paths, times, *place)["p_horizon"].max())
    kp = xr.Dataset(dict(kp=(("chain", "draw", "time"), paths[None])), coords=dict(time=times))
    figure, table = section(xr.DataTree.from_dict({"posterior_predictive": kp})).blocks
    assert f"{15 / 28:.0%} at Hobart" in figure.caption
    assert table.rows[0][2:] == ["not dark"] * 3
    assert len(figure.plot.axes) == 2
