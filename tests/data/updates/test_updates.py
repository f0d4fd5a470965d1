"""Downloads, against a server on this machine that misbehaves on request."""

import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from maunder import data
from maunder.errors import InputError, MaunderError


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("MAUNDER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    state = SimpleNamespace(status=200, body="", length=None, silent=False, paths=[])
    state.cache = tmp_path / "cache" / "data"
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.paths.append(self.path)
            if state.silent:
                finished.wait()
                return
            moved = state.status == 301
            self.send_response(200 if self.path == "/new" else state.status)
            if moved:
                self.send_header("Location", "/new")
            if state.length:
                self.send_header("Content-Length", str(state.length))
            self.end_headers()
            self.wfile.write(state.body.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        state.address = f"http://127.0.0.1:{http.server_port}"
        state.update = lambda name, **options: data.update({name: state.address}, **options)[0]
        yield state
        finished.set()
        http.shutdown()


@pytest.fixture
def later(days, gfz):
    """GFZ rows for days after the bundled record ends."""

    def text(start, count):
        rows = days[:count].set_axis(pd.date_range(start, periods=count, tz="UTC"))
        return gfz(rows, flag=0)

    return text


def test_a_download_extends_the_record(server, later, days):
    server.body = later("2025-07-21", 45)
    assert server.update("gfz").status == "updated"
    assert server.update("gfz").status == "unchanged"
    record = data.daily()
    assert str(record.index[-1].date()) == "2025-09-03"
    pd.testing.assert_frame_equal(record[: len(days)], days, check_freq=False)
    assert record.attrs["sources"] == ["the bundled record", "the gfz download"]
    assert str(data.monthly().index[-1].date()) == "2025-08-01"


FAULTS = {
    "connection was cut": lambda good: dict(body=good[:-200], length=len(good)),
    "status 503": lambda good: dict(status=503),
    "status 206": lambda good: dict(status=206),
    "HTML": lambda good: dict(body="<html><body>Maintenance</body></html>"),
    "empty": lambda good: dict(body=""),
    "shorter": lambda good: dict(body="".join(good.splitlines(keepends=True)[:-1])),
    "line 11": lambda good: dict(body=good[:-20]),
    "SILSO monthly": lambda good: dict(body="2026;01;2026.042;100.0;9.0;900;0\n"),
    "timed out": lambda good: dict(silent=True),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_leaves_the_cache_whole(server, later, fault):
    server.body = good = later("2025-07-21", 10)
    path = server.update("gfz").path
    vars(server).update(FAULTS[fault](good))
    result = server.update("gfz", timeout=0.2 if server.silent else 30)
    assert result.status == "failed"
    assert fault in result.message
    assert path.read_text() == good
    assert list(path.parent.iterdir()) == [path]


def test_the_nowcast_may_shrink_as_it_rolls_forward_but_not_go_back(server, later):
    statuses = []
    for start, count in [("2025-08-01", 10), ("2025-08-10", 5), ("2025-08-01", 12)]:
        server.body = later(start, count)
        statuses.append(server.update("gfz-nowcast").status)
    assert statuses == ["updated", "updated", "failed"]


@pytest.mark.parametrize(("status", "waiting"), [(200, "skipped"), (403, "failed")])
def test_celestrak_is_asked_once_in_three_hours(server, later, monkeypatch, status, waiting):
    server.body, server.status, now = later("2025-07-21", 10), status, time.time()
    server.update("celestrak")
    for hours, asked in [(0, 1), (2.9, 1), (3.1, 2)]:
        monkeypatch.setattr(time, "time", lambda hours=hours: now + 60 + 3600 * hours)
        result = server.update("celestrak")
        assert ("try again in" in result.message) == (asked == 1)
        assert asked == 2 or result.status == waiting
        assert len(server.paths) == asked


@pytest.mark.parametrize("fault", ["status 503", "HTML"])
def test_a_retry_after_a_failure_fails_too_and_says_why(server, maunder_error, fault):
    vars(server).update(FAULTS[fault](""))
    for _ in range(2):
        assert fault in maunder_error("data", "update", "--source", f"celestrak={server.address}")
    assert len(server.paths) == 1


def test_a_request_that_never_left_does_not_count(server):
    for _ in range(2):
        (result,) = data.update({"celestrak": "http://"})
        assert result.message.startswith("the server cannot be reached")


def test_only_celestraks_redirects_are_not_followed(server, later):
    server.body, server.status = later("2025-07-21", 10), 301
    result = server.update("celestrak")
    assert (result.status, server.paths) == ("failed", ["/"])
    assert "301 Moved Permanently, and points to /new" in result.message
    assert server.update("gfz").status == "updated"


def test_celestraks_whole_record_is_fetched_only_to_close_a_gap(server, later, set_clock):
    steps = [("2026-01", "2025-07-21"), ("2036-01", "2035-12-01"), ("2036-02", "2036-01-01")]
    for when, start in steps:
        set_clock(when)
        server.body = later(start, 10)
        (result,) = data.update({"celestrak": None}, mirror=server.address)
        assert result.status == "updated"
        os.utime(result.path, (time.time(), time.time()))
    assert server.paths == ["/SW-Last5Years.csv", "/SW-All.csv", "/SW-Last5Years.csv"]
    assert data.daily()["2035":]["kp_max"].count() == 20


def test_a_cache_that_cannot_be_written_is_named_and_celestrak_is_spared(server, later):
    server.body = later("2025-07-21", 10)
    server.cache.parent.touch()  # permissions do not bind the superuser
    for result in data.update(dict.fromkeys(["celestrak", "gfz"], server.address)):
        assert result.status == "failed"
        assert result.message.startswith(str(server.cache))
        assert "cannot be written" in result.message
    assert len(server.paths) == 1


def test_one_failed_write_does_not_stop_the_others(server, later):
    server.body = later("2025-07-21", 10)
    (blocked := server.cache / "Kp_ap_Ap_SN_F107_since_1932.txt").mkdir(parents=True)
    first, second = downloads = data.update(dict.fromkeys(["GFZ", "gfz-nowcast"], server.address))
    with pytest.raises(MaunderError, match=r"^gfz is not updated"):
        downloads.check()
    assert (first.status, second.status) == ("failed", "updated")
    assert f"{blocked} cannot be written" in first.message


def test_a_row_from_the_future_never_counts_and_blocks_nothing(server, later, set_clock):
    set_clock("2025-08-01 23:00")
    server.body = later("2025-07-21", 12) + later("2025-09-01", 1)
    path = server.update("gfz").path
    os.utime(path, (time.time(), time.time()))
    assert str(data.daily().index[-1].date()) == "2025-08-01"
    set_clock("2025-09-05")
    assert str(data.daily().index[-1].date()) == "2025-08-01"
    server.body = later("2025-07-21", 15)
    assert server.update("gfz").status == "updated"
    assert str(data.daily().index[-1].date()) == "2025-08-04"


HARMS = {
    "zeros": lambda rows: rows.assign(**dict.fromkeys(rows.select_dtypes(float), 0.0)),
    "tripled sunspots": lambda rows: rows.assign(sunspots=3 * rows["sunspots"]),
    "tripled flux": lambda rows: rows.assign(flux=3 * rows["flux"]),
    "Kp all 9": lambda rows: rows.assign(**{f"kp_{i}": 9.0 for i in range(1, 9)}),
    "another year's": lambda rows: rows.set_axis(rows.index - pd.DateOffset(years=1)),
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_download_that_contradicts_definitive_values_is_refused(server, gfz, days, harm):
    good = days["2001-01":"2001-06"]
    server.body = gfz(good) + gfz(HARMS[harm](days["2003-10-10":"2003-11-10"]))
    result = server.update("gfz")
    assert result.status == "failed"
    assert "contradicts definitive values in the bundled record" in result.message
    result.path.parent.mkdir(parents=True)
    result.path.write_text(server.body)  # as a cache may hold one already
    pd.testing.assert_frame_equal(data.daily(), days)


@pytest.mark.parametrize("factor", [0, 3])
def test_monthly_numbers_that_contradict_the_record_are_refused(server, silso, months, factor):
    server.body = silso(months["1990":].assign(sunspots=factor * months["sunspots"]))
    assert "contradicts" in server.update("silso").message


def test_revisions_are_no_contradiction(server, silso, months):
    revised = months["1990":].copy()
    revised.loc["2000-03", "sunspots"] += 80
    revised.loc["2024":, "sunspots"] += 4
    server.body = silso(revised)
    assert server.update("silso").status == "updated"
    np.testing.assert_allclose(data.monthly().loc["1990":, "sunspots"], revised["sunspots"])


def test_days_past_the_bundled_record_are_checked_too(server, gfz, days):
    rows = days.loc["2003-10"].set_axis(pd.date_range("2025-08-01", periods=31))
    for harm in ("zeros", "Kp all 9"):
        server.body = gfz(HARMS[harm](rows), flag=0)
        assert "longer than it ever has" in server.update("gfz-nowcast").message
    server.body = gfz(rows)
    path = server.update("gfz").path
    server.body = gfz(HARMS["tripled sunspots"](rows))
    for name in ("gfz", "gfz-nowcast"):
        assert f"contradicts definitive values in {path}" in server.update(name).message


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("celestrak", "SW-Last5Years.txt"),
        ("celestrak", "SW-Last5Years.csv"),
        ("gfz-nowcast", "Kp_ap_Ap_SN_F107_nowcast.txt"),
        ("rtsw-mag", "rtsw_mag_1m_2026-10.json"),
        ("rtsw-wind", "rtsw_wind_1m_2026-10.json"),
        ("silso", "SN_m_tot_V2.0_2025.csv"),
        ("swpc", "3-day-geomag-forecast_2026-10.txt"),
    ],
)
def test_the_providers_real_files_are_accepted(server, samples, source, name):
    server.body = (samples / "formats" / name).read_text()
    assert server.update(source).status == "updated"


def test_a_damaged_cache_is_left_out_and_then_replaced(server, later, days):
    server.body = later("2025-07-21", 10)
    server.update("gfz").path.write_text("rubbish")
    record = data.daily()
    assert len(record) == len(days)
    assert "maunder data update" in record.attrs["notes"][0]
    assert server.update("gfz").status == "updated"


def test_the_command_goes_on_past_a_failure_and_reports_it(server, later, maunder_error):
    server.body = later("2025-07-21", 10)
    message = maunder_error("data", "update", "--mirror", server.address)
    assert len(server.paths) == 7
    assert "/SW-Last5Years.csv" in server.paths
    assert "silso is not updated" in message
    assert "gfz is not" not in message


def test_the_command_takes_one_source_at_an_address(server, later, maunder_json):
    server.body = later("2025-07-21", 10)
    result = maunder_json("data", "update", "--source", f"gfz={server.address}/kp?a=b")
    assert result["sources"]["gfz"]["status"] == "updated"
    assert server.paths == ["/kp?a=b"]


def test_refresh_asks_only_for_what_is_stale_and_names_what_it_lacks(server, later):
    server.body = later("2025-07-21", 10)
    notes = data.refresh(monthly=True, mirror=server.address)
    assert [(note.kind, note.facts["source"]) for note in notes] == [("not_updated", "silso")]
    for minutes, asked in [(5, []), (20, ["/Kp_ap_Ap_SN_F107_nowcast.txt"])]:
        for path in server.cache.iterdir():
            os.utime(path, (time.time() - 60 * minutes,) * 2)
        server.paths.clear()
        data.refresh(monthly=True, mirror=server.address)
        assert server.paths == ["/SN_m_tot_V2.0.csv", *asked]


def test_the_real_time_hours_outlast_the_file_that_showed_them(server, rtsw, set_clock):
    set_clock("2025-08-03")
    server.body = rtsw("2025-08-01 00:00", np.arange(150) / 10)
    assert server.update("rtsw-mag").message == "runs to 2025-08-01 02:29 UTC"
    server.body = rtsw("2025-08-01 01:40", np.arange(100, 240) / 10)
    assert server.update("rtsw-mag").status == "updated"
    wind = data.wind(data.daily(nowcast=True))
    assert wind.index[0] == pd.Timestamp("2025-08-01 01:00Z")
    np.testing.assert_allclose(wind["bz"], [2.95, 8.95, 14.95, 20.95])
    earlier = data.wind(data.daily(nowcast=True, as_of="2025-08-01T03:10"))
    np.testing.assert_allclose(earlier["bz"], [2.95, 8.95, 14.95, 18.45])
    assert "bz" not in data.daily()

    server.body = rtsw("2025-08-01 01:00", [1, 2])
    assert "older than the cached copy" in server.update("rtsw-mag").message
    assert "not rtsw_wind_1m.json" in server.update("rtsw-wind").message


def test_update_gives_a_forecast_the_wind_and_noaa_and_names_the_rest(
    server, rtsw, set_clock, maunder_json, monkeypatch
):
    set_clock("2025-07-21 01:30")
    rows = [f"{3 * n:02}-{3 * (n + 1) % 24:02}UT  2.00  7.33  {n}.00" for n in range(8)]
    server.body = "\n".join([":Issued: 2025 Jul 20 2205 UTC", "  Jul 21  Jul 22  Jul 23", *rows])
    assert server.update("swpc").status == "updated"
    assert data.current_official("2025-07-20T22:00") is data.current_official("2025-07-23") is None
    server.body = rtsw("2025-07-21 00:00", np.full(90, -20))
    monkeypatch.setenv("MAUNDER_MIRROR", server.address)
    result = maunder_json("kp", "forecast", "--update")
    lacking = [n["facts"]["source"] for n in result["note_records"] if n["kind"] == "not_updated"]
    assert lacking == ["silso", "gfz", "gfz-nowcast", "celestrak", "rtsw-wind", "swpc"]
    assert (result["origin"], result["wind_to"]) == ("2025-07-21T01:30Z", "2025-07-21T03:00Z")
    assert [slot["official"] for slot in result["slots"][16:]] == list(range(8))
    before = maunder_json("kp", "forecast", "--as-of", "2025-07-20", "--days", 1)
    assert result["slots"][1]["mean"] > before["slots"][1]["mean"] + 1


def test_mistakes_are_refused_before_any_request(server):
    with pytest.raises(InputError, match="not a source"):
        data.update({"gfz": server.address, "nasa": server.address})
    with pytest.raises(InputError, match="http"):
        data.update({"gfz": server.address, "silso": "sunspots.csv"})
    assert server.paths == []
