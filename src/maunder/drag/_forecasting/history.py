"""What a forecast may know: days and months of flux, ap and sunspots."""

import numpy as np
import pandas as pd

from maunder import data
from maunder.drag._indices import DAY, LEAST_FLUX, SLOTS, ap_of, nearness
from maunder.errors import InputError
from maunder.notes import Note

FEWEST_YEARS = 12  # a whole cycle, with the half-years that its smoothing takes
_KP = [name.replace("ap", "kp") for name in SLOTS]
_COLUMNS = ["kp_max", *_KP, "ap", *SLOTS, "sunspots", "flux", "flux_adjusted"]
_BURST = 1.3  # up to 2008, no lasting rise of the flux was by over 1.26 times in a day
_FEWEST_DAYS = 20  # for a month's mean


def completed(frame: pd.DataFrame) -> pd.DataFrame:
    """A table from `data.daily`, with the record's values where it has none, up to its last Kp."""
    if not (
        isinstance(frame, pd.DataFrame)
        and isinstance(frame.index, pd.DatetimeIndex)
        and frame.index.tz is not None
        and {"kp_max", "flux"} <= set(frame.columns)
        and frame["kp_max"].count()
    ):
        raise InputError("flux and Ap are forecast from the table that data.daily() returns")
    if frame.attrs.get("sunspot_scale") == 1:
        frame = frame.assign(sunspots=np.nan)
    record = data.daily()
    # Not an unfinished day, of which the record may know the rest.
    last = frame["kp_max"].last_valid_index()
    own, known = _derived(frame), _derived(record.loc[:last])
    # The rest, such as the solar wind, is for the Kp forecast.
    rest = frame.select_dtypes(float).drop(columns=own.columns, errors="ignore")
    whole = own.combine_first(known).asfreq("D").join(rest)
    notes, sources = (list(frame.attrs.get(name, ())) for name in ("notes", "sources"))
    needed = ["ap", "flux"]
    if days := (whole[needed].count() - own[needed].count()).max():
        lenders = record.attrs["sources"]
        text = f"Flux or Ap on {days:,} days that the data lack is from {' and '.join(lenders)}."
        notes, sources = [*notes, Note("lengthened", text, count=days)], sources + lenders
    whole.attrs = dict(sunspot_scale=2, notes=notes, sources=list(dict.fromkeys(sources)))
    return whole


def _derived(frame: pd.DataFrame) -> pd.DataFrame:
    """With ap from Kp, and each flux from the other, where only the one is given."""
    table = frame.reindex(columns=_COLUMNS).astype(float)
    table.attrs = {}
    table[SLOTS] = np.where(table[SLOTS].isna(), ap_of(table[_KP]), table[SLOTS])
    near = nearness(table.index.tz_localize(None))
    return table.fillna(
        {
            "ap": table[SLOTS].mean(axis=1, skipna=False).round(),
            "flux": table["flux_adjusted"] * near,
            "flux_adjusted": table["flux"] / near,
        }
    )


def days_up_to(whole: pd.DataFrame, day: pd.Timestamp) -> pd.DataFrame:
    """The days of a `completed` table, without a time zone, to the last with Ap by `day`.

    `steady` is the adjusted flux without its radio bursts.
    """
    days = whole.loc[:day, _COLUMNS].tz_localize(None).rename_axis(None)
    if (count := days[["ap", "flux"]].count().min()) < 365 * FEWEST_YEARS:
        raise InputError(
            f"a drag forecast learns from at least {FEWEST_YEARS} years of flux and Ap, but there "
            f"are {count / 365:.1f} by {day.date()}"
        )
    days = days.loc[days["flux"].first_valid_index() : days["ap"].last_valid_index()]
    days.attrs = {}
    return days.assign(steady=_without_bursts(days["flux_adjusted"]))


def _without_bursts(flux: pd.Series) -> pd.Series:
    """A burst is known on its own day, by how far it exceeds the three readings before it."""
    readings = flux.dropna().clip(lower=LEAST_FLUX)
    # The second pass finds a burst that an earlier one hid.
    for _ in range(2):
        readings = readings.mask(readings > _BURST * readings.rolling(3).max().shift()).ffill()
    return readings.reindex(flux.index)


def months_of(days: pd.DataFrame) -> pd.DataFrame:
    """Each whole month's mean `ap` and `steady` flux, and that as the observed `flux`."""
    table = days[["ap", "steady"]].assign(flux=days["steady"] * nearness(days.index))
    months = table.resample("MS")
    means = months.mean().where(months.count() >= _FEWEST_DAYS)
    return means[: last_whole_month(days.index[-1])]


def last_whole_month(day: pd.Timestamp) -> pd.Timestamp:
    return (day + DAY).replace(day=1) - pd.DateOffset(months=1)


def sunspot_months(whole: pd.DataFrame) -> pd.DataFrame:
    """The monthly record, carried on by the means of any later whole months of a daily table."""
    record, months = data.monthly(), whole["sunspots"].resample("MS")
    means = months.mean().where(lambda mean: months.count() == mean.index.days_in_month)
    if (later := means[means.index > record.index[-1]].dropna()).empty:
        return record
    later = pd.DataFrame(
        {"sunspots": later, "decimal_year": later.index.year + (later.index.month - 0.5) / 12}
    )
    longer = pd.concat([record, later]).asfreq("MS")
    longer.attrs = record.attrs
    return longer
