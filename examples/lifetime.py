"""How long does a CubeSat stay up? The drag forecast's paths, through NRLMSIS, to a distribution.

pip install pymsis
python examples/lifetime.py

Density is far from linear in flux and Ap, and a lifetime far from linear in density. So the
lifetime from the mean curve is not the mean lifetime, and says nothing of the range.
"""

import numpy as np
import pymsis
from matplotlib.figure import Figure

from maunder import data, drag

HEIGHT, REENTRY = 500.0, 200.0  # km
DRAG_AREA = 2.2 * 0.03 / 4.0  # a tumbling 3U CubeSat: its coefficient times m² over kg
EARTH, GRAVITY = 6371.0, 398_600.4  # km, and km³/s²
# Places on a polar orbit at noon UT, which between them have every latitude and local time.
LATITUDES, LONGITUDES = np.array([-67.5, -22.5, 22.5, 67.5]), np.array([0, 90, 270, 180])


def density(date, height, flux, centred, ap):
    """The mean around each of several orbits, in kg/m³. The model takes the day before's flux."""
    count, places = len(height), len(LATITUDES)
    where = np.tile(LONGITUDES, count), np.tile(LATITUDES, count), np.repeat(height, places)
    drivers = np.repeat(flux, places), np.repeat(centred, places), np.repeat(ap, 7 * places)
    noon = np.full(count * places, date + np.timedelta64(12, "h"))
    air = pymsis.calculate(noon, *where, *drivers[:2], drivers[2].reshape(-1, 7), version=0)
    return air[:, pymsis.Variable.MASS_DENSITY].reshape(count, places).mean(axis=1)


def lifetimes(paths, start=HEIGHT):
    """Years until a circular orbit decays on each path, or infinity if it outlasts the forecast."""
    flux, centred, ap = (paths[name].to_numpy() for name in ("flux", "flux_centred", "ap"))
    height, years = np.full(len(flux), start), np.full(len(flux), np.inf)
    for day, date in enumerate(paths["date"].to_numpy()[1:], start=1):
        if not (up := np.isinf(years)).any():
            break
        air = density(date, height[up], flux[up, day - 1], centred[up, day], ap[up, day])
        height[up] -= 86_400 * 1000 * air * DRAG_AREA * np.sqrt(GRAVITY * (EARTH + height[up]))
        years[up & (height < REENTRY)] = day / 365.25
    return years


def main(forecast, figure="lifetime.png", start=HEIGHT):
    paths = forecast["posterior_predictive"].to_dataset().isel(chain=0)
    years = lifetimes(paths, start)
    (on_mean,) = lifetimes(paths[["flux", "flux_centred", "ap"]].mean("draw", keepdims=True), start)
    low, middle, high = np.quantile(years, [0.05, 0.5, 0.95], method="nearest")
    print(f"From {start:.0f} km on {forecast.attrs['as_of']}, over {len(years)} paths:")
    print(f"  {middle:.1f} years (90% range {low:.1f} to {high:.1f})")
    print(f"  {on_mean:.1f} years on the mean curve, which {np.mean(years > on_mean):.0%} outlast")
    canvas = Figure(figsize=(7, 3), layout="constrained")
    axes = canvas.subplots()
    axes.hist(years[np.isfinite(years)], 30, label="Paths")
    axes.axvline(on_mean, color="black", label="Mean curve")
    axes.set(xlabel=f"Years from {start:.0f} km to re-entry", ylabel="Paths")
    axes.legend(frameon=False)
    canvas.savefig(figure, dpi=150)
    return years, on_mean


if __name__ == "__main__":
    record = data.daily()
    main(drag.forecast(record, as_of=record.index[-1], progress=True))
