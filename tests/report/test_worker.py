"""The second process: it saves time, and changes nothing else."""

import os
import subprocess
import sys
import time
from functools import partial

import pandas as pd
import pytest

from maunder import report
from maunder.errors import InputError
from maunder.report import _build, _worker

# A part's function must be one that another process can import.
PARTS = r"""
import os, sys
import xarray as xr
from maunder import errors, report

def compute(frame, *, seed, progress):
    if seed:
        raise errors.InputError("the window is too short")
    print("\r50% \N{FULL BLOCK}", file=sys.stderr)
    return xr.DataTree(xr.Dataset(attrs=dict(pid=os.getpid())))

def section(result):
    return report.Section("Fit", [], f"By process {result.attrs['pid']}.")
"""


@pytest.fixture
def build(monkeypatch, tmp_path):
    (tmp_path / "cheap_parts.py").write_text(PARTS, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    import cheap_parts

    def parts_of(frames, effort, seed, now):
        made = cheap_parts.compute, frames[:1], dict(seed=seed), cheap_parts.section
        return dict(fit=_build.Part("Fit", *made, apart=True))

    monkeypatch.setattr(_build, "parts_of", parts_of)
    monkeypatch.setattr(_build, "_release_memory", lambda: None)
    monkeypatch.setattr(_worker, "has_room", lambda: True)
    frame = pd.DataFrame({"sunspots": 1.0}, pd.date_range("2000-01-01", periods=3, tz="UTC"))
    frame.attrs = dict(sources=["file.csv"], notes=[])
    return partial(report.build, tmp_path / "report", frame, frame, frame)


def test_a_part_made_apart_is_published_with_its_progress_and_reused(build, capsys, monkeypatch):
    page = build().read_text(encoding="utf-8")
    assert "By process" in page
    assert f"By process {os.getpid()}." not in page
    assert capsys.readouterr().err == "\r50% \N{FULL BLOCK}\n"
    monkeypatch.setattr(_worker, "Worker", None)
    assert f"By process {os.getpid()}." not in build().read_text(encoding="utf-8")


def test_if_the_second_process_fails_the_first_makes_the_part_or_names_why_not(build, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", partial(failing, subprocess.Popen))
    assert f"By process {os.getpid()}." in build().read_text(encoding="utf-8")
    with pytest.raises(InputError, match="too short"):
        build(seed=1)


def failing(popen, command, **options):
    return popen([sys.executable, "-c", "raise SystemExit(9)"], **options)


def test_an_interruption_stops_the_second_process():
    with pytest.raises(KeyboardInterrupt), _worker.Worker(partial(time.sleep, 600)) as worker:
        raise KeyboardInterrupt
    assert worker.done()
