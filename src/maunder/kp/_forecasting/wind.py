"""The solar wind as the forecast sees it: what drives Kp, and what a live feed does to it."""

import numpy as np
import pandas as pd

from maunder.kp._forecasting.history import Floats
from maunder.notes import Note

FIELD = ["bt", "bx", "by", "bz", "b_sigma"]
PLASMA = ["speed", "density", "temperature", "flow_angle"]
MEASURED = [*FIELD, *PLASMA]
LEAST_DAYS = 365  # of wind, to fit on
MEMORY_HOURS = 48  # older wind tells nothing that Kp has not


def unlearnt(wind: pd.DataFrame, fitted_days: float) -> list[Note]:
    """A note, if there is wind but the coefficients have not learnt what it means."""
    if fitted_days or wind.empty:
        return []
    text = (
        "The solar wind is not used: the shipped coefficients have seen later days, and the data "
        f"hold under {LEAST_DAYS} days of it to fit others on."
    )
    return [Note("wind_not_used", text)]


def drivers(wind: pd.DataFrame) -> dict[str, Floats]:
    """Hourly series for the forecast, NaN where unknown.

    `coupling` is the root of Newell's rate of reconnection, v^(4/3) Bt^(2/3) sin^(8/3)(clock / 2),
    and `viscous` that of n^(1/2) v^2. Each needs only its main part, Bz or the speed, and takes
    usual values for the rest.
    """
    bt, bx, by, bz, sigma, speed, density, temperature, angle = wind[MEASURED].to_numpy(float).T
    across = np.hypot(np.where(np.isnan(by), 0.5 * np.nan_to_num(bt, nan=6), by), bz)
    opening = (1 - bz / (across + 1e-9)) / 2  # sin^2(clock / 2)
    fast = np.nan_to_num(speed, nan=430) / 430
    return dict(
        coupling=np.cbrt(fast**2 * across * opening**2),
        viscous=speed / 430 * np.nan_to_num(density, nan=5) ** 0.25,
        bz=np.arcsinh(bz / 4),
        bt=np.log(bt + 1),
        sigma=np.log(sigma + 0.5),
        speed=np.log(speed),
        density=np.log(density + 0.3),
        temperature=np.log(temperature + 5000),
        by=np.arcsinh(by / 4),
        bx=np.arcsinh(bx / 4),
        angle=np.arcsinh(angle / 3),
    )


def as_if_live(wind: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Reprocessed wind with a live feed's faults.

    The whole feed, the field and the plasma are each out for 5% of the time, in spells of three
    hours on average. The plasma's instrument errs by a share that changes from day to day, and
    gives no direction.
    """
    live, hours = wind[MEASURED].copy(), len(wind)
    for name, error in dict(speed=0.02, density=0.25, temperature=0.35).items():
        live[name] *= np.exp(rng.normal(0, error, hours // 24 + 1)).repeat(24)[:hours]
    live["flow_angle"] = np.nan
    for names in (MEASURED, FIELD, PLASMA):
        live.loc[spells(rng, hours, share=0.05, length=3), names] = np.nan
    return live


def spells(rng: np.random.Generator, steps: int, *, share: float, length: float) -> np.ndarray:
    """True for about that `share` of the steps, in spells of that mean `length` or longer."""
    spell = np.cumsum(rng.random(steps) < 1 / length)
    return (rng.random(steps + 1) < share)[spell]
