"""Checks against known answers: `python -m benchmarks.panels.exact [PART ...]`."""

import sys
import time

import jax
import numpy as np

from maunder import pomp
from tests.pomp.models import KEY, Ricker, Ring, Units


def panel():
    """Twenty autoregressions of unequal length, against the Kalman filter."""
    units, start = Units(20), dict(a=0.0, q=2.0, level=np.zeros(20))
    found, se = pomp.loglik(KEY, Units.model, units.p, units.panel, 1000, 100)
    print(f"log-likelihood {found:.2f} ± {se:.2f}, exactly {units.logliks(units.p).sum():.2f}")
    search = pomp.If2(Units.model, units.panel, 500, **Units.SEARCH)
    fits, top = pomp.run(KEY, search, [start] * 10, 60), units.maximum()
    short = [top - units.logliks(pomp.pick(fits.params, i)).sum() for i in range(10)]
    print(f"from {top - units.logliks(start).sum():.0f} below the maximum to", np.round(short, 2))


def scaling():
    """One pass of IF2 with 1,000 particles."""
    for count in (20, 200):
        units = Units(count)
        search = pomp.If2(Units.model, units.panel, 1000, **Units.SEARCH)
        with jax.enable_x64(True):
            given = KEY, search.init(KEY, units.p)
            began = time.process_time()
            update = jax.jit(lambda *given, search=search: search.update(*given))
            compiled = update.lower(*given).compile()
            compiling, seconds = time.process_time() - began, []
            for _ in range(9):
                began = time.process_time()
                jax.block_until_ready(compiled(*given))
                seconds.append(time.process_time() - began)
        use, rows = compiled.memory_analysis(), sum(units.panel.lengths)
        size = use.temp_size_in_bytes + use.argument_size_in_bytes + use.output_size_in_bytes
        print(
            f"{count} units, {rows} observations: compiling {compiling:.1f} s,",
            f"a pass {np.median(seconds):.3f} s, {size / 1e6:.2f} MB",
        )


def ring():
    """The log-likelihood's error for each unit: 1,000 particles, and 1,000 units of each size."""
    for units in (10, 30, 100):
        errors, pairs = [], np.arange(units).reshape(-1, 2)
        for seed in range(1000 // units):
            system = Ring(units, coupling=0.15, seed=seed)
            given = jax.random.key(seed), Ring.model, system.p, system.data, 1000
            runs = pomp.pfilter(*given), pomp.block_filter(*given, pairs), pomp.enkf(*given)
            exact = system.exact(system.p).loglik
            errors.append([(run.loglik - exact) / units for run in runs])
        means, ses = np.mean(errors, axis=0), np.std(errors, axis=0, ddof=1) / len(errors) ** 0.5
        found = zip(("plain", "blocks of 2", "ensemble"), means, ses, strict=True)
        print(f"{units} units:", *(f"{name} {mean:.3f} ± {se:.3f};" for name, mean, se in found))
    system, start = Ring(10, coupling=0.15), dict(a=0.0, c=0.0, q=2.0, level=np.zeros(10))
    settings = dict(rw_sd=dict(a=0.02, c=0.01, q=0.02, level=0.1), specific="level", cooling=0.1)
    search = pomp.BlockIf2(Ring.model, system.data, 500, np.arange(10).reshape(-1, 2), **settings)
    fits, top = pomp.run(KEY, search, [start] * 5, 60), system.maximum()
    short = [top - system.exact(pomp.pick(fits.params, i)).loglik for i in range(5)]
    print(f"10 units, from {top - system.exact(start).loglik:.0f} below to", np.round(short, 2))


def ricker():
    """Four series of 100 counts. The truth is log_r 3.8, sigma 0.3 and phi 10."""
    start = dict(log_r=3.2, sigma=0.6, phi=14.0)
    for seed in range(4):
        given = Ricker.data(seed), Ricker.summary
        best = pomp.match_probes(KEY, Ricker.model, start, *given, paths=200).params
        synthetic = pomp.SyntheticLikelihood(Ricker.model, *given, paths=200)
        settings = dict(prior=Ricker.prior, warmup=500)
        chains = dict(
            synthetic=pomp.pmmh(KEY, synthetic, best, draws=2000, **settings),
            abc=pomp.abc(KEY, Ricker.model, best, *given, 4000, epsilon=1.5, **settings),
        )
        print(seed, "matched:", {name: round(float(x), 2) for name, x in best.items()})
        for kind, chain in chains.items():
            limits = {
                k: np.quantile(x, [0.025, 0.975]).round(2) for k, x in chain.draws.params.items()
            }
            print(" ", kind, limits, f"accepted {chain.draws.accepted.mean():.0%}", flush=True)


PARTS = dict(panel=panel, scaling=scaling, ring=ring, ricker=ricker)

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(f"{name}: {PARTS[name].__doc__}")
        PARTS[name]()
