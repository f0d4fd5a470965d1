import gzip
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from maunder import data, drag
from maunder.drag._files import celestrak
from maunder.errors import InputError

DAYS = ("1975-06-10", "1975-06-13", "1975-06-16", "1975-06-25")  # known, between, first and last


@pytest.fixture(scope="module")
def folder(short, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name in ("path.csv", "path.txt"):
        assert len(drag.write(short, folder / name, each_path=True)) == 2
    for name in ("mean.csv", "mean.txt", "all.nc"):
        drag.write(short, folder / name)
    drag.write(short, folder / "msafe.txt", "msafe")
    return folder


@pytest.fixture(scope="module")
def expected(short, record):
    """The second path's flux, centred mean, Ap and eight ap, on each of DAYS."""
    groups = [
        short[name].to_dataset().isel(chain=0, draw=1) for name in short.groups if "p" in name
    ]
    flux, ap, hours = (
        pd.concat(group[name].to_series() for group in groups).sort_index()
        for name in ("flux", "ap", "ap_3h")
    )
    past = record[: DAYS[0]].tz_localize(None)
    flux, ap = pd.concat([past["flux"], flux]), pd.concat([past["ap"], ap])
    slots = {day: hours[day].tolist() for day in DAYS[1:]}
    slots[DAYS[0]] = past.filter(regex=r"ap_\d").iloc[-1].tolist()
    centred = flux.rolling(81, center=True).mean()
    return {
        day: pytest.approx([flux[day], centred[day], ap[day], *slots[day]], abs=0.051)
        for day in DAYS
    }


@pytest.mark.filterwarnings("ignore:.*interpolated or predicted")
def test_pymsis_returns_our_numbers(folder, expected):
    from pymsis import utils

    utils.use_space_weather_file(folder / "path-1.csv")
    for day in DAYS[:-1]:
        _, centred, ap = utils.get_f107_ap(pd.date_range(day, periods=8, freq="3h").to_numpy())
        flux, _, _ = utils.get_f107_ap(np.datetime64(day) + np.timedelta64(1, "D"))  # a day late
        assert [flux.item(), centred[0], ap[0, 0], *ap[:, 1]] == expected[day]


def test_satkit_returns_our_numbers(folder, expected, monkeypatch):
    monkeypatch.setenv("SATKIT_OFFLINE", "1")
    import satkit

    satkit.spaceweather.init_from_path(str(folder / "path-1.csv"))
    for day in DAYS:
        row = satkit.spaceweather.get(
            satkit.time(*datetime.fromisoformat(day).timetuple()[:3], 12, 0, 0)
        )
        assert [row["f10p7_obs"], row["f10p7_obs_c81"], row["ap_avg"], *row["ap"]] == expected[day]


def test_brahe_returns_our_numbers(folder, expected):
    import brahe

    file = brahe.FileSpaceWeatherProvider.from_file(str(folder / "path-1.txt"), "Error")
    for day in DAYS:
        mjd = (pd.Timestamp(day) - pd.Timestamp("1858-11-17")).days
        daily = (
            get(mjd) for get in (file.get_f107_observed, file.get_f107_obs_avg81, file.get_ap_daily)
        )
        assert [*daily, *file.get_ap_all(mjd)] == expected[day]


@pytest.mark.parametrize("name", ["mean.csv", "mean.txt"])
def test_the_forecast_in_our_files_is_never_read_as_observed(folder, record, name):
    table = data.read(folder / name)
    columns = ["kp_max", "kp_5", "ap", "flux", "flux_adjusted", "sunspots"]
    pd.testing.assert_frame_equal(table[columns], record.loc[: DAYS[0], columns])


@pytest.mark.parametrize(
    ("name", "statistic", "count"),
    [
        ("mean.csv", "mean", 20),
        ("mean.txt", "mean", 20),
        ("msafe.txt", "q95", 362),
        ("all.nc", "q05", 382),
    ],
)
def test_our_files_read_back_as_the_forecast(short, folder, name, statistic, count):
    both = drag.compare(short, [table := drag.read(folder / name)])
    assert len(both) == count
    rounding = np.where((both["quantity"] == "ap") & (statistic == "mean"), 0.5, 0.051)
    assert (abs(both[statistic] - both[f"maunder_{statistic}"]) <= rounding).all()
    if name == "msafe.txt":
        assert f"{table['origin'][0]:%Y-%m}" == short.attrs["cycle_as_of"]


def test_a_percentile_is_the_first_days_own_and_later_that_of_the_smoothed_level(
    forecast, tmp_path
):
    (file,) = drag.write(forecast, tmp_path / "high.csv", percentile=75)
    curve = drag.read(file).pivot(index="date", columns="quantity", values="mean")
    first = forecast["days"]["q75"].sel(quantity="flux")[0].item()
    assert curve["flux"].iloc[0] == pytest.approx(first, rel=0.01)
    for quantity in ("flux", "ap"):
        level = forecast["months"]["q75"].sel(quantity=quantity, month=slice("2011", "2020"))
        assert curve[quantity]["2011":"2020"].mean() == pytest.approx(level.mean().item(), rel=0.06)


def test_the_derived_fields_are_celestraks_own(samples):
    file = samples / "formats" / "SW-Last5Years.csv"
    days = data.read(file).tz_localize(None)
    theirs = pd.read_csv(file, index_col="DATE").select_dtypes("number")[80 : len(days) - 40]
    ours = celestrak.columns(days.assign(kind="OBS")).set_index("DATE").loc[theirs.index]
    np.testing.assert_allclose(ours[theirs.columns], theirs, atol=0.0501)


@pytest.mark.parametrize(
    ("name", "origin", "date", "quantity", "value"),
    [
        ("formats/SW-Last5Years.txt", "2026-06-30", "2026-07-01", "flux", 198.3),
        ("formats/SW-Last5Years.txt", "2026-06-01", "2041-10-01", "flux_adjusted", 70.0),
        ("formats/SW-Last5Years_predicted.csv", "2026-05-16", "2026-05-18", "ap", 20),
        ("formats/SpaceWeather-All-v1.2_orekit_2026-03.txt.gz", "2026-02", "2026-05", "ap", 16),
        ("formats/mar2026f10-prd.txt", "2026-02", "2026-03", "flux", 134.7),
        ("formats/27-day-outlook_2026-10.txt", "2026-10-11", "2026-10-13", "ap", 28),
        ("formats/45-day-ap-forecast.txt", "2023-10-31", "2023-12-15", "flux", 120),
        ("formats/predicted-solar-cycle_2023-11.json", "2023-10", "2023-06", "flux", 154.9),
        ("forecasts/swpc_27day.csv", "2020-01-05", "2020-01-06", "ap", 12),
    ],
)
def test_providers_files_are_read_as_forecasts(samples, name, origin, date, quantity, value):
    table = drag.read(samples / name).set_index(["origin", "date", "quantity"])
    assert table["mean"][pd.Timestamp(origin), pd.Timestamp(date), quantity] == value


TABLE = (
    "issue_date,target_date,f107,Ap\n2020-01-06,2020-01-07,72.5,12\n2020-01-06,2020-01-08,-1,5\n"
)


@pytest.mark.parametrize(
    "contents",
    [
        TABLE.encode(),
        gzip.compress(TABLE.encode()),
        (
            TABLE.replace("2020-01-0", "4383").replace("Ap\n", "Ap\n,,sfu,2 nT\n")
            + "Total,,71.5,17\n"
        ).encode(),
        (
            "My archive\nUpdated; 3 May\nIssue date: 2024-05-03\n\n"
            + TABLE.replace(",", ";").replace("72.5", "72,5")
        ).encode("utf-16"),
        TABLE.replace("issue_date", '"Issue date"').replace("\n", "\r\n").encode("utf-8-sig"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(contents, tmp_path):
    (file := tmp_path / "mine.csv").write_bytes(contents)
    table = drag.read(file)
    rows = table[["product", "lead", "quantity", "mean"]].to_numpy().tolist()
    assert rows == [["mine", 2, "ap", 12], ["mine", 3, "ap", 5], ["mine", 2, "flux", 72.5]]
    assert [note.kind for note in table.attrs["notes"]] == ["impossible_values"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,flux\n2020-01-01,70\n", "not a forecast of flux or Ap"),
        (TABLE.replace("72.5", "high"), "line 2: 'high' .* is not a number"),
        (TABLE.replace("2020-01-08", "08/01/2020"), "line 3: '08/01/2020' .* is ambiguous"),
        (TABLE.replace(",5\n", "\n"), "line 3: 3 fields where 4 belong"),
        (TABLE.replace(",12", ',"12'), "line 2: a quotation mark"),
        (TABLE + ",2020-01-09,73,\n", "line 4: '' .* is not a date"),
        ("2026 Oct 12  12O  16  4\n2026 Oct 13  115  28  5\n", "line 1 is not a date with"),
        (" 2025.6670   SEP   151.1     146.9\n", "line 1 does not hold three percentiles"),
        ("BEGIN OBSERVED\nEND OBSERVED\n", "no predicted rows"),
        ("BEGIN DAILY_PREDICTED\n2026 07 01 2630\n", "line 2 is not a row"),
        ("45-DAY AP FORECAST\n31Nov23 008\n", "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(text, cause, tmp_path):
    (file := tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match=cause):
        drag.read(file)
