"""Score the forecast of the next hours: with archived solar wind, with live wind, and with none.

    python benchmarks/kp_wind.py WIND_FILE... [--part scores|paths]

The files hold OMNI's hourly wind from 1998 to 2023. The coefficients are those fitted up to 2008,
and the origins are the 3-hour boundaries of 2009 to 2023.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from maunder import data, scores
from maunder.kp._forecasting import baselines, paths, slot_verification
from maunder.kp._forecasting.cues import Origins
from maunder.kp._forecasting.forecaster import SHIPPED, shipped
from maunder.kp._forecasting.history import SLOTS, known_by
from maunder.kp._forecasting.near_days import near_days
from maunder.kp._forecasting.wind import as_if_live
from maunder.kp._scale import KP_VALUES, STORM, STORM_LEVELS, thirds

LEADS = np.array([3, 6, 12, 24, 48]) // 3 - 1
history = known_by(data.daily(), data.last_day("2024-01-10"))
model, trained = shipped(SHIPPED[0]), len(history.loc[: SHIPPED[0]])
daily, kp = model.daily.following(history), history[SLOTS].to_numpy().ravel()
origins = np.arange(8 * trained, 8 * len(history.loc[:"2023"]))
observed, days = kp[origins + LEADS[:, None]], origins[::8] // 8 + np.c_[:2]


def forecasts(wind, **moves):
    """The pmfs at `LEADS`, and of the two days after each midnight. `moves` shift what is seen."""
    slots, maxima = [], []
    for some in np.array_split(origins, 12):
        at = Origins.on_boundaries(some)
        at = at._replace(**{name: getattr(at, name) + by for name, by in moves.items()})
        by_slot, by_day = near_days(daily, model.intervals, history, wind, at).agreed()
        slots.append(
            by_slot.reshape(len(some), -1, 28)[range(len(some)), some % 8 + LEADS[:, None]]
        )
        maxima.append(by_day[some % 8 == 0, :2].swapaxes(0, 1))
    return np.concatenate(slots, axis=1), np.concatenate(maxima, axis=1)


def row(slots, maxima):
    task = baselines.Task(history, trained, days[:1] - 1, np.array([1]))
    usual, outcomes = baselines.climatology(task)[1][0], thirds(history)[days]
    skills = [
        scores.skill(scores.rps(p, y), scores.rps(usual, y))
        for p, y in zip(maxima, outcomes, strict=True)
    ]
    means = [*(slots @ KP_VALUES), *(maxima @ KP_VALUES)]
    return [*map(scores.rmse, means, [*observed, *outcomes / 3]), *skills]


def calibration(label, chance, happened, block):
    edges = (0, 0.01, 0.05, 0.2, 0.5, 1)
    table = scores.reliability(chance, happened, edges=edges, block=block).query("count > 0")
    cells = table.apply("{0.forecast:.4f}/{0.observed:.4f} of {0[count]:.0f}".format, axis=1)
    outside = ~table["observed"].between(table["low"], table["high"])
    total = f"{chance.sum():.0f} expected, {happened.sum()} seen"
    print(f"{label:24}{total:28}", " | ".join(cells + np.where(outside, " *", "")))


def score(wind):
    live = as_if_live(wind, np.random.default_rng(1))
    made = {
        "OMNI": forecasts(wind),
        "and an hour's head start": forecasts(wind, wind_end=1),
        "a day of a live feed": forecasts(live, wind_start=24),
        "that, and an hour's head start": forecasts(live, wind_start=24, wind_end=1),
        "wind six hours old": forecasts(wind, wind_end=-6),
        "a day of a live feed, Kp a year old": forecasts(live, wind_start=24, kp_end=-8 * 365),
        "Kp alone": forecasts(wind[:0]),
    }
    table = {name: row(*pmfs) for name, pmfs in made.items()}
    ridge = slot_verification.regression(daily, history, wind, trained, origins)[LEADS]
    table["ridge, with wind"] = list(map(scores.rmse, ridge, observed))
    table["persistence"] = [scores.rmse(kp[origins - 1], values) for values in observed]
    names = [*(f"{3 * n + 3} h" for n in LEADS), "day 1", "day 2", "RPS skill 1", "RPS skill 2"]
    print(
        pd.DataFrame([dict(zip(names, r, strict=False)) for r in table.values()], table)
        .round(3)
        .to_string()
    )
    print("\nForecast/observed frequency by bin; * is outside the 95% range of sampling")
    for name in ("OMNI", "a day of a live feed", "Kp alone"):
        print(name)
        slots, maxima = made[name]
        for level, start in (("G1", STORM), ("G3", STORM_LEVELS["G3"]), ("Kp 7", 21)):
            for pmf, values, lead in zip(slots[:4], observed, names, strict=False):
                calibration(
                    f"  {level}, {lead}", pmf[:, start:].sum(1), 3 * values > start - 0.5, 648
                )
            stormy = thirds(history)[days[0]] >= start
            calibration(f"  {level}, day 1", maxima[0, :, start:].sum(1), stormy, 81)


def check_paths(wind):
    """Events that need the joint paths, from 15 UT on every fifth day."""
    starts = origins[5::40]
    near = near_days(daily, model.intervals, history, wind, Origins.on_boundaries(starts))
    events = []
    for start, slots, maxima in zip(starts, *near.agreed(), strict=True):
        day, filtered = start // 8, daily.predictors
        state = filtered.state[day - 1], filtered.cov(day - 1)
        drawn = paths.simulate(start, model.daily.state_space, *state, history.index[day:][:7], 400)
        drawn = paths.given(drawn, np.arange(8) < 5)
        later = daily.pmf(np.full(3, day - 1), np.arange(5, 8))
        made = paths.agreeing(drawn, slots, np.vstack([maxima, later])).reshape(400, -1)
        both = np.vstack([made, kp[8 * day :][:56]]) + 0.01
        night = both[:, 7:10].max(axis=1)
        events.append(
            {f"Kp {k} from 21 to 06 UT tonight": night > k for k in (2, 4, 6)}
            | {"Kp 3 throughout those hours": both[:, 7:10].min(axis=1) > 3}
            | {f"G1 within {n} days": both[:, 5 : 8 * n].max(axis=1) > STORM / 3 for n in (3, 7)}
        )
    print(
        f"Events in the paths from {len(starts)} origins: mean chance, and how often they happened"
    )
    for name in events[0]:
        hits = np.array([event[name] for event in events])
        chance, happened = hits[:, :-1].mean(axis=1), hits[:, -1]
        low, high = scores.block_bootstrap(np.mean, happened - chance, block=16) + chance.mean()
        print(f"{name:34} {chance.mean():.3f}  {happened.mean():.3f} ({low:.3f} to {high:.3f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--part", choices=["scores", "paths"])
    options = parser.parse_args()
    hourly = data.wind(data.read(options.files))
    for part, run in dict(scores=score, paths=check_paths).items():
        if options.part in (None, part):
            run(hourly)
