import runpy
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astral import Observer, moon
from astral.sun import elevation

from maunder.errors import InputError
from maunder.kp import aurora
from maunder.kp.aurora._oval import FITTED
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
    assert on_map == pytest.approx(table["p_horizon"].iloc[0], abs=0.005)
    assert (on_map > 0.5) == (year < 2000)


def test_the_oval_has_two_soft_edges_and_lies_nearer_the_pole_by_day():
    latitudes = np.arange(35, 80)  # up the meridian of the magnetic pole, in the polar night
    night, dusk = (aurora.chance(3, f"2025-12-21 {t}", latitudes, -75) for t in ("05:00", "23:30"))
    assert max(night[0], night[-1]) < 0.03 < 0.95 < night.max()
    assert np.abs(np.diff(night)).max() < 0.2
    assert latitudes @ dusk / dusk.sum() > latitudes @ night / night.sum() + 0.5
    assert (aurora.chance(3, "2025-12-21 05:00", latitudes, -75, "overhead") <= night).all()
    assert 0.3 < first_night("2025-12-21", TROMSO, kp=2)["p_overhead"] < 0.9


def test_twilight_hides_a_faint_aurora_before_a_great_one():
    faint, great = (first_night("2025-06-21", EDINBURGH, kp) for kp in (4.3, 9))
    assert great["dark_hours"] == 0
    winter = [first_night("2025-12-21", EDINBURGH, kp)["p_horizon"] for kp in (4.3, 9)]
    assert 0.2 < faint["p_horizon"] / winter[0] < 0.7 < 0.95 < great["p_horizon"] / winter[1]
    dusk = pd.date_range("2025-03-20 18:00", periods=180, freq="min")
    steps = np.diff(aurora.chance(9, dusk, *EDINBURGH))
    assert 0 <= steps.min() < steps.max() < 0.1


def test_magnetic_time_is_near_aacgms():
    """aacgmv2's own values at 00 UT. The dipole is furthest off in Scandinavia."""
    places = np.transpose([(61.22, -149.90), MARQUETTE, HOBART, EDINBURGH, TROMSO])
    errors = aurora.magnetic_time("2025-03-20", *places) - [12.92, 18.10, 10.17, 0.05, 1.69]
    assert (np.abs(errors) < [0.3, 0.3, 0.3, 0.6, 1]).all()


def test_the_moon_agrees_with_astral_and_with_eclipses():
    times = pd.date_range("2025-03-01", periods=40, freq="17h", tz="UTC")
    expected = [moon.elevation(Observer(*HOBART), time.to_pydatetime()) for time in times]
    found, _ = aurora.moon(times.tz_localize(None), *HOBART)
    np.testing.assert_allclose(found, expected, atol=1.1)  # astral leaves out the parallax
    lit = aurora.moon(["2024-04-08T18:17", "2025-03-14T06:59"], *HOBART)[1]
    np.testing.assert_allclose(lit, [0, 1], atol=1e-3)


@pytest.mark.parametrize(
    ("place", "day", "clock"),
    [
        (HOBART, "2025-04-05", "+1100 +1000"),  # the clocks go back that night
        ((47.56, -52.71), "2025-01-10", "-0330"),
    ],
)
def test_hours_are_on_the_places_own_clock(place, day, clock):
    table = aurora.nights(np.full((1, 16), 5), times_from(day), *place)
    night, hours = table.iloc[0], aurora.hours(table)
    assert " ".join(hours["start"].dt.strftime("%z").unique()) == clock
    assert (hours["start"].dt.minute == 0).all()
    assert (hours["start"].diff()[1:] == pd.Timedelta("1h")).all()
    assert hours["p_horizon"].max() == night["p_horizon"]
    best = hours["start"].between(night["best_start"], night["best_end"], inclusive="left")
    assert hours["p_horizon"][best].min() > hours["p_horizon"][~best].max()


@pytest.mark.parametrize("place", [(-43.95, -176.55), (51.88, -176.66)], ids=["Chatham", "Adak"])
def test_a_night_bears_its_evenings_date_on_either_side_of_the_date_line(place):
    night = aurora.nights(np.full((1, 16), 5), times_from("2025-03-20"), *place).iloc[0]
    assert night.name.date() == night["hours"][0]["start"].date()


def test_the_shipped_curve_is_the_fit_to_the_sightings_and_scores_well(samples):
    script = runpy.run_path(str(Path(__file__).parents[3] / "scripts" / "fit_aurora.py"))
    reports = script["reports"](samples / "aurora" / "sightings_2015.csv.gz")
    assert script["fit"](reports)[0] == pytest.approx(FITTED, abs=0.01)
    chance = aurora.chance(*(reports[name] for name in ("kp", "start", "lat", "lon")))
    assert np.mean((chance - reports["seen"]) ** 2) < 0.075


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
        assert first_night(day, place)[["p_horizon", "p_overhead"]].tolist() == pytest.approx(
            [0, 0], abs=1e-9
        )
    assert first_night("2025-06-21", TROMSO)["hours"] == []


@pytest.mark.parametrize(
    ("place", "dark_intervals"),
    # At the equinox the night lasts about eleven hours, around local midnight.
    [(EDINBURGH, [6, 7, 8, 9]), (HOBART, [2, 3, 4, 5, 6]), (MARQUETTE, [8, 9, 10, 11])],
)
def test_only_kp_in_the_nights_own_dark_hours_counts(place, dark_intervals):
    chances = [
        aurora.nights([path], times_from("2025-03-20"), *place)["p_horizon"].iloc[0]
        for path in 9 * np.eye(16)
    ]
    assert np.flatnonzero(np.array(chances) > min(chances)).tolist() == dark_intervals


def test_the_chance_is_the_mean_over_paths_of_each_ones_best_moment():
    paths, times = (
        np.random.default_rng(0).integers(28, size=(5, 24)) / 3,
        times_from("2025-01-10", 3),
    )
    table = aurora.nights(paths, times.tz_localize("UTC"), *EDINBURGH, usual=paths[:1])
    assert table.index.strftime("%F").tolist() == ["2025-01-10", "2025-01-11"]
    moments = pd.date_range("2025-01-10 12:00", periods=144, freq="10min")
    for view in ("overhead", "horizon"):
        best = aurora.chance(paths[:, 4:12].repeat(18, axis=1), moments, *EDINBURGH, view).max(
            axis=1
        )
        assert table[f"p_{view}"].iloc[0] == pytest.approx(best.mean(), abs=1e-4)
    assert table["p_usual"].iloc[0] == pytest.approx(best[0], abs=1e-4)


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
    assert (f"{night.name:%F}", round(night["p_overhead"])) == (first, chance)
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
    paths, times = np.repeat(levels[:, None], 40, axis=1), times_from("2025-06-21", 5)
    for place in (TROMSO, HOBART, MARQUETTE):
        chance = aurora.chance_map(paths, times, [place[0]], [place[1]])["p_horizon"].item()
        assert chance == pytest.approx(
            aurora.nights(paths, times, *place)["p_horizon"].max(), abs=0.005
        )
    kp = xr.Dataset(dict(kp=(("chain", "draw", "time"), paths[None])), coords=dict(time=times))
    forecast = xr.DataTree.from_dict({"posterior_predictive": kp})
    forecast.attrs["origin"] = "2025-06-21T00:00Z"
    table, figure = section(forecast).blocks
    chance = aurora.chance_map(paths[:, :24], times[:24], *HOBART)["p_horizon"].item()
    assert f"{chance:.0%} at Hobart" in figure.caption
    assert table.rows[0][1:] == ["too light", "none", "too light", "too light"]
    assert len(figure.plot.axes) == 2
