"""What the report is made of: its data, and each analysis with the section that shows it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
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
    `uses` names the parts whose results `compute` is also given, by keyword. A part that is made
    `apart` goes to a second process where there are cores for one, and uses no other.
    """

    title: str
    compute: Callable[..., xr.DataTree]
    frames: Frames
    settings: Mapping[str, object]
    section: Callable[[xr.DataTree], Section]
    outlook: bool = False
    uses: Mapping[str, str] = MappingProxyType({})
    apart: bool = False


def parts_of(frames: Frames, effort: str, seed: int, now: pd.Timestamp) -> dict[str, Part]:
    """By the names of their files, in the order of the page. `frames` are those of `build`."""
    window, daily, monthly = frames
    days, months = (daily, data.daily()), (monthly, data.monthly())
    analysis = dict(effort=effort, seed=seed)
    official = data.current_official(now)
    coming = dict(as_of=_origin(now, daily, official), seed=seed)
    return dict(
        kp_outlook=Part(
            "Kp and aurora outlook",
            _kp_outlook.forecast,
            days,
            coming | dict(days=27, official=official),
            _kp_outlook.section,
            True,
        ),
        cycle_outlook=Part(
            "Sunspot cycle outlook",
            cycle.forecast,
            months,
            dict(seed=seed),
            partial(_cycle_outlook.section, today=now.date()),
            True,
        ),
        drag_outlook=Part(
            "Satellite drag outlook",
            drag.forecast,
            (*days, *months),
            coming | dict(days=90, paths=20),
            _drag_outlook.section,
            True,
            dict(kp_forecast="kp_outlook", cycle_forecast="cycle_outlook"),
        ),
        kp_fit=Part(
            "Compartment model of Kp", kp.fit, [window], analysis, _kp_fit.section, apart=True
        ),
        cycle_study=Part(
            "Study of 1924 to 1964", cycle.study, months, analysis, _cycle_study.section
        ),
    )


def _origin(now: pd.Timestamp, daily: pd.DataFrame, official: pd.Series | None) -> pd.Timestamp:
    """The earliest moment whose forecast is that of `now`, so that a second run can reuse it."""
    news = [daily.attrs.get("measured_to"), None if official is None else official.attrs["issued"]]
    return max(time for time in [now.floor("h"), *map(pd.Timestamp, news)] if time <= now)


def read(files: Sequence[str | PathLike[str]] = (), *, columns: data.Columns = _BY_NAME) -> Frames:
    """Read the tables that `build` needs, as the command's `--data` does.

    Args:
        files: Daily files give the first two tables, but those of solar wind or flux alone only the
            second. Other files give the last. The record serves where there are none.
        columns: Which columns to read, in tables of your own.

    Returns:
        The days to take a window from, the days to forecast from, and the months.
    """
    tables = {file: data.read(file, columns=columns) for file in files}
    daily = [file for file, table in tables.items() if table.attrs["kind"] == "daily"]
    fitted = [file for file in daily if tables[file].filter(kp.compartment.NEEDS).count().any()]
    other = [file for file in tables if file not in daily]

    def columns_of(some: list) -> data.Columns:
        """The record has none to choose, which is a mistake only if there are no files at all."""
        return columns if some or not files else _BY_NAME

    return (
        data.daily(fitted, need=kp.compartment.NEEDS, columns=columns_of(fitted)),
        data.daily(daily, **kp.FORECAST_DATA, columns=columns_of(daily)),
        data.monthly(other, columns=columns_of(other)),
    )
