"""What guides gain, on one pinned core, leaving out compiling.

    python -m benchmarks.guides.run variance|error|coverage|fit-kp|fit-dhaka FOLDER

FOLDER is described in problems.py. `error` takes pypomp from .peers, which speed/run.py installs.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
os.environ["XLA_FLAGS"] = "--xla_cpu_prefer_vector_width=512"

import equinox as eqx
import jax
import numpy as np
from scipy.special import logsumexp

from benchmarks.guides.problems import UNTUNED, kp_days, published, untuned
from examples import dhaka
from maunder import kp, pomp
from maunder.kp import compartment
from maunder.kp.compartment._model import BOX, INITIAL, RATES

ROOT = Path(__file__).resolve().parents[2]
TARGET = 0.1


COMPILED = []
jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: COMPILED.append(event))


def timed(function, seeds):
    """Its results for these seeds, and the mean CPU seconds of a call once it is compiled."""

    def once(seed, again=True):
        COMPILED.clear()
        began = time.process_time()
        found = jax.device_get(function(jax.random.key(seed)))
        # Any seed may be the first to need a program, as for more particles.
        compiled = any(event.endswith("backend_compile_duration") for event in COMPILED)
        return once(seed, False) if again and compiled else (found, time.process_time() - began)

    found, seconds = zip(*map(once, seeds), strict=True)
    return list(found), np.mean(seconds)


def _one_filter(model, p, data, particles, guide, key):
    return pomp.pfilter(key, model, p, data, particles, guide=guide).loglik


def filters(problem, particles, guide, count, first=0):
    """Log-likelihoods, and the seconds of each. Ten to a call, so that Python's time is nothing."""
    model, p, data = problem
    one = eqx.Partial(_one_filter, model, jax.tree.map(np.asarray, p), data, particles, guide)
    found, seconds = timed(
        lambda key: pomp.replicate(one, key, 10), range(first, first + count // 10)
    )
    return np.concatenate(found).astype(float), seconds / 10


def variance(folder):
    """Variance times time at 1,000 particles. The guided figures are means over four guides."""
    problems = {name: published(folder, name) for name in ("london", "consett", "dhaka")}
    for name, problem in (problems | {name: untuned(name) for name in UNTUNED}).items():
        count = 40 if name in ("london", "dhaka") else 200
        guides, learning = timed(lambda key, given=problem: pomp.learn_guide(key, *given), range(4))
        plain, plain_seconds = filters(problem, 1000, None, 2 * count, first=1000)
        runs = [
            filters(problem, 1000, g if g.helps else None, count, 100 * i)
            for i, g in enumerate(guides)
        ]
        variances = np.array([values.var(ddof=1) for values, _ in runs])
        seconds = np.array([seconds for _, seconds in runs])
        gain = plain.var(ddof=1) * plain_seconds / (variances * seconds)
        print(
            f"| {name} | {plain.var(ddof=1):.3g} | {plain_seconds:.3g} | {variances.mean():.3g} | "
            f"{seconds.mean():.3g} | **{1 / np.mean(1 / gain):.1f}** | {gain.min():.1f} | "
            f"{sum(g.helps for g in guides)} of 4 | {learning:.2g} |",
            flush=True,
        )


def pooled_error(values, count, exact):
    """The root mean square error of `count` filters pooled, by resampling their `values`."""
    drawn = np.random.default_rng(0).choice(values, (2000, count))
    return np.sqrt(np.mean((logsumexp(drawn, axis=1) - np.log(count) - exact) ** 2))


def time_to_target(values, seconds, exact):
    """By pooling filters; and whether that is extrapolated, as if the error fell as 1 / root time.

    While rare events are being missed it falls more slowly, so this favours the filter.
    """
    for count in np.unique(np.geomspace(1, len(values) // 5, 40).astype(int)):
        error = pooled_error(values, count, exact)
        if error <= TARGET:
            break
    return count * seconds * (error / TARGET) ** 2, error


def pypomp_filters(days, particles, count):
    inputs = {name: days[name].tolist() for name in ("kp_max", "sunspots")}
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "kp.json").write_text(json.dumps(inputs | {"params": compartment.GUESS}))
        settings = ["--particles", particles, "--runs", 10, "--repeats", count // 10]
        command = [ROOT / ".peers/bin/python", "engine_pypomp.py", "kp-filter", folder, *settings]
        printed = subprocess.check_output(list(map(str, command)), cwd=ROOT / "benchmarks/speed")
    line = json.loads(printed.splitlines()[-1])
    return np.array(line["logliks"]), line["compiled_cpu"] / 10


def error(folder):
    """CPU seconds to a root mean square error of 0.1, on the Kp model at its guess."""
    for year in (2004, 1989, 2001, 2015, 2008):
        days = kp_days(folder, year)
        problem = compartment.model, compartment.GUESS, compartment.data(days)
        exact = kp.exact_loglik(compartment.GUESS, days)
        found, ours = timed(
            lambda key, given=problem: pomp.loglik(key, *given, tolerance=TARGET), range(50)
        )
        rmse = np.sqrt(np.mean((np.array(found)[:, 0] - exact) ** 2))
        rivals = {"plain": filters(problem, 20_000, None, 500)}
        if year == 2004:
            rivals["pypomp"] = pypomp_filters(days, 20_000, 500)
        print(f"{year}: guided {ours:.2f} s, learning included, with an error of {rmse:.3f}")
        for name, (values, seconds) in rivals.items():
            needed, reached = time_to_target(values, seconds, exact)
            how = f"extrapolated from {reached:.2f}" if reached > TARGET else "reached"
            print(f"    {name} {needed:.3g} s ({how}): {needed / ours:.0f} times", flush=True)


def coverage(folder):
    """How often two stated errors hold the exact value: 8 windows, 4 points, 7 seeds."""
    fitted = dict(Beta_6=0.011, Beta_7=0.04, Beta_8=0.023, gamma=0.35, rho=0.31, base=0.27)
    points = [compartment.GUESS, compartment.TYPICAL, compartment.TYPICAL | fitted]
    points.append(compartment.GUESS | dict(gamma=0.5, rho=0.05))
    held, seed = {"tolerance=0.1": [], "kp loglik": [], "kp loglik --no-guide": []}, 0
    for year in (2004, 1989, 2001, 2015, 2008, 1976, 1996, 2019):
        days = kp_days(folder, year)[:181]
        for p in points:
            exact, series = kp.exact_loglik(p, days), compartment.data(days)
            for seed in range(seed + 1, seed + 8):  # noqa: B020
                found = [
                    pomp.loglik(jax.random.key(seed), compartment.model, p, series, tolerance=0.1)
                ]
                for guide in (True, False):
                    result = kp.loglik(days, p, seed=seed, guide=guide)
                    found.append((result["loglik"], result["se"]))
                for rows, (value, se) in zip(held.values(), found, strict=True):
                    rows.append((abs(value - exact) < 2 * se, np.isfinite(se)))
    for name, rows in held.items():
        inside, finite = np.transpose(rows)
        print(f"{name}: {inside[finite].sum()} held, of {finite.sum()} finite, of {len(rows)}")


def fit_kp(folder):
    days = kp_days(folder, 2004)
    rw_sd = dict.fromkeys(RATES, 0.02) | dict.fromkeys(INITIAL, 0.2)

    def fit(key):
        rng = np.random.default_rng(jax.random.key_data(key).tolist())
        starts = [{name: rng.uniform(*box) for name, box in BOX.items()} for _ in range(16)]
        series = compartment.data(days)
        return pomp.maximise(key, compartment.model, starts, series, rw_sd=rw_sd, initial=INITIAL)

    tops, seconds = timed(fit, range(5))
    print([round(kp.exact_loglik(top.params, days), 2) for top in tops], f"{seconds:.0f} s each")


def fit_dhaka(folder):
    """From eight starts scattered about the published point, by 0.3 on the unconstrained scale."""
    model, p, series = published(folder, "dhaka")
    names = ("gamma", "eps", "deltaI", "logbeta", "logomega", "sd_beta", "tau")
    rw_sd, rng = dict.fromkeys(names, 0.02) | dict(beta_trend=0.0002), np.random.default_rng(0)

    def scattered(name):
        move = rng.normal(0, 15 * rw_sd[name], np.shape(p[name]))
        return p[name] * np.exp(move) if name in dhaka.positive else p[name] + move

    starts = [p | {name: scattered(name) for name in rw_sd} for _ in range(8)]
    began = time.process_time()
    top = pomp.maximise(jax.random.key(0), model, starts, series, rw_sd=rw_sd, steps=200)
    print(
        f"IF2's best {np.nanmax(top.scores.loglik):.1f}; finalists {top.finalists.loglik.round(1)}"
    )
    print(f"{top.loglik:.2f} ± {top.se:.2f} in {time.process_time() - began:.0f} s, with compiling")


if __name__ == "__main__":
    work = dict(variance=variance, error=error, coverage=coverage)
    (work | {"fit-kp": fit_kp, "fit-dhaka": fit_dhaka})[sys.argv[1]](Path(sys.argv[2]))
