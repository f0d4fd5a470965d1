"""Downloads, against a server on this machine that misbehaves on request."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pandas as pd
import pytest

from maunder import data
from maunder.errors import InputError


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("MAUNDER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    state = SimpleNamespace(status=200, body="", length=None, silent=False, paths=[])
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.paths.append(self.path)
            if state.silent:
                finished.wait()
                return
            self.send_response(state.status)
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


@pytest.mark.parametrize("status", [200, 403])
def test_celestrak_is_asked_once_in_three_hours(server, later, monkeypatch, status):
    server.body, server.status, now = later("2025-07-21", 10), status, time.time()
    server.update("celestrak")
    for hours, asked in [(0, 1), (2.9, 1), (3.1, 2)]:
        monkeypatch.setattr(time, "time", lambda hours=hours: now + 60 + 3600 * hours)
        assert (server.update("celestrak").status == "skipped") == (asked == 1)
        assert len(server.paths) == asked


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
    assert len(server.paths) == 5
    assert "/SW-All.csv" in server.paths
    assert "silso is not updated" in message
    assert "gfz is not" not in message


def test_the_command_takes_one_source_at_an_address(server, later, maunder_json):
    server.body = later("2025-07-21", 10)
    result = maunder_json("data", "update", "--source", f"gfz={server.address}/kp?a=b")
    assert result["sources"]["gfz"]["status"] == "updated"
    assert server.paths == ["/kp?a=b"]


def test_mistakes_are_refused_before_any_request(server):
    with pytest.raises(InputError, match="not a source"):
        data.update({"gfz": server.address, "nasa": server.address})
    with pytest.raises(InputError, match="http"):
        data.update({"gfz": server.address, "silso": "sunspots.csv"})
    assert server.paths == []
