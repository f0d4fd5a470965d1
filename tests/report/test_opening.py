"""What the page says first, with fresh data and with old."""

import re

import pandas as pd
import pytest
import xarray as xr

from maunder import data, kp, report, results
from maunder._text import percent
from maunder.kp import aurora
from maunder.plots.aurora import CITIES
from maunder.report import _aurora, _build, _kp_fit_tables, _kp_outlook, _parts

EVENING = pd.Timestamp("2024-10-11 19:40Z")  # that day's storm had raged in its first hours


@pytest.fixture(scope="module")
def record():
    return data.daily(**kp.FORECAST_DATA).loc[:"2025-07-20"]


@pytest.fixture
def no_map(monkeypatch):
    monkeypatch.setattr(_aurora, "view_line", lambda *args, **options: None)


def outlook(frame, now):
    part = _parts.parts_of([frame] * 3, "quick", 0, pd.Timestamp(now))["kp_outlook"]
    return part.compute(frame, **part.settings | dict(days=9))


def test_fresh_data_answer_from_now_as_the_commands_do(record):
    result = outlook(record, EVENING)
    commands = aurora.prospect(record, *CITIES["Edinburgh"], as_of=EVENING)
    xr.testing.assert_identical(result["slots"], commands.forecast["slots"])
    section = _kp_outlook.section(result)
    assert (
        f"Edinburgh {percent(commands.nights['p_horizon'].iloc[0])}" in section.answers["Tonight"]
    )
    assert float(result["days"]["p_level"].sel(level="G3")[0]) == pytest.approx(1)
    assert "strong one >99%" not in section.answers["This week"]

    sky, skill = section.blocks[-2:]
    assert not any("skill" in block.title for block in sky.blocks)
    assert "skill" in skill.blocks[0].title
    chart = sky.blocks[-1].plot
    assert {text.get_text() for axes in chart.axes for text in axes.texts} >= set(CITIES)
    keyed = {tuple(patch.get_facecolor()) for patch in chart.legends[0].get_patches()}
    filled = {tuple(c) for shape in chart.axes[0].collections for c in shape.get_facecolor()}
    assert len(filled) >= 3
    assert filled <= keyed


@pytest.mark.usefixtures("no_map")
def test_old_data_give_the_usual_odds_and_then_a_dated_example(record, tmp_path):
    results.save(outlook(record, "2027-01-02 09:30Z"), tmp_path / "kp.nc")
    result = results.load(tmp_path / "kp.nc")
    section = _kp_outlook.section(result)
    assert section.answers["Tonight"].startswith("No forecast: the data end on 20 July 2025")
    assert "likeliest" not in section.summary + section.answers["This week"]
    assert section.glance is None
    assert "10 October 2024, 21:00 UTC" in section.blocks[1].title
    blind = kp.forecast(
        data.daily(**kp.FORECAST_DATA, as_of="2024-10-10T21:00"), as_of="2024-10-10T21:00"
    )
    xr.testing.assert_equal(result["example/days"].to_dataset(), blind["days"].to_dataset())


@pytest.mark.usefixtures("no_map")
def test_noaas_warning_reaches_the_page_even_from_old_data(record, tmp_path, monkeypatch):
    monkeypatch.setenv("MAUNDER_CACHE_DIR", str(tmp_path))
    rows = [f"{3 * n:02}-{3 * (n + 1) % 24:02}UT  2.00  8.00  2.00" for n in range(8)]
    heads = [":Issued: 2026 Oct 14 2205 UTC", "   Oct 15   Oct 16   Oct 17"]
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "3-day-geomag-forecast.txt").write_text("\n".join([*heads, *rows]))
    results.save(outlook(record, "2026-10-14 22:30Z"), tmp_path / "kp.nc")  # within its first hour
    section = _kp_outlook.section(results.load(tmp_path / "kp.nc"))
    assert section.answers["This week"].endswith("likeliest on Friday (UTC).")
    assert section.answers["Tonight"].endswith("The data end on 20 July 2025.")
    assert "NOAA's forecast of 2026-10-14 22:05 UTC is taken in" in section.summary
    assert "without solar wind or NOAA's forecast scored" in section.summary


def test_the_outlooks_are_reused_until_the_hour_or_the_wind_moves_on(record):
    def remade(frame, *times):
        parts = [_parts.parts_of([frame] * 3, "quick", 0, pd.Timestamp(time)) for time in times]
        return {name for name in parts[0] if len({_build._key(p, name) for p in parts}) > 1}

    days, moving = record[-3:].copy(), {"kp_outlook", "drag_outlook"}
    assert not remade(days, "2025-07-20 12:01Z", "2025-07-20 12:59Z")
    assert remade(days, "2025-07-20 12:59Z", "2025-07-20 13:00Z") == moving
    days.attrs["measured_to"] = "2025-07-20T12:20:00+00:00"
    assert remade(days, "2025-07-20 12:01Z", "2025-07-20 12:59Z") == moving
    assert not remade(days, "2025-07-20 12:21Z", "2025-07-20 12:59Z")


@pytest.mark.parametrize(
    ("aic", "words"),
    [(140, "does worse than"), (102, "about as well"), (80, "does better"), (None, "Undecided")],
)
def test_the_fits_answer_follows_the_comparison(aic, words):
    table = pd.DataFrame({"aic": [100, aic]}, pd.Index(["autoregression", "basic"], name="model"))
    fit = xr.DataTree.from_dict({"comparison": table.astype(float).to_xarray()})
    fit.attrs = dict(start="2004-07-01", end="2004-12-30")
    assert words in _kp_fit_tables.answer(fit)


def test_answers_come_first_link_to_their_sections_and_stay_text():
    sections = [report.Section("A", []), report.Section("B", [], answers={"<i>Why?": "<b>So."})]
    opening = report.render("", "", sections).partition("<nav")[0]
    assert re.search(r'href="#part-2">&lt;i&gt;Why\?</a> &lt;b&gt;So\.', opening)
