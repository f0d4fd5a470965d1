"""Score the Kp forecast against NOAA's issued ones, and derive the weights of `--official`.

    python benchmarks/kp_noaa.py FOLDER [--write-weights]

FOLDER holds swpc_3day.csv (issue_date, valid_start, lead_day, kp) and swpc_27day.csv (issue_date,
target_date, lead_day, kp_max). Our forecasts are fitted up to 2008. The blend is scored as a user
would have met it: each forecast with the weights fitted on the months before its origin.
"""

import argparse
from pathlib import Path

import kp_trial
import numpy as np
import pandas as pd

from maunder import data, kp, scores
from maunder.kp._forecasting import official
from maunder.kp._forecasting.cues import Origins
from maunder.kp._forecasting.forecaster import SHIPPED as SETS
from maunder.kp._forecasting.forecaster import shipped
from maunder.kp._forecasting.history import DAY, SLOTS, known_by
from maunder.kp._forecasting.slot_verification import coming_slots
from maunder.kp._scale import KP_VALUES, STORM

SHIPPED = Path(official.__file__).with_name("official_weights.csv")
STALE = 365  # the lead that stands for data too old to hold anything but the season
PRIOR_DAYS = 10  # the weight of the guess that NOAA is unbiased and deserves half


def forecasts(train_end, start, end):
    period = dict(train_end=train_end, start=start, end=end)
    record = data.daily(as_of=kp_trial.LAST_DAY)
    return kp.hindcast(record, **period, leads=[*range(1, 28), STALE], baselines=[])["forecasts"]


def our_pmf(ours, cases, leads):
    pick = pd.DataFrame(dict(date=cases["date"], lead=leads)).to_xarray()
    return ours["pmf"].sel(date=pick["date"], lead=pick["lead"]).to_numpy()


def observed(ours, cases):
    return ours["observed"].sel(date=cases["date"].to_numpy()).to_numpy()


def fit_weights(ours, three, known_from):
    for day in (1, 2, 3):
        cases = three[(three["day"] == day) & (three["date"] <= known_from)]
        for lead in official.FITTED_LEADS:
            mean = our_pmf(ours, cases, lead if lead <= 27 else STALE) @ KP_VALUES
            bias = np.sum(cases["kp"] - observed(ours, cases)) / (len(cases) + PRIOR_DAYS)
            pull, error = cases["kp"] - bias - mean, observed(ours, cases) - mean
            weight = (pull @ error + PRIOR_DAYS / 2) / (pull @ pull + PRIOR_DAYS)
            yield known_from, day, lead, bias, np.clip(weight, 0, 1)


def slot_cases(issued):
    """NOAA's intervals from each boundary of their first day, beside ours, and our pmfs.

    Each case comes twice: with Kp up to the origin, and with Kp a year old.
    """
    history = known_by(record := data.daily(as_of=kp_trial.LAST_DAY), record.index[-1])
    model, kp_values = shipped(SETS[0]), history[SLOTS].to_numpy().ravel()
    daily = model.daily.following(history)

    def place(times):
        return ((pd.to_datetime(times, utc=True) - history.index[0]) // (DAY / 8)).to_numpy()

    cases = issued.assign(target=place(issued["valid_start"]), first=place(issued["issue_date"]))
    cases = pd.concat([cases.assign(origin=cases["first"] + 8 + slot) for slot in range(8)])
    cases = cases[cases["target"].between(cases["origin"], len(kp_values) - 1)]
    origins, column = np.unique(cases["origin"], return_inverse=True)
    lead, tables, pmfs = (cases["target"] - cases["origin"]).to_numpy(), [], []
    cases = cases.assign(observed=kp_values[cases["target"]], lead=3 * lead + 3)
    cases["date"] = history.index[cases["target"] // 8].tz_localize(None)
    for late in (0, 8 * STALE):
        at = Origins.on_boundaries(origins)._replace(kp_end=origins - late)
        pmfs.append(
            coming_slots(daily, model.intervals, history, data.wind(record), at)[lead, column]
        )
        tables.append(cases.assign(hours=cases["lead"] + 3 * late, mean=pmfs[-1] @ KP_VALUES))
    return pd.concat(tables, ignore_index=True), np.concatenate(pmfs)


def fit_slot_weights(slots, known_from):
    known, prior = slots[slots["date"] <= known_from], 8 * PRIOR_DAYS
    classes = official.classes(official.FITTED_HOURS, known["hours"])
    for hours in official.FITTED_HOURS:
        cases = known[classes == hours]
        guess = (1 - np.exp(-hours / 24)) / 2  # the last hours' Kp counts for more than NOAA's
        bias = np.sum(cases["kp"] - cases["observed"]) / (len(cases) + prior)
        pull, error = cases["kp"] - bias - cases["mean"], cases["observed"] - cases["mean"]
        weight = (pull @ error + prior * guess) / (pull @ pull + prior)
        yield known_from, official.BY_SLOT, hours, bias, np.clip(weight, 0, 1)


def weights(ours, three, slots):
    first, last = three["date"].min(), three["date"].max()
    dates = [pd.Timestamp("1900-01-01"), *pd.date_range(first, last - DAY, freq="ME"), last]
    rows = [
        row
        for known_from in dates
        for row in (*fit_weights(ours, three, known_from), *fit_slot_weights(slots, known_from))
    ]
    return pd.DataFrame(rows, columns=["known_from", "day", "lead", "bias", "weight"])


def trial():
    """The weights after one month of made-up forecasts, whose errors are a wave."""
    ours = forecasts(kp_trial.TRAIN_END, "2024-08-01", "2024-08-31")
    days = ours["observed"].to_dataframe("kp").reset_index()
    three = [days.assign(day=n, kp=days["kp"] + n * np.sin(days.index)) for n in (1, 2, 3)]
    starts = pd.Series(pd.date_range("2024-08-01", periods=24, freq="3h"))
    issue = dict(issue_date=starts[0] - DAY, valid_start=starts, kp=3 + np.sin(starts.index))
    table = weights(ours, pd.concat(three, ignore_index=True), slot_cases(pd.DataFrame(issue))[0])
    return table[["bias", "weight"]].tail(
        3 * len(official.FITTED_LEADS) + len(official.FITTED_HOURS)
    )


def compare(label, ours, cases, forecast, rival):
    """Two RMSEs, and the 95% interval of their difference by blocks of 27 days."""
    order = np.argsort(cases["date"].to_numpy(), kind="stable")
    series = [np.asarray(values)[order] for values in (forecast, rival, observed(ours, cases))]
    block = 27 * len(cases) // ((cases["date"].max() - cases["date"].min()).days + 1)
    low, high = scores.block_bootstrap(
        lambda a, b, y: scores.rmse(a, y) - scores.rmse(b, y), *series, block=max(block, 1)
    )
    first, second = (scores.rmse(values, series[2]) for values in series[:2])
    print(f"{label:52} n={len(cases):4}  {first:.3f} to {second:.3f}  ({low:+.3f}, {high:+.3f})")


def score_three_days(label, ours, three, leads):
    alone = our_pmf(ours, three, leads)
    blended = alone.copy()
    for origin, cases in three.groupby("origin"):
        rows, as_of = cases.index, origin.tz_localize("UTC")
        blended[rows] = official.blend(alone[rows], leads[rows].to_numpy(), cases, as_of)
    for day, cases in three.groupby("day"):
        pmfs = blended[cases.index], alone[cases.index]
        both, single = (pmf @ KP_VALUES for pmf in pmfs)
        compare(f"day {day}{label}: maunder to NOAA", ours, cases, single, cases["kp"])
        compare(f"day {day}{label}: --official to maunder", ours, cases, both, single)
        outcome = np.rint(3 * observed(ours, cases))
        rps = [scores.rps(pmf, outcome, step=1 / 3).mean() for pmf in pmfs]
        brier = [scores.brier(pmf[:, STORM:].sum(1), outcome >= STORM).mean() for pmf in pmfs]
        print("    RPS {:.3f} to {:.3f}, storm Brier score {:.4f} to {:.4f}".format(*rps, *brier))


def score_slots(slots, pmf):
    slots = slots.assign(blend=np.nan)
    for _, cases in slots.groupby((slots["issue_date"] + DAY).dt.to_period("M")):
        as_of = cases["issue_date"].min().tz_localize("UTC")  # the weights change monthly
        both = official.blend_slots(pmf[cases.index], cases["hours"], cases["kp"].to_numpy(), as_of)
        slots.loc[cases.index, "blend"] = both @ KP_VALUES
    errors = slots[["kp", "mean", "blend"]].sub(slots["observed"], axis=0) ** 2
    lead = slots["lead"].astype(str).where(slots["hours"] == slots["lead"], "a year old")
    table = errors.groupby(lead).mean().loc[["3", "6", "12", "24", "48", "a year old"]] ** 0.5
    print("RMSE of 3-hourly Kp, by hours ahead")
    print(table.set_axis(["NOAA", "maunder", "with --official"], axis=1).round(3))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write-weights", action="store_true", help="replace the package's own")
    options = parser.parse_args()

    three = pd.read_csv(options.folder / "swpc_3day.csv", parse_dates=["issue_date"])
    slots, slot_pmf = slot_cases(three)
    three = three.groupby(["issue_date", "lead_day"], as_index=False)["kp"].max()
    three = three.rename(columns=dict(issue_date="origin", lead_day="day"))
    three["date"] = three["origin"] + three["day"] * DAY
    # The outlook's first day is its day of issue, so the last whole day known is the one before.
    outlook = pd.read_csv(options.folder / "swpc_27day.csv", parse_dates=["target_date"])
    outlook = outlook.rename(columns=dict(target_date="date", lead_day="day", kp_max="kp"))

    ours = forecasts("2008-12-31", outlook["date"].min(), three["date"].max())
    if options.write_weights:
        kp_trial.write(weights(ours, three, slots), trial(), SHIPPED, "%.3f")

    print("RMSE of the daily maximum, and the 95% interval of the difference")
    for low, high in ((1, 3), (4, 27)):
        cases = outlook[outlook["day"].between(low, high)]
        label = f"27-day outlook, days {low} to {high}: maunder to NOAA"
        compare(label, ours, cases, our_pmf(ours, cases, cases["day"]) @ KP_VALUES, cases["kp"])
    score_three_days("", ours, three, three["day"])
    score_three_days(", data a year old", ours, three, pd.Series(STALE, three.index))
    score_slots(slots, slot_pmf)


if __name__ == "__main__":
    main()
