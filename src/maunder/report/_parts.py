"""What the report is made of: its data, and each analysis with the section that shows it."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from os import PathLike
from types import MappingProxyType
from typing import NamedTuple

import pandas as pd
import xarray as xr

from maunder import cycle, data, drag, kp
from maunder.report import _cycle_outlook, _cycle_study, _drag_outlook, _kp_fit, _kp_outlook
from maunder.report._blocks import Section

type Frames = Sequence[pd.DataFrame]

_BY_NAME = data.Columns()


class Part(NamedTuple):
    """A result, `compute(frames[0], **settings)`, and the section it gives.

    Further `frames` are what else `compute` may draw on, where the first is short or has gaps.
    Data that cannot support a part are an error, but an `outlook` is left out with the reason.
    `uses` names the parts whose results `compute` is also given, by keyword. They must rest on
    no other frames and settings than this part's.
    """

    title: str
    compute: Callable[..., xr.DataTree]
    frames: Frames
    settings: Mapping[str, object]
    section: Callable[[xr.DataTree], Section]
    outlook: bool = False
    uses: Mapping[str, str] = MappingProxyType({})


def parts_of(frames: Frames, effort: str, seed: int, today: date) -> dict[str, Part]:
    """By the names of their files, in the order of the page. `frames` are those of `build`."""
    window, daily, monthly = frames
    days, months = (daily, data.daily()), (monthly, data.monthly())
    analysis, seeded = dict(effort=effort, seed=seed), dict(seed=seed)
    coming_days = dict(as_of=today - timedelta(days=1), days=27, seed=seed)
    return dict(
        kp_outlook=Part(
            "Kp and aurora outlook", kp.forecast, days, coming_days, _kp_outlook.section, True
        ),
        cycle_outlook=Part(
            "Sunspot cycle outlook", cycle.forecast, months, seeded, _cycle_outlook.section, True
        ),
        drag_outlook=Part(
            "Satellite drag outlook",
            drag.forecast,
            (*days, *months),
            coming_days | dict(days=90, paths=20),
            _drag_outlook.section,
            True,
            dict(kp_forecast="kp_outlook", cycle_forecast="cycle_outlook"),
        ),
        kp_fit=Part("Compartment model of Kp", kp.fit, [window], analysis, _kp_fit.section),
        cycle_study=Part(
            "Study of 1924 to 1964", cycle.study, months, analysis, _cycle_study.section
        ),
    )


def read(files: Sequence[str | PathLike[str]] = (), *, columns: data.Columns = _BY_NAME) -> Frames:
    """The days to take a window from, the days to forecast from, and the months, for `build`.

    Daily files give the first two and other files the last. The record serves where there are none.
    """
    daily = [file for file in files if data.read(file, columns=columns).attrs["kind"] == "daily"]
    other = [file for file in files if file not in daily]
    by_day, by_month = (columns if some or not files else _BY_NAME for some in (daily, other))
    return (
        data.daily(daily, need=kp.compartment.NEEDS, columns=by_day),
        data.daily(daily, **kp.FORECAST_DATA, columns=by_day),
        data.monthly(other, columns=by_month),
    )
