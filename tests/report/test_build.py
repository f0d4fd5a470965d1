"""Saving, resuming and publishing, with cheap parts in place of the analyses."""

import html
import json
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

import pandas as pd
import pytest
import xarray as xr

from maunder import data, report, results
from maunder.cli import main
from maunder.errors import InputError
from maunder.report import _build, _worker


class Parts:
    def __init__(self):
        self.computed, self.errors = [], {}

    def __call__(self, frames, effort, seed, now):
        (window, daily, monthly), settings = frames, dict(effort=effort, seed=seed)
        return {
            name: _build.Part(
                name, self.compute(name), [frame], settings, section, name == "outlook"
            )
            for name, frame in dict(outlook=daily, first=window, second=monthly).items()
        }

    def compute(self, name):
        def run(frame, *, effort, seed, progress):
            if name in self.errors:
                raise self.errors[name]
            self.computed.append(name)
            return xr.DataTree(xr.Dataset(attrs=dict(name=name, seed=seed)))

        return run


def section(result, today=None):
    return report.Section(result.attrs["name"], [], f"Seed {result.attrs['seed']}.")


@pytest.fixture
def parts(monkeypatch):
    monkeypatch.setattr(_build, "parts_of", cheap := Parts())
    monkeypatch.setattr(_build, "_release_memory", lambda: None)  # other tests share compiled code
    return cheap


def frame(value=1.0, source="file.csv"):
    table = pd.DataFrame({"sunspots": value}, pd.date_range("2000-01-01", periods=3, tz="UTC"))
    table.attrs = dict(sources=[source], notes=[f"{source} has a gap."])
    return table


def build(folder, window=None, **settings):
    return report.build(folder, frame() if window is None else window, frame(), frame(), **settings)


def published(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_page_opens_with_the_outlook_and_has_its_results_beside_it(parts, tmp_path):
    page = build(tmp_path, seed=7).read_text(encoding="utf-8")
    assert page.index("<h2>outlook") < page.index("<h2>first") < page.index("WDC-SILSO")
    assert "with seed 7" in page
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"index.html", "outlook.nc", "first.nc", "second.nc", ".maunder-lock"}


def test_an_interrupted_run_leaves_the_earlier_report_whole_and_resumes(parts, tmp_path):
    build(tmp_path, seed=0)
    before = published(tmp_path)
    parts.errors["first"] = KeyboardInterrupt
    with pytest.raises(KeyboardInterrupt):
        build(tmp_path, seed=1)
    assert published(tmp_path) == before
    parts.errors, parts.computed = {}, []
    build(tmp_path, seed=1)
    assert parts.computed == ["first", "outlook"]
    assert {results.load(file).attrs["seed"] for file in tmp_path.glob("*.nc")} == {1}


@pytest.mark.parametrize(
    ("change", "again"),
    [({}, 0), (dict(seed=1), 3), (dict(effort="quick"), 3), (dict(window=frame(2.0)), 1)],
)
def test_only_parts_from_the_same_data_and_settings_are_reused(parts, tmp_path, change, again):
    build(tmp_path)
    build(tmp_path, **change)
    assert len(parts.computed) == 3 + again


def test_parts_that_are_damaged_or_from_other_code_are_made_anew(parts, tmp_path, monkeypatch):
    build(tmp_path)
    (tmp_path / "first.nc").write_bytes(b"cut short")
    build(tmp_path)
    assert parts.computed[3:] == ["first"]
    monkeypatch.setattr("maunder.cache._SOFTWARE", "after a git pull")
    build(tmp_path)
    assert len(parts.computed) == 7


def test_a_part_is_made_anew_when_the_record_that_completes_its_data_changes(monkeypatch, tmp_path):
    def compute(frame, **settings):
        computed.append(frame.attrs["sources"][0])
        return xr.DataTree(xr.Dataset(attrs=dict(name="part", seed=0)))

    for name in ("kp.fit", "cycle.forecast", "cycle.study", "drag.forecast"):
        monkeypatch.setattr(f"maunder.{name}", compute)
    monkeypatch.setattr("maunder.report._kp_outlook.forecast", compute)
    monkeypatch.setattr(_worker, "has_room", lambda: False)
    monkeypatch.setattr(data, "moment", lambda _: pd.Timestamp("2025-01-01 12:30Z"))
    for name in ("_kp_outlook", "_kp_fit", "_cycle_outlook", "_cycle_study", "_drag_outlook"):
        monkeypatch.setattr(f"maunder.report.{name}.section", section)
    monkeypatch.setattr(_build, "_release_memory", lambda: None)
    frames = [frame(source=name) for name in ("window", "daily", "monthly")]
    computed = []
    report.build(tmp_path, *frames)
    for kind, again in (("daily", ["daily"] * 2), ("monthly", ["monthly"] * 2 + ["daily"])):
        computed.clear()
        monkeypatch.setattr(data, kind, frame)
        report.build(tmp_path, *frames)
        assert computed == again


def test_a_second_report_into_one_folder_waits_for_the_first(parts, tmp_path, monkeypatch):
    drawing, go_on, page_of = Event(), Event(), _build.page_of

    def slow_at_first(*arguments):
        if not drawing.is_set():
            drawing.set()
            go_on.wait(60)
        return page_of(*arguments)

    monkeypatch.setattr(_build, "page_of", slow_at_first)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(build, tmp_path, seed=1)
        drawing.wait(60)
        second = pool.submit(build, tmp_path, seed=2)
        overtook = wait([second], timeout=1).done
        go_on.set()
    assert not overtook
    assert first.result() == second.result()
    assert "with seed 2" in second.result().read_text(encoding="utf-8")
    assert {results.load(file).attrs["seed"] for file in tmp_path.glob("*.nc")} == {2}


def test_an_outlook_that_the_data_cannot_support_is_left_out_with_the_reason(parts, tmp_path):
    build(tmp_path)
    parts.errors["outlook"] = InputError("the record is too short")
    assert "because the record is too short" in build(tmp_path, seed=1).read_text(encoding="utf-8")
    assert not (tmp_path / "outlook.nc").exists()


def test_a_part_is_given_those_that_it_uses_and_is_left_out_with_them(parts, tmp_path, monkeypatch):
    def compute(frame, *, basis, progress):
        return xr.DataTree(xr.Dataset(attrs=dict(name=f"upon {basis.attrs['name']}", seed=0)))

    extra = _build.Part("extra", compute, [frame()], {}, section, True, dict(basis="outlook"))
    monkeypatch.setattr(_build, "parts_of", lambda *given: parts(*given) | dict(extra=extra))
    assert "<h2>upon outlook" in build(tmp_path).read_text(encoding="utf-8")
    parts.errors["outlook"] = InputError("the record is too short")
    assert "it rests on the outlook" in build(tmp_path, seed=1).read_text(encoding="utf-8")


def test_users_text_stays_text(parts, tmp_path):
    name = "<script>alert(1)</script>{{ 6 * 7 }}.csv"
    page = build(tmp_path, frame(source=name)).read_text(encoding="utf-8")
    assert "<script" not in page
    assert page.count(html.escape(name)) == 2


def test_daily_and_monthly_files_each_go_to_their_analysis(monkeypatch, capsys, tmp_path):
    given = []
    monkeypatch.setattr(report, "build", lambda *args, **settings: given.extend(args) or tmp_path)
    data.monthly().loc[:"2020-06", "sunspots"].to_csv(months := tmp_path / "months.csv")
    old_scale = data.daily().loc["2004", ["kp_max", "sunspots"]] * [1, 0.6]
    old_scale.to_csv(days := tmp_path / "days.csv")
    assert main(["report", "--data", str(months), "--data", str(days), "--json"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["page"] == str(tmp_path.resolve())
    assert printed.err.count("on the old version 1 scale") == 1
    _, window, daily, monthly = given
    assert (len(window), window.attrs["sunspot_scale"], daily.attrs["sunspot_scale"]) == (183, 1, 2)
    assert monthly.index[-1].year == 2020


def test_a_file_of_wind_goes_to_the_outlook_and_leaves_the_fit_the_record(tmp_path):
    (file := tmp_path / "wind.csv").write_text("when,bz,speed\n2025-07-20T10:00,-9,600\n")
    window, daily, _ = report.read([file], columns=data.Columns(date="when"))
    assert window.attrs["sources"] == data.daily().attrs["sources"]
    assert data.wind(daily)["bz"].tolist() == [-9]


def test_mistakes_are_refused_before_any_work(maunder_error, tmp_path):
    (file := tmp_path / "file").touch()
    assert "Only directory is allowed" in maunder_error("report", "--out", file)
    assert "1957-10-01" in maunder_error(
        "report", "--out", tmp_path / "new", "--start", "1900-01-01"
    )
    assert not (tmp_path / "new").exists()
