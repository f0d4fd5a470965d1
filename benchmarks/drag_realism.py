"""Do simulated years look like the record's, at each phase of the cycle?

python benchmarks/drag_realism.py

Years are sorted by their own mean flux and its change. The simulated ones are all but the first
of the paths from four origins. Beside the record's mean is its standard error over years.
"""

import numpy as np
import pandas as pd

from maunder import data, drag, pomp

ORIGINS = ("1980-06-30", "1995-06-30", "2010-06-30", "2025-06-30")
YEAR = 365


def correlation(years, lag):
    apart = years - years.mean(axis=1, keepdims=True)
    return (apart[:, lag:] * apart[:, :-lag]).mean(axis=1) / apart.var(axis=1)


def statistics(flux, ap):
    """A row for each whole year of a path of adjusted flux, and of ap by day and interval."""
    count = len(flux) // YEAR
    flux, ap = flux[: count * YEAR].reshape(count, -1), ap[: count * YEAR].reshape(count, YEAR, 8)
    daily, highest, level = ap.mean(axis=2), ap.max(axis=2), flux.mean(axis=1)
    slope = np.where(np.gradient(level) > 0, "rising", "falling")
    return pd.DataFrame(
        {
            "phase": np.select([level < 85, level > 150], ["minimum", "maximum"], slope),
            "Mean Ap": daily.mean(axis=1),
            "Days of G1 or more": (highest >= 39).sum(axis=1),
            "Days of G3 or more": (highest >= 111).sum(axis=1),
            "Sd of Ap": daily.std(axis=1),
            "Ap, lag 1": correlation(daily, 1),
            "Ap, lag 27": correlation(daily, 27),
            "Sd of flux": flux.std(axis=1),
            "Flux, lag 1": correlation(flux, 1),
            "Flux, lag 27": correlation(flux, 27),
        }
    )


def simulated(result):
    paths = result["posterior_predictive"].to_dataset().isel(chain=0)
    pairs = zip(paths["flux_adjusted"].to_numpy(), paths["ap_3h"].to_numpy(), strict=True)
    return pd.concat(statistics(flux, ap.reshape(-1, 8))[1:] for flux, ap in pairs)


def recorded(days):
    flux = days["flux_adjusted"]
    flux = flux.mask(flux > 1.4 * flux.rolling(5, center=True).median()).interpolate()
    return statistics(flux.to_numpy(), days.filter(regex=r"ap_\d").to_numpy())


def main():
    pomp.use_all_cores()
    days = data.daily()
    ours = pd.concat(simulated(drag.forecast(days, as_of=day)) for day in ORIGINS)
    real = recorded(days).groupby("phase")
    columns = dict(simulated=ours.groupby("phase").mean(), record=real.mean(), se=real.sem())
    print(real.size(), pd.concat(columns).swaplevel().sort_index().T.round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main()
