"""A forecast as the files that orbit tools read."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from maunder import results
from maunder.drag._files import celestrak, msafe
from maunder.drag._indices import SLOTS, nearness
from maunder.errors import InputError
from maunder.files import replacing

FORMATS = ("celestrak-csv", "celestrak-txt", "msafe", "netcdf")
"""The names of the formats that `write` takes."""
FEWEST_PATHS = 100  # for a percentile
_BY_SUFFIX = {".csv": "celestrak-csv", ".txt": "celestrak-txt", ".nc": "netcdf"}
_DAILY = FORMATS[:2]
_HALF_YEAR = 182


def file_format(
    file: str | PathLike[str],
    format: str | None = None,
    *,
    percentile: float | None = None,
    each_path: bool = False,
    paths: int = FEWEST_PATHS,
) -> str:
    """Check the arguments of `write` before there is a forecast, and refuse what it would.

    Args:
        file: The name to write to.
        format: One of `FORMATS`. By default the suffix decides: .csv, .txt or .nc.
        percentile: From 1 to 99: a CelesTrak file then holds that level of lasting activity, in
            place of the mean.
        each_path: Whether to write a CelesTrak file for each path, numbered from 0 before the
            suffix.
        paths: How many the forecast will have.

    Returns:
        The format that `write` would use.
    """
    if not (format := format or _BY_SUFFIX.get(Path(file).suffix.lower())):
        raise InputError(f"the name {file} does not tell the format; give {', '.join(FORMATS)}")
    if format not in FORMATS:
        raise InputError(f"the format must be one of {', '.join(FORMATS)}, not {format!r}")
    if percentile is not None and each_path:
        raise InputError("a file holds a percentile or a path, not both")
    if (percentile is not None or each_path) and format not in _DAILY:
        held = "three percentiles" if format == "msafe" else "every path and five percentiles"
        raise InputError(f"the {format} format holds {held}; the CelesTrak formats hold one curve")
    if percentile is not None and not 1 <= percentile <= 99:
        raise InputError(f"the percentile must be from 1 to 99, not {percentile:g}")
    if percentile is not None and paths < FEWEST_PATHS:
        raise InputError(f"a percentile needs at least {FEWEST_PATHS} paths, not {paths}")
    return format


def write(
    result: xr.DataTree,
    file: str | PathLike[str],
    format: str | None = None,
    *,
    percentile: float | None = None,
    each_path: bool = False,
) -> list[Path]:
    """Write a forecast as a file that orbit tools read.

    The CelesTrak formats hold the observed record and then one curve, by default the mean.

    Args:
        result: From `forecast`.
        file: The name to write to.
        format: One of `FORMATS`. By default the suffix decides: .csv, .txt or .nc.
        percentile: From 1 to 99: a CelesTrak file then holds that level of lasting activity, in
            place of the mean.
        each_path: Whether to write a CelesTrak file for each path, numbered from 0 before the
            suffix.

    Returns:
        The files that were written.
    """
    file, count = Path(file), result["posterior_predictive"].sizes["draw"]
    format = file_format(file, format, percentile=percentile, each_path=each_path, paths=count)
    if format == "netcdf":
        results.save(result, file)
        return [file]
    if format == "msafe":
        months = [result[name].to_dataset() for name in ("margins/months", "months")]
        return [_save(msafe.write(xr.concat(months, "month")), file)]
    observed = result["observed_data"].to_dataset().to_dataframe()
    writer = celestrak.Writer(observed, text=format == "celestrak-txt")
    if not each_path:
        what = "the mean" if percentile is None else f"percentile {percentile:g}"
        return [_save(writer.lines(_curve(result, percentile), what), file)]
    digits = len(str(count - 1))
    return [
        _save(writer.lines(path, f"path {at}"), file.with_stem(f"{file.stem}-{at:0{digits}}"))
        for at, path in enumerate(_paths(result))
    ]


def _save(lines: list[str], file: Path) -> Path:
    with replacing(file) as scratch:
        scratch.write_text("\n".join([*lines, ""]), encoding="ascii", newline="\n")
    return file


def _joined(result: xr.DataTree, name: str) -> xr.DataArray:
    """A variable's paths over the forecast and its margins."""
    parts = [result[group].dataset[name][0] for group in ("posterior_predictive", "margins/paths")]
    return xr.concat(parts, parts[0].dims[-1]).sortby(parts[0].dims[-1])


def _paths(result: xr.DataTree) -> Iterator[pd.DataFrame]:
    daily = {name: _joined(result, name) for name in ("flux", "flux_adjusted", "ap", "sunspots")}
    for at, slots in enumerate(_joined(result, "ap_3h").to_numpy()):
        table = pd.DataFrame({name: values[at].to_series() for name, values in daily.items()})
        table[SLOTS] = slots.reshape(-1, len(SLOTS))
        yield table


def _curve(result: xr.DataTree, percentile: float | None) -> pd.DataFrame:
    """The mean, or the mean raised or lowered to a percentile of lasting activity.

    Each day's own percentile would be a storm that never ends. So it is that of the paths' mean
    about the day, over a span that grows from the first day alone to a year.
    """
    table = result["margins/mean"].to_dataset().to_dataframe()
    if percentile is not None:
        day = np.arange(len(table))
        half = np.minimum(day // 2, _HALF_YEAR)
        first, after = day - half, np.minimum(day + half + 1, len(day))
        for name in ("flux", "ap", "sunspots"):
            totals = np.pad(_joined(result, name).to_numpy().cumsum(1, float), ((0, 0), (1, 0)))
            sums = totals[:, after] - totals[:, first]
            table[name] *= np.percentile(sums, percentile, 0) / np.maximum(sums.mean(0), 1e-9)
    table["flux_adjusted"] = table["flux"] / nearness(table.index)
    return table.assign(**dict.fromkeys(SLOTS, table["ap"]))
